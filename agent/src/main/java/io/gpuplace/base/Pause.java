package io.gpuplace.base;

import java.time.Duration;

/** Waiting, for loops that have a deadline of their own. */
public final class Pause {
    private Pause() {}

    public static void of(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new Refusal(ExitStatus.FAILED, "interrupted while waiting");
        }
    }
}
