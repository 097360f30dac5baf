package io.gpuplace.plan;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Text;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.Nic;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.machine.Proximity;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The NICs that a node's ranks get, apart from those for storage and management, and the reason for each that they don't.
 *
 * <p>NCCL needs all of a node's ranks to have the same list. So this goes by the GPUs that are installed, and not by those
 * that one rank is granted or can see.
 */
public final class ComputeFabric {
    private final Machine machine;
    private final NicFilter filter;
    private final List<PciAddress> gpus;
    private final IdentityHashMap<Nic, String> passedOver = new IdentityHashMap<>();

    private ComputeFabric(Machine machine, NicFilter filter) {
        this.machine = machine;
        this.filter = filter;
        gpus = machine.gpuCards();
    }

    public static ComputeFabric of(Machine machine, NicFilter filter) {
        ComputeFabric fabric = new ComputeFabric(machine, filter);
        fabric.dropUnusable();
        fabric.dropVirtualFunctions();
        if (filter.use().isEmpty() && !fabric.cards().isEmpty()) {
            fabric.dropOtherKinds();
            fabric.dropFar();
        }
        fabric.dropFaulty();
        return fabric;
    }

    /** In PCI order. */
    public List<Nic> cards() {
        List<Nic> cards = new ArrayList<>();
        for (Nic nic : machine.nics()) {
            if (!passedOver.containsKey(nic)) {
                cards.add(nic);
            }
        }
        return cards;
    }

    /** Why ranks don't get one of the machine's NICs; empty if they do. */
    public Optional<String> whyPassedOver(Nic nic) {
        return Optional.ofNullable(passedOver.get(nic));
    }

    /** A sentence for each reason, with the NICs that it is the reason for. */
    List<String> reasons() {
        Map<String, List<String>> names = new LinkedHashMap<>();
        for (Nic nic : machine.nics()) {
            if (passedOver.containsKey(nic)) {
                String reason = " (" + nic.kind() + "): " + passedOver.get(nic);
                List<String> alike = names.getOrDefault(reason, new ArrayList<>());
                alike.add(nic.name());
                names.put(reason, alike);
            }
        }
        List<String> sentences = new ArrayList<>();
        for (Map.Entry<String, List<String>> reason : names.entrySet()) {
            sentences.add("Not " + Text.firstFew(reason.getValue(), ", ") + reason.getKey() + ".");
        }
        return sentences;
    }

    /** Says so if the node has NICs and ranks get none. It warns only those who named some. */
    Optional<Finding> finding() {
        if (machine.nics().isEmpty() || passedOver.size() < machine.nics().size()) {
            return Optional.empty();
        }
        return Optional.of(Finding.of(
                "no-nic",
                filter.use().isEmpty() ? Finding.INFO : Finding.WARNING,
                "Ranks get no NIC. " + Text.firstFew(reasons(), " ")));
    }

    private void dropUnusable() {
        for (Nic nic : machine.nics()) {
            if (filter.excludes(nic)) {
                passedOver.put(nic, "left out by --exclude-nics");
            } else if (!filter.use().isEmpty() && !filter.names(nic)) {
                passedOver.put(nic, "not named by --use-nics");
            } else if (!nic.isUp()) {
                passedOver.put(nic, "the port is down");
            } else if (!nic.openable()) {
                passedOver.put(nic, "this process can't open the device file");
            }
        }
    }

    /** Last, so that no storage card takes a faulty one's place. A faulty NIC is still better than none. */
    private void dropFaulty() {
        List<Nic> cards = cards();
        List<Nic> faulty = new ArrayList<>();
        for (Nic nic : cards) {
            if (filter.faulty().containsKey(nic.name())) {
                faulty.add(nic);
            }
        }
        for (Nic nic : faulty.size() < cards.size() ? faulty : List.<Nic>of()) {
            passedOver.put(nic, "it " + filter.faulty().get(nic.name()));
        }
    }

    /** A virtual function adds no wire. One stands in for its card where that is out of reach, as in a pod. */
    private void dropVirtualFunctions() {
        Map<PciAddress, Nic> owners = new HashMap<>();
        for (Nic nic : machine.nics()) {
            if (nic.physicalFunction() == null
                    && nic.openable()
                    && (filter.use().isEmpty() || (filter.names(nic) && !filter.excludes(nic)))) {
                owners.putIfAbsent(nic.pci(), nic);
            }
        }
        for (Nic nic : cards()) {
            PciAddress card = nic.physicalFunction();
            Nic owner = card == null ? null : owners.get(card);
            if (owner != null) {
                passedOver.put(nic, "a virtual function of the same card as " + owner.name());
            } else if (card != null && filter.use().isEmpty()) {
                owners.put(card, nic);
            }
        }
    }

    private void dropOtherKinds() {
        List<Nic> cards = cards();
        Map<String, List<Nic>> kinds = new LinkedHashMap<>();
        int fastest = 1;
        for (Nic nic : cards) {
            kinds.computeIfAbsent(nic.kind(), _ -> new ArrayList<>()).add(nic);
            fastest = Math.max(fastest, speed(nic, 0));
        }
        if (kinds.size() == 1) {
            return;
        }
        List<Nic> best = List.of();
        long bestSpeed = -1;
        for (List<Nic> kind : kinds.values()) {
            // A kind that some GPU must cross sockets for wins only if it is more than twice as fast.
            long speed = servesAllGpus(kind) ? 2 * totalSpeed(kind, fastest) + 1 : totalSpeed(kind, fastest);
            if (speed > bestSpeed || (speed == bestSpeed && winsTie(kind, best))) {
                best = kind;
                bestSpeed = speed;
            }
        }
        Nic typical = best.getFirst();
        for (Nic nic : cards) {
            // A link that trained at half its rate is still some GPU's own rail.
            boolean fillsGap = best.size() < gpus.size()
                    && nic.fabric() == typical.fabric()
                    && 2L * speed(nic, fastest) >= speed(typical, fastest);
            if (!nic.kind().equals(typical.kind()) && !fillsGap) {
                passedOver.put(nic, "the compute fabric is " + typical.kind());
            }
        }
    }

    private static boolean winsTie(List<Nic> kind, List<Nic> other) {
        int order = kind.getFirst().fabric().compareTo(other.getFirst().fabric());
        return order < 0 || (order == 0 && kind.size() > other.size());
    }

    /** The ports of one card share its PCIe link. A card whose speed is unknown is taken to be as fast as any. */
    private static long totalSpeed(List<Nic> kind, int fastest) {
        Map<PciAddress, Long> byCard = new HashMap<>();
        long total = 0;
        for (Nic nic : kind) {
            long before = byCard.getOrDefault(nic.pci().card(), 0L);
            long limit = nic.pciMegabits() != null
                    ? nic.pciMegabits()
                    : nic.portMegabits() != null ? Long.MAX_VALUE : fastest;
            long after = Math.min(before + speed(nic, fastest), limit);
            byCard.put(nic.pci().card(), after);
            total += after - before;
        }
        return total;
    }

    private static int speed(Nic nic, int ifUnknown) {
        Integer megabits = nic.megabits();
        return megabits == null ? ifUnknown : megabits;
    }

    private boolean servesAllGpus(List<Nic> kind) {
        for (PciAddress gpu : gpus) {
            if (!isOnSocketOf(gpu, kind)) {
                return false;
            }
        }
        return true;
    }

    private boolean isOnSocketOf(PciAddress gpu, Collection<Nic> anyOf) {
        for (Nic nic : anyOf) {
            if (machine.proximity(gpu, nic.pci()) != Proximity.SYSTEM) {
                return true;
            }
        }
        return false;
    }

    /**
     * Storage is often on cards like the compute fabric's, but away from the GPUs' switches. So a GPU whose own card is down
     * shares another GPU's, if there is one on its socket.
     */
    private void dropFar() {
        List<Nic> cards = cards();
        List<Nic> upOrDown = new ArrayList<>(cards);
        for (Nic nic : machine.nics()) {
            if (!nic.isUp() && nic.fabric() == cards.getFirst().fabric()) {
                upOrDown.add(nic);
            }
        }
        Set<Nic> wanted = Collections.newSetFromMap(new IdentityHashMap<>());
        List<PciAddress> cutOff = new ArrayList<>();
        for (PciAddress gpu : gpus) {
            boolean served = false;
            for (Nic nic : NicChooser.nearest(machine, gpu, upOrDown)) {
                if (nic.isUp()) {
                    wanted.add(nic);
                    served = true;
                }
            }
            if (!served) {
                cutOff.add(gpu);
            }
        }
        for (PciAddress gpu : cutOff) {
            if (!isOnSocketOf(gpu, wanted)) {
                wanted.addAll(NicChooser.nearest(machine, gpu, cards));
            }
        }
        for (Nic nic : cards) {
            if (!gpus.isEmpty() && !wanted.contains(nic)) {
                passedOver.put(nic, "it is no GPU's nearest");
            }
        }
    }
}
