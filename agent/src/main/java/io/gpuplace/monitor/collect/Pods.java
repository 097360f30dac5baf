package io.gpuplace.monitor.collect;

import io.gpuplace.base.Text;
import io.gpuplace.system.state.StateFiles;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds a process's Kubernetes pod from its control group, without asking the cluster. */
final class Pods {
    /** The systemd driver writes a uid with underscores, and a static pod's has no separators. */
    private static final Pattern POD = Pattern.compile("[/-]pod([0-9a-f][0-9a-f_-]{31,35})(?:\\.slice)?(?:/|$)");

    private Pods() {}

    /** The uids that each {@code namespace/name} has had, the newest last. A pod's folder stays a while after it. */
    static Map<String, List<String>> uidsByName(Path logs) {
        return StateFiles.namesIn(logs).stream()
                .sorted(Comparator.comparingLong(
                        name -> logs.resolve(name).toFile().lastModified()))
                .map(name -> Text.split(name, '_'))
                .filter(parts -> parts.size() == 3)
                .collect(Collectors.groupingBy(
                        parts -> parts.get(0) + "/" + parts.get(1),
                        Collectors.mapping(List::getLast, Collectors.toList())));
    }

    /** {@code namespace/name}, from the kubelet's folders {@code NAMESPACE_NAME_UID}; without those, the uid. */
    static Optional<String> of(List<String> cgroups, Path logs) {
        return cgroups.stream()
                .map(POD::matcher)
                .filter(Matcher::find)
                .findFirst()
                .map(match -> {
                    String uid = match.group(1).replace('_', '-');
                    return StateFiles.namesIn(logs).stream()
                            .map(name -> Text.split(name, '_'))
                            .filter(parts ->
                                    parts.size() == 3 && parts.getLast().equals(uid))
                            .map(parts -> parts.get(0) + "/" + parts.get(1))
                            .findFirst()
                            .orElse(uid);
                });
    }
}
