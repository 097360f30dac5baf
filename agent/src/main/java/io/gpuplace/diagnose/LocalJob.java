package io.gpuplace.diagnose;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.base.Text;
import io.gpuplace.job.JobKey;
import io.gpuplace.monitor.collect.LocalRank;
import io.gpuplace.system.linux.ProcessId;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** The ranks that one launch has on this node. */
public record LocalJob(JobKey key, List<LocalRank> ranks) {
    /** The launches that these ranks belong to. */
    public static List<LocalJob> allOf(List<LocalRank> ranks) {
        return ranks.stream()
                .collect(Collectors.groupingBy(LocalRank::job, LinkedHashMap::new, Collectors.toList()))
                .entrySet()
                .stream()
                .map(job -> new LocalJob(job.getKey(), job.getValue()))
                .toList();
    }

    /** By its own id, or by that of the scheduler's job which it is a step of, in either of that one's forms. */
    public boolean isNamed(String id) {
        if (key.id().equals(id)) {
            return true;
        }
        AllocationRef allocation = ranks.getFirst().allocation();
        return allocation != null
                && (id.equals(allocation.id())
                        || id.equals(allocation.displayId())
                        || (allocation.displayId() != null
                                && id.equals(key.id().replace(allocation.id() + ".", allocation.displayId() + "."))));
    }

    /** Its ranks on all nodes; 0 where the launcher doesn't say. */
    public int size() {
        return ranks.stream().mapToInt(LocalRank::size).max().orElse(0);
    }

    /** Whether it is known to have no rank on another node. */
    public boolean isWhole() {
        return ranks.size() == size();
    }

    /** Whether its program started its ranks, which an agent then does not know as one job. */
    public boolean isSpawned() {
        return ranks.stream().anyMatch(LocalRank::spawned);
    }

    public List<Integer> pids() {
        return ranks.stream()
                .flatMap(rank -> rank.processes().stream())
                .map(ProcessId::pid)
                .toList();
    }

    @Override
    public String toString() {
        return Text.printable(key.id() + " (" + key.user() + ", " + Text.count(ranks.size(), "rank")
                + pids().stream().findFirst().map(pid -> ", pid " + pid).orElse("") + ")");
    }
}
