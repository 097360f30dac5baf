package io.gpuplace.monitor.rules;

import io.gpuplace.base.Text;
import io.gpuplace.job.JobKey;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the placement rules need to know of one living rank.
 *
 * @param plannedGpus none if nobody planned it
 * @param contexts the bytes that it holds on each GPU where it has a context; 0 where the driver doesn't say
 * @param cpus where it may run now; empty if that is unknown
 */
public record RankFacts(
        JobKey job,
        int rank,
        List<GpuDevice> plannedGpus,
        CpuSet plannedCpus,
        List<String> plannedNics,
        Map<GpuDevice, Long> contexts,
        CpuSet cpus) {
    public RankFacts {
        plannedGpus = List.copyOf(plannedGpus);
        contexts = Collections.unmodifiableMap(new LinkedHashMap<>(contexts));
    }

    /** Those that it uses or has been given. */
    public Set<GpuDevice> gpus() {
        Set<GpuDevice> gpus = new LinkedHashSet<>(plannedGpus);
        gpus.addAll(contexts.keySet());
        return gpus;
    }

    /** Names this rank in a finding of the given job. Its own job is added if that is another one. */
    String nameFor(JobKey reader) {
        return "rank " + rank + (job.equals(reader) ? "" : " of job " + Text.quote(job.id()));
    }
}
