package io.gpuplace.diagnose.recorder;

import io.gpuplace.api.Limits;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.ProcessGroup;
import io.gpuplace.api.internal.evidence.RankTrace;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.diagnose.recorder.DumpReader.Dump;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads one job's dumps, a file for each rank. A file that can't be used is named in a note and skipped. */
public final class DumpFiles {
    private static final int MAX_MEBIBYTES = 32;
    /** Few enough that the largest files fit in the heap together. */
    private static final int READERS = 3;
    /** Far longer than any time-out after which PyTorch dumps. */
    private static final Duration OTHER_RUN_AFTER = Duration.ofHours(3);

    private static final Pattern NAME = Pattern.compile("(.*?)(\\d{1,9})(\\.[a-z]+)?");

    private final SortedMap<Path, String> skipped = new ConcurrentSkipListMap<>();
    private final SortedMap<Integer, Path> files = new TreeMap<>();
    private final DumpReader reader = new DumpReader();

    private DumpFiles() {}

    /** @throws Refusal if the folder can't be read, or holds no dump that can */
    public static Evidence readFolder(Path folder) {
        DumpFiles dumps = new DumpFiles();
        dumps.chooseFiles(list(folder));
        Evidence evidence = dumps.read();
        if (evidence.traces().isEmpty()) {
            throw Refusal.badInput(folder + " holds no Flight Recorder dump. PyTorch writes them at a time-out, to"
                    + " TORCH_FR_DUMP_TEMP_FILE plus the rank. "
                    + Text.firstFew(evidence.notes(), " "));
        }
        return evidence;
    }

    static Evidence readFiles(Map<Integer, Path> byRank) {
        DumpFiles dumps = new DumpFiles();
        dumps.files.putAll(byRank);
        return dumps.read();
    }

    private static List<Path> list(Path folder) {
        try (Stream<Path> listing = Files.list(folder)) {
            return listing.sorted().toList();
        } catch (NotDirectoryException _) {
            throw Refusal.badInput(folder + " is a file. Give the folder that holds all ranks' dumps.");
        } catch (IOException failure) {
            throw Refusal.badInput("can't read " + folder + ": " + Refusal.reason(failure) + ".");
        } catch (UncheckedIOException failure) {
            throw Refusal.badInput("can't read " + folder + ": " + failure.getMessage() + ".");
        }
    }

    /** Takes the largest series of pickles that are named alike but for the rank. */
    private void chooseFiles(List<Path> listing) {
        Map<String, SortedMap<Integer, Path>> series = new TreeMap<>();
        for (Path file : listing) {
            Matcher name = NAME.matcher(file.getFileName().toString());
            if (!name.matches() || Integer.parseInt(name.group(2)) >= Limits.RANKS) {
                skipped.put(file, "its name does not end in a rank");
            } else if (!".pipe".equals(name.group(3))) {
                String pattern = name.group(1) + "RANK" + Objects.requireNonNullElse(name.group(3), "");
                Path other =
                        series.computeIfAbsent(pattern, _ -> new TreeMap<>()).put(Integer.valueOf(name.group(2)), file);
                if (other != null) {
                    skipped.put(other, "another file has the same rank");
                }
            }
        }
        String chosen = series.keySet().stream()
                .max(Comparator.comparingLong(pattern -> series.size() == 1
                        ? 0L
                        : series.getOrDefault(pattern, files).values().stream()
                                .filter(DumpFiles::beginsLikeAPickle)
                                .count()))
                .orElse("");
        series.forEach((pattern, members) -> {
            if (pattern.equals(chosen)) {
                files.putAll(members);
            } else {
                members.values().forEach(file -> skipped.put(file, "the dumps are named " + Text.quote(chosen)));
            }
        });
    }

    private static boolean beginsLikeAPickle(Path file) {
        if (!Files.isRegularFile(file)) {
            return false;
        }
        try (var input = Files.newInputStream(file)) {
            return input.read() == 0x80;
        } catch (IOException _) {
            return false;
        }
    }

    private Evidence read() {
        List<Dump> dumps = new ArrayList<>();
        files.entrySet().stream()
                .gather(Gatherers.mapConcurrent(READERS, file -> read(file.getKey(), file.getValue())))
                .forEach(dumps::addAll);
        dropOtherRuns(dumps);
        Map<String, ProcessGroup> groups = commonGroups(dumps);
        dumps.removeIf(dump -> dump.groups().values().stream()
                        .anyMatch(own -> !own.ranks()
                                .equals(groups.getOrDefault(own.name(), own).ranks()))
                && skip(dump, "its process groups are another job's"));

        List<RankTrace> traces = dumps.stream().map(Dump::trace).toList();
        List<Integer> everyRank = IntStream.rangeClosed(0, files.isEmpty() ? -1 : files.lastKey())
                .boxed()
                .toList();
        List<ProcessGroup> listed = commonGroups(dumps).values().stream()
                .map(group -> group.ranks().isEmpty()
                        ? new ProcessGroup(group.name(), group.description(), everyRank)
                        : group)
                .toList();
        List<String> notes = new ArrayList<>();
        skipped.forEach((file, reason) ->
                notes.add("Skipped " + Text.quote(file.getFileName().toString()) + ": " + reason + "."));
        return Evidence.ofDumps(traces, listed, notes);
    }

    private List<Dump> read(int rank, Path file) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            if (!attributes.isRegularFile()) {
                throw Refusal.badInput("it is not a file");
            }
            if (attributes.size() > MAX_MEBIBYTES << 20) {
                throw Refusal.badInput("it is larger than " + MAX_MEBIBYTES + " MiB");
            }
            return List.of(reader.read(rank, Files.readAllBytes(file)));
        } catch (IOException failure) {
            skipped.put(file, Refusal.reason(failure));
        } catch (Refusal refusal) {
            skipped.put(file, refusal.getMessage());
        }
        return List.of();
    }

    /** A rank that dies writes no dump, so its file may be left from an earlier run. */
    private void dropOtherRuns(List<Dump> dumps) {
        List<Long> times = dumps.stream()
                .map(dump -> dump.trace().lastEnqueuedMillis())
                .filter(Objects::nonNull)
                .sorted()
                .toList();
        dumps.removeIf(dump -> {
            Long time = dump.trace().lastEnqueuedMillis();
            return time != null
                    && Math.abs(time - times.get(times.size() / 2)) > OTHER_RUN_AFTER.toMillis()
                    && skip(dump, "it is of another run, hours apart from the others");
        });
    }

    /** For each name, the group that most dumps mean by it. Equal lists of ranks are one object. */
    private static Map<String, ProcessGroup> commonGroups(List<Dump> dumps) {
        Map<String, IdentityHashMap<List<Integer>, Integer>> votes = new HashMap<>();
        Map<String, ProcessGroup> common = new TreeMap<>();
        for (Dump dump : dumps) {
            for (ProcessGroup group : dump.groups().values()) {
                IdentityHashMap<List<Integer>, Integer> tally =
                        votes.computeIfAbsent(group.name(), _ -> new IdentityHashMap<>(1));
                int count = tally.merge(group.ranks(), 1, Integer::sum);
                common.merge(
                        group.name(), group, (best, own) -> count > tally.getOrDefault(best.ranks(), 0) ? own : best);
            }
        }
        return common;
    }

    private boolean skip(Dump dump, String reason) {
        skipped.put(Objects.requireNonNull(files.get(dump.trace().rank())), reason);
        return true;
    }
}
