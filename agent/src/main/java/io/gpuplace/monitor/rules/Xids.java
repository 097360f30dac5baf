package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.XidCatalog;
import io.gpuplace.api.internal.XidCatalog.Action;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What NVIDIA's error codes say about the GPU. */
public final class Xids {
    private Xids() {}

    /** False for a program's mistake, and for a mere notice. */
    public static boolean isHardwareFault(int code) {
        Action action = XidCatalog.action(code);
        return action != Action.FIX_PROGRAM && action != Action.NONE;
    }

    /** @param recoveryAction the driver's; null if it doesn't say */
    public static String severity(Collection<Integer> codes, @Nullable String recoveryAction) {
        boolean recovered = "none".equals(recoveryAction);
        List<String> severities = codes.stream()
                .map(code -> switch (XidCatalog.action(code)) {
                    case FIX_PROGRAM, NONE -> Finding.INFO;
                    case WATCH -> Finding.WARNING;
                    case ASK_DRIVER -> recovered ? Finding.INFO : Finding.CRITICAL;
                    case RESET_UNLESS_RECOVERED -> recovered ? Finding.WARNING : Finding.CRITICAL;
                    case RESET -> Finding.CRITICAL;
                })
                .toList();
        return Stream.of(Finding.CRITICAL, Finding.WARNING)
                .filter(severities::contains)
                .findFirst()
                .orElse(Finding.INFO);
    }
}
