package io.gpuplace.placement.claim;

import io.gpuplace.base.Refusal;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.state.Backup;
import io.gpuplace.system.state.StateDirectory;
import io.gpuplace.system.state.StateFiles;
import io.gpuplace.system.state.UserFileReader;
import io.gpuplace.system.state.UserFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The claims of all users. {@code NAME.claim} never changes once written. What happens to its ranks later is in
 * {@link Arrivals}, and dead claims move to {@link EndedClaims}.
 */
public final class ClaimStore {
    static final String CLAIM = ".claim";
    /** It ends like a draft, so that one which a killed planner left is removed in time. */
    private static final String PENDING = ".pending" + StateFiles.DRAFT;

    /** How much is read of each user's claims. One of eight ranks, with their arrivals, is charged 9 KiB. */
    private static final int BUDGET_BYTES = 1 << 20;

    private final StateDirectory directory;
    private final ClaimLiveness liveness;
    private final @Nullable ClaimBackups backups;

    public ClaimStore(StateDirectory directory, ClaimLiveness liveness) {
        this.directory = directory;
        this.liveness = liveness;
        Backup backup = Backup.of(directory).orElse(null);
        backups = backup == null ? null : new ClaimBackups(backup);
    }

    /** Judges claims by this machine's processes and clock. */
    public ClaimStore(StateDirectory directory) {
        this(directory, new ClaimLiveness(Proc.LIVE, InstantSource.system()));
    }

    public StateDirectory directory() {
        return directory;
    }

    public ClaimLiveness liveness() {
        return liveness;
    }

    /** The claims that have not been pruned, held or not. A file that can't be read is skipped and named. */
    public List<StoredClaim> current(Consumer<String> skipped) {
        return withBackups(read(directory.userFolders(), "", CLAIM, skipped));
    }

    /** As {@link #current}, without those that may still lose a race. Their GPUs are not yet any job's. */
    public List<StoredClaim> confirmed(Consumer<String> skipped) {
        return withBackups(new UserFileReader(directory.userFolders(), BUDGET_BYTES, skipped)
                .read("", name -> name.endsWith(CLAIM), (file, text) -> {
                    // Checked before the claim is looked for again, since a withdrawal removes the mark last.
                    if (file.sibling(StoredClaim.nameOf(file.path()) + PENDING).isPresent()) {
                        throw new NoSuchFileException(file.path().toString());
                    }
                    return Arrivals.read(file, text);
                }));
    }

    private List<StoredClaim> withBackups(List<StoredClaim> claims) {
        if (backups != null) {
            claims.addAll(backups.lost(claims, liveness));
        }
        return claims;
    }

    /** This user's part of {@link #current}, without backups. */
    List<StoredClaim> own() {
        return read(directory.ownFolders(), "", CLAIM, _ -> {});
    }

    static List<StoredClaim> read(List<UserFolder> folders, String subfolder, String ending, Consumer<String> skipped) {
        return new UserFileReader(folders, BUDGET_BYTES, skipped)
                .read(subfolder, name -> name.endsWith(ending), Arrivals::read);
    }

    public EndedClaims ended() {
        return new EndedClaims(directory);
    }

    /**
     * Writes a claim that can lose no race.
     *
     * @throws Refusal if the state directory can't be written
     */
    public StoredClaim write(Claim claim) {
        StoredClaim stored = create(claim, false);
        backUp(stored.file(), claim);
        return stored;
    }

    /**
     * Writes a claim that planners respect at once, and the resident agent only once it is confirmed.
     *
     * @throws Refusal if the state directory can't be written
     */
    public StoredClaim propose(Claim claim) {
        return create(claim, true);
    }

    private StoredClaim create(Claim claim, boolean pending) {
        String name = System.currentTimeMillis() + "_"
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        Path folder = directory.ownFolder();
        Path file = folder.resolve(name + CLAIM);
        try {
            if (pending) {
                StateFiles.write(pendingMark(file), "", StateFiles.READABLE_BY_ALL);
            }
            StateFiles.write(file, ClaimFormat.write(claim), StateFiles.READABLE_BY_ALL);
        } catch (IOException failure) {
            StateFiles.remove(pendingMark(file));
            throw StateDirectory.unusable(file, failure);
        }
        return new StoredClaim(file, new UserFolder(folder, directory.uid()), claim);
    }

    void confirm(Path claimFile, Claim claim) {
        StateFiles.remove(pendingMark(claimFile));
        backUp(claimFile, claim);
    }

    private void backUp(Path claimFile, Claim claim) {
        if (backups != null && claim.header().planned()) {
            String text = ClaimFormat.write(claim);
            // A copy that is too large to read would never be pruned.
            if (text.length() < BUDGET_BYTES / 4) {
                backups.write(claimFile, text);
            }
        }
    }

    static Path pendingMark(Path claimFile) {
        return claimFile.resolveSibling(StoredClaim.nameOf(claimFile) + PENDING);
    }

    /** Those of this user's claim and its backup that are there, in that order. */
    public List<Path> filesOf(Path claimFile) {
        List<Path> files = new ArrayList<>();
        for (Path file : backups == null ? List.of(claimFile) : List.of(claimFile, backups.pathOf(claimFile))) {
            if (Files.exists(file) && !files.contains(file)) {
                files.add(file);
            }
        }
        return files;
    }

    /** Removes a claim. Its backup goes first, or it would count in its place. */
    public void withdraw(Path claimFile) {
        for (Path file : filesOf(claimFile).reversed()) {
            StateFiles.remove(file);
        }
        StateFiles.remove(pendingMark(claimFile));
    }

    /** Gives up a slot before its holder ends. */
    public void release(Path claimFile, int localRank) {
        release(claimFile, localRank, Claim.Release.now(null));
    }

    public void release(Path claimFile, int localRank, Claim.Release release) {
        String text = Arrivals.textOf(release);
        try {
            for (Path file : filesOf(claimFile)) {
                StateFiles.write(Arrivals.fileOf(file, localRank), text, StateFiles.READABLE_BY_ALL);
            }
        } catch (IOException _) {
            // Then the slot is freed when its holder ends.
        }
    }

    /** Frees a slot that is kept for a rank. False if the rank came first: whoever makes the arrival's file has the slot. */
    boolean takeBack(Holding kept) {
        try {
            Files.createFile(
                    Arrivals.fileOf(kept.stored().file(), kept.claimed().localRank()));
        } catch (IOException _) {
            return false;
        }
        release(kept.stored().file(), kept.claimed().localRank());
        return true;
    }

    /** Moves this user's dead claims to {@link #ended}, and removes the files of launchers that have ended. */
    public void pruneOwn(List<StoredClaim> current) {
        new ClaimPruner(this, backups).prune(current);
    }
}
