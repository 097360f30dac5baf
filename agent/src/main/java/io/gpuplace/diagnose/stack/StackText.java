package io.gpuplace.diagnose.stack;

import io.gpuplace.api.internal.evidence.RankStack.Place;
import io.gpuplace.base.Text;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Finds the program's own frame in what py-spy and eu-stack print. Both begin with the innermost frame. */
public final class StackText {
    private static final int MAX_NAME_LENGTH = 100;
    private static final Pattern PYTHON_FRAME = Pattern.compile("(?m)^ {4}(\\S+) \\((.+):(\\d{1,9})\\)$");
    private static final Pattern PYTHON_LIBRARY = Pattern.compile("/(site|dist)-packages/|/lib/python3|^<frozen");
    private static final Pattern NATIVE_FRAME = Pattern.compile("(?m)^#\\d+ +0x\\p{XDigit}+ (?:(.+?) )?- (\\S.*)$");
    private static final Pattern MPI_LIBRARY = Pattern.compile("lib(mpi|mpich|mpifort|open-pal)([._].*)?");
    private static final Pattern MPI_FUNCTION = Pattern.compile("(?i)p?(mpi_\\w+)");

    private StackText() {}

    /** From {@code py-spy dump --full-filenames}. */
    public static Optional<Place> python(String dump) {
        List<String> threads = List.of(dump.split("(?m)^Thread ", -1));
        // Python names its first thread only once the threading module is loaded. py-spy prints it last.
        String main = threads.stream()
                .filter(thread -> thread.lines().findFirst().orElse("").endsWith("\"MainThread\""))
                .findFirst()
                .orElse(threads.getLast());
        List<MatchResult> frames = PYTHON_FRAME.matcher(main).results().toList();
        return frames.stream()
                .filter(frame -> !PYTHON_LIBRARY.matcher(frame.group(2)).find())
                .findFirst()
                .or(() -> frames.stream().findFirst())
                .map(frame -> new Place(
                        name(frame.group(1)) + " (" + fileName(frame.group(2)) + ":" + frame.group(3) + ")", null));
    }

    /** From {@code eu-stack -1 -m}, for a process of that program. */
    public static Optional<Place> compiled(String dump, String program) {
        List<MatchResult> frames = NATIVE_FRAME.matcher(dump).results().toList();
        int outermostMpi = -1;
        for (int i = 0; i < frames.size(); i++) {
            if (MPI_LIBRARY.matcher(fileName(frames.get(i).group(2))).matches()
                    || MPI_FUNCTION.matcher(function(frames.get(i))).matches()) {
                outermostMpi = i;
            }
        }
        String call = null;
        if (outermostMpi >= 0) {
            var named = MPI_FUNCTION.matcher(function(frames.get(outermostMpi)));
            call = named.matches() ? name(named.group(1)) : "MPI";
        }
        // A rank that reads MPI's clock is not waiting for anyone.
        String waitsIn = call == null || call.regionMatches(true, 0, "MPI_Wtime", 0, 9) ? null : call;
        List<MatchResult> callers = frames.subList(outermostMpi + 1, frames.size());
        return callers.stream()
                .filter(frame -> fileName(frame.group(2)).equals(fileName(program)))
                // The stub through which a program calls a library (its PLT) has no name, and is always innermost.
                .filter(frame -> frame.group(1) != null || !frame.group().startsWith("#0 "))
                .findFirst()
                .or(() -> callers.stream().findFirst())
                .or(() -> frames.stream().findFirst())
                .map(frame ->
                        new Place(frame.group(1) == null ? fileName(frame.group(2)) : name(frame.group(1)), waitsIn));
    }

    /** Without the version of the symbol. */
    private static String function(MatchResult frame) {
        return Text.split(Objects.requireNonNullElse(frame.group(1), ""), '@').getFirst();
    }

    private static String fileName(String path) {
        return name(path.substring(path.lastIndexOf('/') + 1));
    }

    private static String name(String text) {
        return Text.printable(text.substring(0, Math.min(text.length(), MAX_NAME_LENGTH)));
    }
}
