package io.gpuplace.coordinator.report;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Page;
import io.gpuplace.api.RankFaults;
import io.gpuplace.api.XidEvent;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.finding.Findings;
import io.gpuplace.coordinator.job.RankFaultFinder;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.security.Viewer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The findings of some steps, and what was wrong with their GPUs and nodes meanwhile. */
final class ReportFaults {
    private static final int MAX_LISTED = 100;

    private final Viewer viewer;
    private final List<Finding> own = new ArrayList<>();

    /** Each with its rank, or without one if it met several or none. */
    private final Map<Finding, Finding> ofHardware = new LinkedHashMap<>();

    private final Set<XidEvent> xids = new LinkedHashSet<>();
    private final Set<Integer> ranksWithFarCores = new TreeSet<>();
    private boolean truncated;

    ReportFaults(Viewer viewer) {
        this.viewer = viewer;
    }

    /** @param shown whether the report lists this step's ranks, so that a rank's number means something in it */
    void add(StoredJob step, boolean shown, FindingRepository findings, RankFaultFinder finder) {
        for (FindingRepository.StoredFinding stored : findings.ofJob(step.pk())) {
            Finding finding = viewer.ownFinding(stored.finding());
            own.add(shown ? finding : finding.onRank(null));
            if (shown && finding.code().equals("cores-far") && finding.rank() != null) {
                ranksWithFarCores.add(finding.rank());
            }
            if (own.size() > 10 * MAX_LISTED) {
                List<Finding> kept = worst(own);
                own.clear();
                own.addAll(kept);
                truncated = true;
            }
        }
        Page<RankFaults> faults = finder.find(viewer, step, 0, MAX_LISTED);
        truncated |= faults.next() != null;
        for (RankFaults rank : faults.items()) {
            xids.addAll(rank.xids());
            for (Finding finding : rank.findings()) {
                if (shown) {
                    ofHardware.merge(finding, finding.onRank(rank.rank()), (_, _) -> finding);
                } else {
                    ofHardware.putIfAbsent(finding, finding);
                }
            }
        }
    }

    private static List<Finding> worst(List<Finding> findings) {
        return findings.stream().sorted(Findings.WORST_FIRST).limit(MAX_LISTED).toList();
    }

    List<Finding> findings() {
        List<Finding> all = new ArrayList<>(ofHardware.values());
        all.addAll(own);
        return worst(all);
    }

    /** Newest first. */
    List<XidEvent> xids() {
        return xids.stream()
                .sorted(Comparator.comparing(XidEvent::at).reversed())
                .limit(MAX_LISTED)
                .toList();
    }

    List<Integer> ranksWithFarCores() {
        return List.copyOf(ranksWithFarCores);
    }

    boolean isTruncated() {
        return truncated || own.size() + ofHardware.size() > MAX_LISTED || xids.size() > MAX_LISTED;
    }
}
