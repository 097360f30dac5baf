package io.gpuplace.check.pairs;

import io.gpuplace.base.Refusal;
import io.gpuplace.check.RankGroup;
import io.gpuplace.check.allreduce.NcclCheck;
import io.gpuplace.check.allreduce.NcclSum;
import io.gpuplace.system.gpu.GpuContext;
import java.util.List;

/** All ranks of the two nodes run NCCL's allreduce. The rate is its bus bandwidth. */
public record NcclProbe(NcclCheck options) implements PairProbe {
    @Override
    public String name() {
        return "nccl-pairs";
    }

    @Override
    public Session open(RankGroup group, GpuContext device) {
        NcclSum sum = new NcclSum(group, device, options);
        return ranks -> {
            String id = sum.agreeOnId(ranks);
            return ranks.isEmpty() ? Reading.NONE : measure(sum, id, ranks);
        };
    }

    private Reading measure(NcclSum sum, String id, List<Integer> ranks) {
        try {
            NcclSum.Result result = sum.run(id, ranks);
            return new Reading(
                    options.busRate(ranks.size(), result.seconds()),
                    result.inputFault() != null ? result.inputFault() : result.sumFault());
        } catch (Refusal failure) {
            // A node with which NCCL can't connect is just what is looked for.
            return new Reading(0, failure.getMessage());
        }
    }
}
