package io.gpuplace.state;

import io.gpuplace.linux.Proc;
import io.gpuplace.linux.ProcessId;
import java.time.Duration;
import java.time.InstantSource;

/** Whether a seat is still held: while the launcher lives until its rank arrives, and then while the rank lives. */
public final class Liveness {
    /** The kernel's number for the namespace from which all processes can be seen. */
    private static final String HOST_NAMESPACE = "pid:[4026531836]";
    /** For a claim whose processes we can't see: long enough for a job to start computing, which then shows on the GPU. */
    private static final Duration BENEFIT_OF_DOUBT = Duration.ofMinutes(5);

    private final Proc proc;
    private final InstantSource clock;
    private final String bootId;
    private final String namespace;

    public Liveness(Proc proc, InstantSource clock) {
        this.proc = proc;
        this.clock = clock;
        bootId = proc.bootId();
        namespace = proc.pidNamespace(proc.self().pid());
    }

    public boolean isHeld(Claim claim) {
        for (Claim.Seat seat : claim.seats()) {
            if (isHeld(claim.header(), seat)) {
                return true;
            }
        }
        return false;
    }

    public boolean isHeld(Claim.Header header, Claim.Seat seat) {
        if (seat.released() || !header.bootId().equals(bootId)) {
            return false;
        }
        ProcessId process = seat.holder() == null ? header.launcherProcess() : seat.holder();
        if (header.pidNamespace().equals(namespace)) {
            return proc.isAlive(process);
        }
        for (int pid : proc.pids()) {
            if (proc.isAlive(new ProcessId(pid, process.startTicks()))
                    && proc.innermostPid(pid).orElse(-1) == process.pid()) {
                return true;
            }
        }
        return !namespace.equals(HOST_NAMESPACE)
                && Duration.between(header.startedAt(), clock.instant()).abs().compareTo(BENEFIT_OF_DOUBT) < 0;
    }

    boolean isAlive(ProcessId process) {
        return proc.isAlive(process);
    }
}
