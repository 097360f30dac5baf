package io.gpuplace.systemtest.support;

import java.nio.file.Path;

/** The control groups that the script own-cgroups has made. */
public final class OwnCgroups {
    private OwnCgroups() {}

    /** Removes those of its list, once their processes have gone. */
    public static void remove(Path list) {
        Run remove = new Run("sh", "-c", """
                [ ! -e "$0" ] || for group in $(cat "$0"); do [ ! -e $group ] || find $group -depth -type d -delete || exit; done
                """, list.toString());
        Eventually.holds(
                () -> "the control groups to empty", () -> remove.finish().status() == 0);
    }
}
