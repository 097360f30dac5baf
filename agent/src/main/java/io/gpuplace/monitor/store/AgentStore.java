package io.gpuplace.monitor.store;

import io.gpuplace.base.Refusal;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.system.linux.Users;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.state.StateDirectory;
import io.gpuplace.system.state.StateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.logging.Logger;

/**
 * The agent's own files in the state directory, which carry its state over a restart. A file that can't be read or
 * written never stops the agent. Only the agent that holds the folder's lock writes anything.
 */
public final class AgentStore implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(AgentStore.class.getName());
    private static final String OWN = "agent's own";
    private static final String PERSISTENT = "persistent";

    private final StateDirectory directory;
    private final String folder;
    private final boolean detached;

    private final Map<String, String> failures = new TreeMap<>();
    private final Map<String, String> unwritten = new LinkedHashMap<>();
    private final AgentLock lock;
    private boolean lockedByAnother;
    private final Map<String, WriteAction> persistentWrites = new LinkedHashMap<>();

    /** One write, which may fail. */
    public interface WriteAction {
        void run() throws IOException;
    }

    public AgentStore(LocalNode node) {
        this(node, HealthFile.isKeptByTheHostsAgent(node));
        if (detached) {
            LOG.warning("warning: this agent is in a container, and leaves " + path() + " to the node's own agent.");
        }
    }

    /** Reads and writes nothing, and takes no lock: for a look at the node that must not disturb its agent. */
    public static AgentStore detached(LocalNode node) {
        return new AgentStore(node, true);
    }

    private AgentStore(LocalNode node, boolean detached) {
        this.detached = detached;
        directory = node.stateDirectory();
        folder = "agent" + node.stateSuffix();
        lock = new AgentLock(directory, folder);
        attempt("lock", this::lock);
    }

    private void lock() throws IOException {
        boolean first = !lock.isHeld();
        if (!lock.take() && first) {
            lockedByAnother = true;
            lock.close();
        }
    }

    public boolean isDetached() {
        return detached;
    }

    /** Whether another agent of this user's watches the node. */
    public boolean isLockedByAnother() {
        return lockedByAnother;
    }

    public StateDirectory directory() {
        return directory;
    }

    public Path path() {
        return directory.ownPath(folder);
    }

    List<String> names() {
        return StateFiles.namesIn(path());
    }

    /** Empty if there is no such file, or it is damaged, which is logged. */
    public <T> Optional<T> read(String name, Function<String, T> parser) {
        return read(path().resolve(name), parser);
    }

    /** The copy that outlasts a reboot. */
    public <T> Optional<T> readPersistent(String name, Function<String, T> parser) {
        return directory.persistent().flatMap(disk -> read(disk.ownPath(folder).resolve(name), parser));
    }

    /** Does nothing where there is no persistent directory, or it is not this user's. */
    public void writePersistent(String name, String text) {
        directory.persistent().filter(HealthFile::isTrustedByAll).ifPresent(disk -> {
            persistentWrites.put(
                    name, () -> StateFiles.write(disk.ownFolder(folder).resolve(name), text, StateFiles.PRIVATE));
            flushPersistent();
        });
    }

    private void flushPersistent() {
        attempt(PERSISTENT, () -> {
            for (var writes = persistentWrites.values().iterator(); writes.hasNext(); writes.remove()) {
                writes.next().run();
            }
        });
    }

    private <T> Optional<T> read(Path file, Function<String, T> parser) {
        try {
            // Someone else may have made a folder under our name.
            boolean ours = !detached
                    && Files.exists(file, LinkOption.NOFOLLOW_LINKS)
                    && Users.ownerId(Objects.requireNonNull(file.getParent())) == directory.uid();
            return ours ? Optional.of(parser.apply(StateFiles.read(file, directory.uid()))) : Optional.empty();
        } catch (IOException failure) {
            LOG.warning(file + " is skipped: " + Refusal.reason(failure));
        } catch (RuntimeException _) {
            LOG.warning(file + " is skipped: it is damaged, or of another version");
        }
        return Optional.empty();
    }

    /** {@link #retry} repeats a write that fails. Files reach the disk in the order in which they were given. */
    public void write(String name, String text) {
        unwritten.remove(name);
        unwritten.put(name, text);
        if (!failures.containsKey(OWN)) {
            flush();
        }
    }

    private void flush() {
        attempt(OWN, () -> {
            for (var files = unwritten.entrySet().iterator(); files.hasNext(); files.remove()) {
                Map.Entry<String, String> file = files.next();
                StateFiles.write(
                        directory.ownFolder(folder).resolve(file.getKey()), file.getValue(), StateFiles.PRIVATE);
            }
        });
    }

    void remove(String name) {
        unwritten.remove(name);
        if (lock.isHeld()) {
            StateFiles.remove(path().resolve(name));
        }
    }

    /** Runs a write. If it fails, {@link #retry} reports that until a later one for the same purpose succeeds. */
    public void attempt(String purpose, WriteAction action) {
        try {
            if (!lockedByAnother && !detached) {
                action.run();
            }
            failures.remove(purpose);
        } catch (IOException failure) {
            failures.put(purpose, "can't write the " + purpose + " files: " + Refusal.reason(failure) + ".");
        } catch (Refusal refusal) {
            failures.put(purpose, refusal.getMessage());
        }
    }

    /** Repeats the writes that failed, and returns the first error that remains. */
    public Optional<String> retry() {
        attempt("lock", this::lock);
        flush();
        flushPersistent();
        return failures.values().stream().findFirst();
    }

    @Override
    public void close() {
        lock.close();
    }
}
