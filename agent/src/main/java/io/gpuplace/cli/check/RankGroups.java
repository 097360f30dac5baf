package io.gpuplace.cli.check;

import io.gpuplace.base.Refusal;
import io.gpuplace.check.RankGroup;
import io.gpuplace.check.RankLocation;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Vendor;
import io.gpuplace.placement.collective.Agreement;
import io.gpuplace.placement.collective.PlacedRank;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.mpi.Communicator;
import io.gpuplace.system.mpi.Messages;
import io.gpuplace.system.node.LocalNode;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.function.Consumer;

/** Makes the group of the placed ranks. Each method is collective, and refuses on all ranks alike. */
final class RankGroups {
    private RankGroups() {}

    /** @param transport auto, direct or staged */
    static RankGroup form(PlacedRank rank, String transport, Consumer<String> steps) {
        Communicator world = rank.world();
        RankLocation location = Agreement.on(world, () -> location(rank));
        boolean aware = world.takesDeviceMemory();
        // Processes on one GPU take turns on it, and a CUDA-aware MPI then waits a turn for every small fragment.
        List<String> gpus =
                Messages.allgather(world, rank.slot().gpus().getFirst().uuid().text());
        boolean shared = new HashSet<>(gpus).size() < gpus.size();
        boolean direct = Agreement.on(world, () -> {
            // Simulated memory is host memory, which any MPI takes.
            if (transport.equals("direct") && !aware && !location.simulated() && world.size() > 1) {
                throw Refusal.missing(
                        "--transport direct needs a CUDA-aware MPI, and this one does not say that it is. "
                                + "Pass --transport staged, or turn that on (in Open MPI, --mca opal_cuda_support 1).");
            }
            return transport.equals("direct") || (transport.equals("auto") && aware && !shared);
        });
        return new RankGroup(
                world,
                location,
                Arrays.stream(Messages.allgather(world, direct ? 1 : 0)).allMatch(vote -> vote == 1),
                steps);
    }

    private static RankLocation location(PlacedRank rank) {
        LocalNode node = rank.localNode();
        Slot slot = rank.slot();
        GpuDevice own = slot.gpus().getFirst();
        if (own.vendor() == Vendor.AMD || rank.bound().isEmpty()) {
            throw Refusal.missing(rank.node() + ": checks are not available "
                    + (own.vendor() == Vendor.AMD
                            ? "on AMD GPUs, since their kernels are CUDA's."
                            : "here: they need JCuda's native library, which exists for x86-64 only.")
                    + " 'gpuplace map' and 'gpuplace run' work.");
        }
        return new RankLocation(
                rank.node(),
                slot.gpus(),
                slot.numa().isEmpty() ? -1 : slot.numa().getFirst(),
                node.isSimulated(),
                rank::bind,
                uuid -> node.gpus().stream()
                        .filter(gpu -> gpu.uuid().text().equals(uuid))
                        .mapToLong(gpu -> node.machine().linkSpeed(own, gpu))
                        .findFirst()
                        .orElse(0));
    }

    /** Ranks with other sizes or other workloads would wait for each other until the time ran out. */
    static void requireSameWorkloads(Communicator world, List<?> workloads) {
        String own = workloads.toString();
        String first = Messages.broadcast(world, own, 0);
        var _ = Agreement.on(world, () -> {
            if (!own.equals(first)) {
                throw Refusal.badInput(
                        "the ranks were given different checks or sizes, or only some are simulated. Start all alike.");
            }
            return own;
        });
    }
}
