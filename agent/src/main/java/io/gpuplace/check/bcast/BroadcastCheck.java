package io.gpuplace.check.bcast;

import io.gpuplace.base.Line;
import io.gpuplace.base.Text;
import io.gpuplace.check.Figures;
import io.gpuplace.check.Member;
import io.gpuplace.check.Outcome;
import io.gpuplace.check.Team;
import io.gpuplace.check.Verdicts;
import io.gpuplace.check.Workload;
import java.util.ArrayList;
import java.util.List;

/** Broadcasts a device buffer from rank 0, by a chain and by the library, and verifies every byte on every rank. */
public record BroadcastCheck(long length, long segment, int repeats, long seed) implements Workload {
    @Override
    public Outcome run(Team team) {
        return team.onDevice(device -> {
            Chain chain = team.agree(() -> new Chain(team, device, this));
            team.step("bcast: the chain");
            double ours = chain.timeOurs();
            team.step("bcast: MPI_Bcast");
            double library = chain.timeLibrary();
            team.step("bcast: each hop");
            double hop = chain.rateOfHopIn();
            List<Line> lines = team.share(chain.faults().with("hop", hop).with("kind", kindOfHopIn(team)));

            Verdicts verdicts = new Verdicts("bcast", team);
            judge(team, lines, verdicts);
            List<Figures> hops = compareHops(team, lines, verdicts);
            Figures figures = new Figures().with("lengthBytes", length).with("segmentBytes", chain.segmentBytes());
            if (team.size() == 1) {
                return verdicts.outcome(Figures.size(length) + " verified; one rank has nobody to send to", figures);
            }
            double oursRate = Figures.giga((double) length, ours);
            double libraryRate = Figures.giga((double) length, library);
            return verdicts.outcome(
                    Figures.size(length) + " at " + Figures.text(oursRate) + " GB/s by the chain, and "
                            + Figures.text(libraryRate) + " GB/s by MPI_Bcast",
                    figures.with("chainGBps", oursRate)
                            .with("libraryGBps", libraryRate)
                            .withTable("hops", hops));
        });
    }

    private static String kindOfHopIn(Team team) {
        Member to = team.self();
        Member from = team.member(Math.max(0, team.rank() - 1));
        if (from.gpu().equals(to.gpu())) {
            return "on one GPU";
        }
        if (!from.node().equals(to.node())) {
            return "between nodes";
        }
        long link = team.isDirect()
                ? team.seat().linkSpeed().applyAsLong(from.gpu().uuid().text())
                : 0;
        if (link > 0) {
            return "over a link of " + Figures.text((double) link / 1000) + " GB/s";
        }
        return from.numa() == to.numa() ? "within a NUMA node" : "between NUMA nodes";
    }

    private static List<Figures> compareHops(Team team, List<Line> lines, Verdicts verdicts) {
        List<Figures> rows = new ArrayList<>();
        List<Verdicts.Rate> rates = new ArrayList<>();
        for (int rank = 1; rank < team.size(); rank++) {
            Member from = team.member(rank - 1);
            Member to = team.member(rank);
            String kind = lines.get(rank).text("kind");
            double rate = Figures.real(lines.get(rank), "hop");
            rows.add(new Figures()
                    .with("from", rank - 1)
                    .with("to", rank)
                    .with("kind", kind)
                    .with("hopGBps", rate));
            List<String> models =
                    List.of(from.kind(), to.kind()).stream().distinct().sorted().toList();
            rates.add(new Verdicts.Rate(
                    to,
                    "the hop from " + from.label() + " to " + to.label(),
                    kind + ", " + String.join(" and ", models),
                    rate));
        }
        verdicts.compare("slow-hop", "GB/s", rates);
        return rows;
    }

    /** A rank that has just the wrong bytes of the rank before it only passed them on. */
    private static void judge(Team team, List<Line> lines, Verdicts verdicts) {
        List<Integer> wrongByLibrary = new ArrayList<>();
        boolean blamed = false;
        for (int rank = 0; rank < team.size(); rank++) {
            Line line = lines.get(rank);
            String fault = line.find(Chain.OURS).orElse(null);
            if (fault == null && line.find(Chain.LIBRARY).isEmpty()) {
                verdicts.pass(team.member(rank));
            } else if (fault == null) {
                wrongByLibrary.add(rank);
            } else if (rank == 0 || !lines.get(rank - 1).find(Chain.OURS).equals(line.find(Chain.OURS))) {
                verdicts.blame(
                        team.member(rank),
                        fault + (rank == 0 ? ", in its own buffer" : ", as received from rank " + (rank - 1)));
                blamed = true;
            }
        }
        if (!blamed && !wrongByLibrary.isEmpty()) {
            // The library's routes are its own, so of several wrong ranks any may have spoilt the others.
            Member first = team.member(wrongByLibrary.getFirst());
            String fault = lines.get(first.rank()).text(Chain.LIBRARY) + " of MPI_Bcast";
            if (wrongByLibrary.size() == 1) {
                verdicts.blame(first, fault);
            } else {
                verdicts.fail(first.label() + ": " + fault + ", and "
                        + Text.count(wrongByLibrary.size() - 1, "more rank") + " had wrong bytes");
            }
        }
    }
}
