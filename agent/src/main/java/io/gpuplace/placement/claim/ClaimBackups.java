package io.gpuplace.placement.claim;

import io.gpuplace.base.Refusal;
import io.gpuplace.system.state.Backup;
import io.gpuplace.system.state.StateFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Copies of running jobs' claims, which count only once a cleaner has removed the claims themselves. */
final class ClaimBackups {
    private static final int MAX_UNJUDGED = 20;

    private final Backup backup;

    ClaimBackups(Backup backup) {
        this.backup = backup;
    }

    Path pathOf(Path claimFile) {
        return backup.ownPath(StoredClaim.nameOf(claimFile), ClaimStore.CLAIM);
    }

    void write(Path claimFile, String text) {
        try {
            backup.makeOwnFolder();
            StateFiles.write(pathOf(claimFile), text, StateFiles.READABLE_BY_ALL);
        } catch (IOException | Refusal _) {
            // The claim itself is stored, and that is enough to launch.
        }
    }

    /** Those whose claims are not among these, and that are still held. */
    List<StoredClaim> lost(List<StoredClaim> found, ClaimLiveness liveness) {
        Set<String> names = new HashSet<>();
        for (StoredClaim stored : found) {
            names.add(stored.owner() + "/" + stored.name());
        }
        String ending = backup.ending(ClaimStore.CLAIM);
        List<StoredClaim> lost = new ArrayList<>();
        for (StoredClaim copy : ClaimStore.read(backup.userFolders(), Backup.FOLDER, ending, _ -> {})) {
            if (!names.contains(copy.owner() + "/" + copy.name())) {
                lost.add(copy);
            }
        }
        Set<Path> dead = new HashSet<>();
        for (StoredClaim copy : liveness.notHeld(lost)) {
            dead.add(copy.file());
        }
        lost.removeIf(copy -> dead.contains(copy.file()));
        return lost;
    }

    /**
     * Removes this user's copies that hold nothing, also those of state directories that are gone. Those of a container that
     * shares {@code /dev/shm}, and whose processes we can't see, stay unless they pile up. Returns their folder.
     */
    Path pruneOwn(ClaimLiveness liveness) {
        List<StoredClaim> copies = ClaimStore.read(backup.ownFolders(), Backup.FOLDER, ClaimStore.CLAIM, _ -> {});
        int unjudged = 0;
        for (StoredClaim copy : liveness.notHeld(copies).reversed()) {
            Claim.Header header = copy.claim().header();
            // A boot empties /dev/shm, so another boot's id there is that of a container with its own.
            boolean surelyDead = liveness.isOfThisBoot(header) && !liveness.isInHiddenNamespace(header);
            if (surelyDead || ++unjudged > MAX_UNJUDGED) {
                StateFiles.remove(copy.file());
            }
        }
        return backup.ownFolder();
    }
}
