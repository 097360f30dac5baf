package io.gpuplace.diagnose.ras;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.system.linux.Proc;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The loopback port on which a job's own processes listen for RAS clients. The address comes from the kernel's table of
 * sockets, and never from the job's variables.
 */
final class RasPort {
    private static final String LISTENING = "0A";

    /** The kernel walks all its sockets to print the table, which is too much for each look. */
    private static final Duration CHECK_EVERY = Duration.ofMillis(500);

    private final Proc proc;
    private final Collection<Integer> pids;
    private final InetSocketAddress address;
    private boolean shared;
    private long checkedAt = System.nanoTime();

    /** A line of /proc/net/tcp, with the socket named as in /proc/PID/fd. */
    private record Row(InetAddress address, int remotePort, String state, String socket) {}

    /** @throws Refusal with a clause, unless one of the processes listens there */
    RasPort(Proc proc, Collection<Integer> pids, int port) {
        this.proc = proc;
        this.pids = pids;
        InetAddress bound = findListener(port);
        address = new InetSocketAddress(
                bound.isLoopbackAddress()
                        ? bound
                        : InetAddress.ofLiteral(bound.getAddress().length == 4 ? "127.0.0.1" : "::1"),
                port);
    }

    private InetAddress findListener(int port) {
        Set<String> own = openFiles();
        List<Row> listeners =
                rows(port).stream().filter(row -> row.state().equals(LISTENING)).toList();
        shared = listeners.stream().anyMatch(row -> !own.contains(row.socket()));
        return listeners.stream()
                .filter(row -> own.contains(row.socket()))
                .map(Row::address)
                .filter(each -> each.isLoopbackAddress() || each.isAnyLocalAddress())
                .findFirst()
                .orElseThrow(() -> Refusal.missing("none of the job's processes listens on loopback port " + port));
    }

    /**
     * During a watch the job can end, and another can start on its port.
     *
     * @throws Refusal with a clause, if the job no longer listens there
     */
    void checkIfDue() {
        if (System.nanoTime() - checkedAt > CHECK_EVERY.toNanos()) {
            var _ = findListener(address.getPort());
            checkedAt = System.nanoTime();
        }
    }

    InetSocketAddress address() {
        return address;
    }

    /** Whether another job of the user's listens there too. The kernel then deals connections out among them all. */
    boolean isShared() {
        return shared;
    }

    /** Whether one of the job's processes has accepted the connection that comes from that port. */
    boolean hasAccepted(int clientPort) {
        List<Row> rows = rows(address.getPort());
        Set<String> own = openFiles();
        return rows.stream().anyMatch(row -> row.remotePort() == clientPort && own.contains(row.socket()));
    }

    private Set<String> openFiles() {
        Set<String> files = new HashSet<>();
        pids.forEach(pid -> proc.openFiles(pid).ifPresent(files::addAll));
        return files;
    }

    private static List<Row> rows(int localPort) {
        List<Row> rows = new ArrayList<>();
        String port = ":%04X".formatted(localPort);
        for (String table : List.of("tcp", "tcp6")) {
            try (Stream<String> lines = Files.lines(Path.of("/proc/self/net", table))) {
                for (String line : lines.filter(each -> each.contains(port)).toList()) {
                    String[] cells = line.strip().split(" +", -1);
                    if (cells[1].endsWith(port)) {
                        int remotePort =
                                Integer.parseInt(Text.split(cells[2], ':').getLast(), 16);
                        rows.add(new Row(address(cells[1]), remotePort, cells[3], "socket:[" + cells[9] + "]"));
                    }
                }
            } catch (IOException _) {
                // A kernel without IPv6 has no second table.
            }
        }
        return rows;
    }

    /** The kernel prints an address as 32-bit words, in the processor's byte order. */
    private static InetAddress address(String cell) throws UnknownHostException {
        ByteBuffer bytes = ByteBuffer.allocate(cell.indexOf(':') / 2).order(ByteOrder.nativeOrder());
        for (int i = 0; bytes.hasRemaining(); i += 8) {
            bytes.putInt(Integer.parseUnsignedInt(cell, i, i + 8, 16));
        }
        return InetAddress.getByAddress(bytes.array());
    }
}
