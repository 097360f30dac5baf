package io.gpuplace.placement.claim;

import io.gpuplace.base.Line;
import io.gpuplace.base.Text;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.state.UserFileReader.UserFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What happens to a claim's ranks after it is written. A rank that arrives writes its pid, start time and world rank to
 * {@code NAME.LOCAL_RANK.rank}, from a shell, so a reader may find that file still empty. A release replaces that text.
 */
public final class Arrivals {
    static final String ENDING = ".rank";
    private static final String RELEASED = "released";

    private Arrivals() {}

    /** Where a local rank notes its arrival. */
    public static Path fileOf(Path claimFile, int localRank) {
        String name = String.valueOf(claimFile.getFileName());
        return claimFile.resolveSibling(
                name.substring(0, name.length() - ClaimStore.CLAIM.length()) + "." + localRank + ENDING);
    }

    static String textOf(Claim.Release release) {
        return ClaimFormat.withRelease(new Line(RELEASED), release) + "\n";
    }

    /** The claim in this file, with its arrivals. */
    static StoredClaim read(UserFile file, String text) throws IOException {
        Claim claim = ClaimFormat.read(text);
        List<Claim.RankSlot> slots = new ArrayList<>();
        for (Claim.RankSlot claimed : claim.slots()) {
            Path arrival = fileOf(file.path(), claimed.localRank());
            slots.add(withArrival(
                    claimed, file.sibling(String.valueOf(arrival.getFileName())).orElse("")));
        }
        // Arrivals are removed after their claim. This throws if it is gone, and so one may have gone missing under us.
        var _ = file.modifiedMillis(String.valueOf(file.path().getFileName()));
        return new StoredClaim(file.path(), file.folder(), new Claim(claim.header(), slots, claim.findings()));
    }

    static Claim.RankSlot released(Claim.RankSlot claimed, Claim.@Nullable Release release) {
        return new Claim.RankSlot(claimed.localRank(), claimed.rank(), claimed.slot(), claimed.holder(), true, release);
    }

    private static Claim.RankSlot withArrival(Claim.RankSlot claimed, String arrival) {
        try {
            List<String> words = Text.split(arrival.strip(), ' ');
            return words.getFirst().equals(RELEASED)
                    ? released(claimed, ClaimFormat.toRelease(Line.parse(arrival.strip())))
                    : new Claim.RankSlot(
                            claimed.localRank(),
                            Integer.valueOf(words.getLast()),
                            claimed.slot(),
                            ProcessId.parse(words.getFirst()),
                            false);
        } catch (IllegalArgumentException _) {
            return claimed;
        }
    }
}
