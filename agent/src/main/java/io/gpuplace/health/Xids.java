package io.gpuplace.health;

import io.gpuplace.api.Finding;
import java.util.Collection;
import java.util.Set;

/** What NVIDIA's error codes say about the GPU. */
public final class Xids {
    private static final Set<Integer> OF_THE_PROGRAM = Set.of(13, 31, 43, 45, 68, 109);
    /** A row was remapped, corrected errors are frequent, an error was contained: the GPU goes on working. */
    private static final Set<Integer> SURVIVED = Set.of(63, 92, 94);

    private Xids() {}

    /** A code that we don't know is taken to blame the GPU. */
    public static boolean blamesGpu(int code) {
        return !OF_THE_PROGRAM.contains(code);
    }

    static String severity(Collection<Integer> codes) {
        return SURVIVED.containsAll(codes) ? Finding.WARNING : Finding.CRITICAL;
    }
}
