package io.gpuplace.system.state;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.system.linux.Descriptor;
import io.gpuplace.system.linux.Users;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One reading of files that strangers wrote. It waits for none and follows no link, and each user has a budget of bytes,
 * so that what one leaves here can neither slow a reader for long nor hide another's files.
 */
public final class UserFileReader {
    /** What each is charged besides its bytes, so that many empty files count too. */
    private static final int NAME_BYTES = 32;

    private static final int FILE_BYTES = 256;
    private static final int LINE_BYTES = 128;
    private static final int WORD_BYTES = 8;

    /** A file that is not read again still counts, since its reader has to remember it. */
    private static final int KNOWN_FILE_BYTES = 1024;

    /** One person may have thousands of user ids. So once this many budgets are spent, the rest share as many again. */
    private static final int FULL_BUDGETS = 4;

    private final List<UserFolder> folders;
    private final int budgetBytes;
    private final Consumer<String> skipped;
    private final Map<Long, Budget> budgets = new HashMap<>();
    private long spentBytes;

    /** Makes a value of a file. If it throws, the file is skipped; for a NoSuchFileException, in silence. */
    public interface Parser<T> {
        T parse(UserFile file, String text) throws IOException;
    }

    /** @param skipped is told of each file that is left out, and why */
    public UserFileReader(List<UserFolder> folders, int budgetBytes, Consumer<String> skipped) {
        this.folders = folders;
        this.budgetBytes = budgetBytes;
        this.skipped = skipped;
    }

    /**
     * The files with wanted names, by folder and then by name. Where a budget ends, the last names are the ones read.
     *
     * @param subfolder within each user's folder; "" for that folder itself
     */
    public <T> List<T> read(String subfolder, Predicate<String> wanted, Parser<T> parser) {
        return read(subfolder, wanted, null, parser);
    }

    /** @param isKnown tells the files that need not be read again */
    public <T> List<T> read(
            String subfolder, Predicate<String> wanted, @Nullable Predicate<UserFile> isKnown, Parser<T> parser) {
        Set<Long> users = new HashSet<>();
        for (UserFolder folder : folders) {
            users.add(folder.uid());
        }
        List<T> values = new ArrayList<>();
        for (UserFolder folder : folders) {
            Budget budget = budgets.get(folder.uid());
            if (budget == null) {
                long full = (long) FULL_BUDGETS * budgetBytes;
                budget = new Budget(spentBytes < full ? budgetBytes : Math.min(budgetBytes, full / users.size()));
                budgets.put(folder.uid(), budget);
            }
            if (budget.leftBytes > 0) {
                values.addAll(readFolder(folder, subfolder, budget, wanted, isKnown, parser));
            }
        }
        return values;
    }

    private <T> List<T> readFolder(
            UserFolder folder,
            String subfolder,
            Budget budget,
            Predicate<String> wanted,
            @Nullable Predicate<UserFile> isKnown,
            Parser<T> parser) {
        List<T> values = new ArrayList<>();
        Path shown = folder.path().resolve(subfolder);
        try (Descriptor outer = Descriptor.ofFolder(folder.path());
                Descriptor inner = Descriptor.ofFolder(outer.path().resolve(subfolder.isEmpty() ? "." : subfolder))) {
            if (Users.ownerId(inner.path().resolve(".")) != folder.uid()) {
                return values;
            }
            for (String name : list(inner, shown, budget, wanted).descendingSet()) {
                try {
                    UserFile file = new UserFile(folder, shown.resolve(name), inner.path(), budget);
                    if (isKnown != null && isKnown.test(file)) {
                        budget.spend(KNOWN_FILE_BYTES);
                    } else {
                        values.add(parser.parse(file, file.read(name)));
                    }
                } catch (NoSuchFileException _) {
                    // It was removed while we looked.
                } catch (IOException failure) {
                    skip(shown + "/" + name, Refusal.reason(failure));
                } catch (IllegalArgumentException invalid) {
                    skip(shown + "/" + name, String.valueOf(invalid.getMessage()));
                }
            }
        } catch (BudgetSpent _) {
            skip("the rest of " + shown, "its user's files exceed " + (budgetBytes >> 10) + " KiB");
        } catch (IOException | DirectoryIteratorException _) {
            // There is no such folder, or its owner keeps it private.
        }
        return values.reversed();
    }

    /** It leaves half of the budget for reading what it has listed. */
    private NavigableSet<String> list(Descriptor folder, Path shown, Budget budget, Predicate<String> wanted)
            throws IOException {
        NavigableSet<String> names = new TreeSet<>();
        long reserve = budget.leftBytes / 2;
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder.path())) {
            for (Path entry : entries) {
                if (budget.leftBytes <= reserve) {
                    skip("the rest of " + shown, "it has too many files");
                    break;
                }
                budget.spend(NAME_BYTES);
                String name = String.valueOf(entry.getFileName());
                if (wanted.test(name)) {
                    names.add(name);
                }
            }
        }
        return names;
    }

    private void skip(String what, String reason) {
        skipped.accept(Text.printable(what + " is skipped: " + reason));
    }

    /** A file that is being parsed. It can be asked about its neighbours only until the parser returns. */
    public static final class UserFile {
        private final UserFolder folder;
        private final Path path;
        private final Path openFolder;
        private final Budget budget;

        private UserFile(UserFolder folder, Path path, Path openFolder, Budget budget) {
            this.folder = folder;
            this.path = path;
            this.openFolder = openFolder;
            this.budget = budget;
        }

        public UserFolder folder() {
            return folder;
        }

        public Path path() {
            return path;
        }

        /** The text of a file in the same folder; empty if it is missing or can't be read. */
        public Optional<String> sibling(String name) {
            try {
                return Optional.of(read(name));
            } catch (IOException _) {
                return Optional.empty();
            }
        }

        /** When a file in the same folder was last written. */
        public long modifiedMillis(String name) throws IOException {
            return Files.getLastModifiedTime(openFolder.resolve(name), LinkOption.NOFOLLOW_LINKS)
                    .toMillis();
        }

        private String read(String name) throws IOException {
            budget.spend(FILE_BYTES);
            String text = StateFiles.read(openFolder.resolve(name), folder.uid(), (int) budget.leftBytes);
            budget.spend(costOf(text));
            return text;
        }
    }

    /** Short lines and words take far more memory than their bytes, once they are parsed. */
    private static int costOf(String text) {
        int cost = text.length();
        for (byte character : text.getBytes(StandardCharsets.ISO_8859_1)) {
            cost += character == '\n' ? LINE_BYTES : character == ' ' || character == ',' ? WORD_BYTES : 0;
        }
        return cost;
    }

    private final class Budget {
        private long leftBytes;

        Budget(long bytes) {
            leftBytes = bytes;
        }

        void spend(int bytes) {
            leftBytes -= bytes;
            spentBytes += bytes;
            if (leftBytes < 0) {
                throw new BudgetSpent();
            }
        }
    }

    /** Unchecked, so that it ends the folder's reading from within any parser. */
    private static final class BudgetSpent extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }
}
