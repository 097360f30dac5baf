package io.gpuplace.placement.claim;

import io.gpuplace.base.Text;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.state.StateFiles;
import io.gpuplace.system.state.UserFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Clears up one user's folder. */
final class ClaimPruner {
    private static final int MAX_FROM_HIDDEN_NAMESPACES = 100;
    private static final long DRAFT_LIFE_MILLIS = 600_000;

    private final ClaimStore claims;
    private final ClaimLiveness liveness;
    private final EndedClaims ended;
    private final @Nullable ClaimBackups backups;

    ClaimPruner(ClaimStore claims, @Nullable ClaimBackups backups) {
        this.claims = claims;
        this.backups = backups;
        liveness = claims.liveness();
        ended = claims.ended();
    }

    /** Another container's claim only seems dead to us, and is left to those who can tell, unless such claims pile up. */
    void prune(List<StoredClaim> current) {
        boolean moved = false;
        int hidden = 0;
        // They are read twice: a rank may have arrived, and its launcher ended, since the first reading.
        Set<Path> dead = new HashSet<>();
        List<StoredClaim> own = new ArrayList<>(current);
        own.removeIf(stored -> stored.owner() != claims.directory().uid());
        for (StoredClaim stored : liveness.notHeld(own)) {
            dead.add(stored.file());
        }
        List<StoredClaim> again =
                dead.isEmpty() ? new ArrayList<>() : ClaimStore.read(foldersOf(own), "", ClaimStore.CLAIM, _ -> {});
        again.removeIf(stored -> !dead.contains(stored.file()));
        for (StoredClaim stored : liveness.notHeld(again).reversed()) {
            if (!liveness.isInHiddenNamespace(stored.claim().header()) || ++hidden > MAX_FROM_HIDDEN_NAMESPACES) {
                moved |= moveToEnded(stored);
            }
        }
        removeLeftOvers(claims.directory().ownFolder());
        if (backups != null) {
            removeLeftOvers(backups.pruneOwn(liveness));
        }
        if (moved) {
            ended.trim();
        }
    }

    private static List<UserFolder> foldersOf(List<StoredClaim> claims) {
        Map<Path, UserFolder> folders = new TreeMap<>();
        for (StoredClaim stored : claims) {
            folders.put(stored.folder().path(), stored.folder());
        }
        return new ArrayList<>(folders.values());
    }

    private boolean moveToEnded(StoredClaim stored) {
        if (Files.exists(ClaimStore.pendingMark(stored.file()))) {
            // Its planner was killed before it had won, so no rank ever had these GPUs.
            claims.withdraw(stored.file());
            return false;
        }
        try {
            ended.add(stored);
        } catch (IOException _) {
            // The disk is full, and this may be the only record of a short job.
            return false;
        }
        claims.withdraw(stored.file());
        return true;
    }

    private void removeLeftOvers(Path folder) {
        for (String name : StateFiles.namesIn(folder)) {
            if (isLeftOver(folder, name)) {
                StateFiles.remove(folder.resolve(name));
            }
        }
    }

    private boolean isLeftOver(Path folder, String name) {
        String stem = Text.split(name, '.').getFirst();
        if (name.endsWith(Arrivals.ENDING)) {
            return !Files.exists(folder.resolve(stem + ClaimStore.CLAIM));
        }
        if (name.endsWith(StateFiles.DRAFT)) {
            long written = folder.resolve(name).toFile().lastModified();
            return written > 0 && written < System.currentTimeMillis() - DRAFT_LIFE_MILLIS;
        }
        try {
            return name.startsWith("launch-") && !liveness.isAlive(ProcessId.parse(stem.substring("launch-".length())));
        } catch (IllegalArgumentException _) {
            return false;
        }
    }
}
