package io.gpuplace.placement.claim;

import io.gpuplace.system.state.StateDirectory;
import io.gpuplace.system.state.StateFiles;
import io.gpuplace.system.state.UserFileReader;
import io.gpuplace.system.state.UserFileReader.UserFile;
import io.gpuplace.system.state.UserFolder;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The folder {@code ended}, where the resident agent and Slurm's epilog find the claims of short jobs. */
public final class EndedClaims {
    private static final String ENDED = "ended";
    private static final String DROPPED = "dropped";
    private static final int BUDGET_BYTES = 4 << 20;
    private static final int MAX_CLAIMS = 500;

    private final StateDirectory directory;

    EndedClaims(StateDirectory directory) {
        this.directory = directory;
    }

    /** The newest of all users'. They hold nothing, even if a rank that has let go lives on. */
    public List<StoredClaim> read(Consumer<String> skipped) {
        return read(skipped, _ -> false);
    }

    /** Without those that the caller knows. */
    public List<StoredClaim> read(Consumer<String> skipped, Predicate<UserFile> isKnown) {
        return new UserFileReader(directory.userFolders(), BUDGET_BYTES, skipped)
                .read(
                        ENDED,
                        name -> name.endsWith(ClaimStore.CLAIM),
                        isKnown,
                        (file, text) -> new StoredClaim(file.path(), file.folder(), released(ClaimFormat.read(text))));
    }

    private static Claim released(Claim claim) {
        return new Claim(
                claim.header(),
                claim.slots().stream()
                        .map(claimed -> Arrivals.released(claimed, claimed.release()))
                        .toList(),
                claim.findings());
    }

    void add(StoredClaim stored) throws IOException {
        Path kept =
                directory.ownFolder(ENDED).resolve(String.valueOf(stored.file().getFileName()));
        StateFiles.write(kept, ClaimFormat.write(stored.claim()), StateFiles.READABLE_BY_ALL);
    }

    /** Removes this user's oldest, if there are too many. */
    void trim() {
        Path folder = directory.ownFolder();
        List<String> names = StateFiles.namesIn(folder.resolve(ENDED));
        for (String name : names.subList(0, Math.max(0, names.size() - MAX_CLAIMS))) {
            if (folder.resolve(ENDED).resolve(name).toFile().delete() && name.endsWith(ClaimStore.CLAIM)) {
                countDropped(folder);
            }
        }
    }

    /** The count is a file's length, since launches that race can each append a byte without a lock. */
    private static void countDropped(Path folder) {
        try (FileOutputStream count =
                new FileOutputStream(folder.resolve(DROPPED).toFile(), true)) {
            count.write('.');
        } catch (IOException _) {
            // The disk is full, which is no reason to stop a launch.
        }
    }

    /** By uid, how many ended claims have been removed to make room, whether or not an agent had read them. */
    public Map<String, Long> dropped() {
        Map<String, Long> counts = new TreeMap<>();
        for (UserFolder folder : directory.userFolders()) {
            long count =
                    folder.attributes(DROPPED).map(BasicFileAttributes::size).orElse(0L);
            counts.merge(Long.toString(folder.uid()), Math.min(count, Integer.MAX_VALUE), Long::sum);
        }
        return counts;
    }
}
