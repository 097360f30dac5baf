package io.gpuplace.cli.output;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.internal.judge.StallFinding;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** What {@code why} prints. */
public final class DiagnosisText {
    private static final int MAX_LINES = 12;

    private DiagnosisText() {}

    public static String of(Diagnosis diagnosis) {
        List<String> lines = new ArrayList<>(List.of(diagnosis.summary()));
        add(lines, "", diagnosis.suspects().stream().map(StallFinding::sentence).toList());
        add(lines, "Evidence:", diagnosis.evidence());
        add(lines, "Not used:", diagnosis.notes());
        add(lines, "Try:", diagnosis.advice());
        return lines.stream().map(Text::printable).collect(Collectors.joining("\n"));
    }

    private static void add(List<String> lines, String heading, List<String> items) {
        if (!items.isEmpty() && !heading.isEmpty()) {
            lines.add(heading);
        }
        items.stream().limit(MAX_LINES).forEach(item -> lines.add("  " + item));
        if (items.size() > MAX_LINES) {
            lines.add("  And " + (items.size() - MAX_LINES) + " more, which --json lists.");
        }
    }
}
