package io.gpuplace.plan;

import io.gpuplace.machine.Core;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuClass;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.machine.PciLocation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The cores that a pod may take for its own. Pods can't see each other's claims or GPUs, but each sees the node's PCI
 * tree. So each splits the cores among all cards in the same way, and takes the shares of its own.
 */
public final class PodCores {
    private PodCores() {}

    /** @param machine with the pod's GPUs, and its cpuset as the allowed CPUs */
    public static CpuSet of(Machine machine) {
        CpuSet cpuset = machine.processors().allowed();
        List<Core> pool = machine.processors().coresWithin(cpuset);
        if (!isSharedPool(pool, machine.processors().cores())) {
            return cpuset;
        }

        Set<PciAddress> own = new HashSet<>();
        Set<GpuClass> classes = new HashSet<>();
        for (GpuDevice gpu : machine.gpus()) {
            own.add(gpu.pci().card());
            classes.add(machine.installedGpus().getOrDefault(gpu.pci().card(), GpuClass.UNKNOWN));
        }
        // A card of another class is there for the screen, and no pod will come for its share.
        List<PciAddress> cards = new ArrayList<>();
        List<List<PciLocation>> locations = new ArrayList<>();
        for (PciAddress card : machine.gpuCards()) {
            if (classes.contains(machine.installedGpus().getOrDefault(card, GpuClass.UNKNOWN))) {
                cards.add(card);
                locations.add(List.of(machine.locationOf(card)));
            }
        }
        if (cards.size() == own.size()) {
            return cpuset;
        }

        CoreDistributor distributor = new CoreDistributor(pool, locations);
        List<List<Core>> shares = distributor.evenly(pool.size());
        CpuSet cpus = CpuSet.EMPTY;
        for (int card = 0; card < cards.size(); card++) {
            if (own.contains(cards.get(card))) {
                for (Core core : shares.get(card).isEmpty() ? distributor.nearestTo(card) : shares.get(card)) {
                    cpus = cpus.union(core.cpus());
                }
            }
        }
        return cpus;
    }

    /**
     * Nothing tells a pod whether the CPU manager gave it its cpuset for itself. The pool that pods share is most of the
     * machine, and has the first core, which the kubelet keeps for the system.
     */
    private static boolean isSharedPool(List<Core> pool, List<Core> all) {
        return 2 * pool.size() > all.size()
                && pool.getFirst().cpus().intersects(all.getFirst().cpus());
    }
}
