package io.gpuplace.check.pairs;

import io.gpuplace.base.Text;
import io.gpuplace.check.GpuTransport;
import io.gpuplace.check.Measurements;
import io.gpuplace.check.MemoryPattern;
import io.gpuplace.check.Mismatches;
import io.gpuplace.check.RankGroup;
import io.gpuplace.check.SeededRandom;
import io.gpuplace.check.Verifier;
import io.gpuplace.system.gpu.GpuContext;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Each rank swaps device memory with its opposite on the other node, through MPI, and verifies what arrived. */
public record ExchangeProbe(long bytes, long segment, int repeats, long seed) implements PairProbe {
    @Override
    public String name() {
        return "pairs";
    }

    @Override
    public Session open(RankGroup group, GpuContext device) {
        return new Exchange(group, device, this);
    }

    private static final class Exchange implements Session {
        private final RankGroup group;
        private final ExchangeProbe options;
        private final Verifier verifier;
        private final GpuTransport transport;
        private final MemorySegment outgoing;
        private final MemorySegment incoming;
        private long runs;

        Exchange(RankGroup group, GpuContext device, ExchangeProbe options) {
            this.group = group;
            this.options = options;
            verifier = new Verifier(device);
            transport = new GpuTransport(group, device, options.segment());
            outgoing = device.allocate(options.bytes());
            incoming = device.allocate(options.bytes());
        }

        @Override
        public Reading run(List<Integer> ranks) {
            int half = ranks.size() / 2;
            double best = Double.POSITIVE_INFINITY;
            String fault = null;
            // The first run also makes the connections, so there is one more than was asked for.
            for (int run = 0; run <= options.repeats(); run++) {
                runs++;
                if (ranks.isEmpty()) {
                    group.barrier();
                    continue;
                }
                int peer = ranks.get((ranks.indexOf(group.rank()) + half) % ranks.size());
                verifier.write(outgoing, patternOf(group.rank()));
                group.barrier();
                best = Math.min(best, secondsToSwapWith(peer));
                Mismatches wrong = verifier.check(incoming, patternOf(peer));
                if (fault == null && !wrong.isClean()) {
                    fault = Text.count(wrong.wrong(), "wrong byte") + " from rank " + peer + ", the first at offset "
                            + wrong.first();
                }
            }
            return new Reading(Measurements.giga((double) half * options.bytes(), best), fault);
        }

        private double secondsToSwapWith(int peer) {
            // A slow node lets the others out of a barrier at different times, which must not count against them.
            transport.sendReceive(outgoing.asSlice(0, 1), peer, incoming.asSlice(0, 1), peer);
            long start = System.nanoTime();
            transport.exchange(outgoing, peer, incoming, peer);
            return Math.max(1, System.nanoTime() - start) / 1e9;
        }

        private MemoryPattern patternOf(int rank) {
            return MemoryPattern.of(SeededRandom.at(options.seed(), runs * group.size() + rank));
        }
    }
}
