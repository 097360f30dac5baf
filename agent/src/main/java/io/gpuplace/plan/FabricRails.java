package io.gpuplace.plan;

import io.gpuplace.machine.Machine;
import io.gpuplace.machine.Nic;
import io.gpuplace.machine.PciAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;

/** The NICs that a node's compute fabric should have: those that ranks get, and those that they would get if they worked. */
public final class FabricRails {
    private FabricRails() {}

    /**
     * A port that has been down or slow since the boot looks like an uncabled one, or a storage card. It is told from those
     * by its place: on the PCIe switch of a GPU that has fewer NICs there than most GPUs have.
     */
    public static List<Nic> of(Machine machine, NicFilter filter) {
        List<Nic> cards = ComputeFabric.of(machine, filter).cards();
        List<Nic> others = machine.nics().stream()
                .filter(nic -> !cards.contains(nic) && nic.physicalFunction() == null && !filter.excludes(nic))
                .filter(nic -> filter.use().isEmpty() || filter.names(nic))
                .toList();
        List<Nic> rails = new ArrayList<>(cards);
        // A pattern such as mlx5_* also matches the ports that have no cable.
        rails.addAll(
                others.stream().filter(nic -> filter.use().contains(nic.name())).toList());
        List<PciAddress> gpus = machine.gpuCards();
        int[] counts = gpus.stream()
                .mapToInt(gpu -> onSwitchOf(machine, gpu, cards).size())
                .sorted()
                .toArray();
        for (PciAddress gpu : gpus) {
            int lacking = counts[(counts.length - 1) / 2]
                    - onSwitchOf(machine, gpu, rails).size();
            rails.addAll(onSwitchOf(machine, gpu, others).stream()
                    .filter(nic -> !rails.contains(nic)
                            && (!nic.isUp() || nic.fabric() == cards.getFirst().fabric()))
                    .limit(Math.max(0, lacking))
                    .toList());
        }
        return rails;
    }

    /** The GPU cards to which none of the rails is nearer than this one. */
    public static Set<PciAddress> gpusNearest(Machine machine, Nic rail, List<Nic> rails) {
        return machine.gpuCards().stream()
                .filter(gpu -> NicChooser.nearest(machine, gpu, rails).contains(rail))
                .collect(Collectors.toSet());
    }

    /** The nearest first. */
    private static List<Nic> onSwitchOf(Machine machine, PciAddress gpu, List<Nic> nics) {
        ToIntFunction<Nic> bridges = nic -> machine.locationOf(gpu).sharedBridges(machine.locationOf(nic.pci()));
        return nics.stream()
                .filter(nic -> bridges.applyAsInt(nic) > 1)
                .sorted(Comparator.comparingInt(bridges).reversed())
                .toList();
    }
}
