package io.gpuplace.linux;

import io.gpuplace.base.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.OptionalInt;

/** Who owns a file, which is the only word on a user's identity that we trust. */
public final class Users {
    private Users() {}

    public static long ownerId(Path file) throws IOException {
        return Integer.toUnsignedLong((Integer) Files.getAttribute(file, "unix:uid", LinkOption.NOFOLLOW_LINKS));
    }

    /** The login name; for a user who has none, as in many containers, {@code u} and the number. */
    public static String ownerName(Path file) throws IOException {
        String name = Files.getOwner(file, LinkOption.NOFOLLOW_LINKS).getName();
        OptionalInt number = Text.natural(name);
        return number.isPresent() ? "u" + name : name;
    }

    /** This process's user, named in the same way. */
    public static String currentName() {
        String name = System.getProperty("user.name", "?");
        return name.equals("?") ? "u" + Proc.LIVE.uid(Proc.LIVE.self().pid()).orElse(0L) : name;
    }
}
