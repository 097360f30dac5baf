package io.gpuplace.system.linux;

import io.gpuplace.system.ffi.NativeFunction;
import io.gpuplace.system.ffi.NativeLibrary;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/**
 * A file or folder of someone else's, opened without waiting, and through no link unless asked. Java's own calls would wait for
 * ever on a FIFO, and for 45 s on a file whose owner holds a lease, and either can be put there after any check.
 */
public final class Descriptor implements AutoCloseable {
    private static final boolean X86 = System.getProperty("os.arch").equals("amd64");
    private static final int O_NOCTTY = 0400;
    private static final int O_NONBLOCK = 04000;
    private static final int O_CLOEXEC = 02000000;
    private static final int O_PATH = 010000000;
    private static final int O_DIRECTORY = X86 ? 0200000 : 040000;
    private static final int O_NOFOLLOW = X86 ? 0400000 : 0100000;
    private static final NativeFunction OPEN = NativeLibrary.libc("open");
    private static final NativeFunction CLOSE = NativeLibrary.libc("close");

    private final int number;

    private Descriptor(int number) {
        this.number = number;
    }

    /** The caller must still check that it is a plain file. */
    public static Descriptor ofFile(Path file) throws IOException {
        return open(file, O_NOFOLLOW);
    }

    public static Descriptor ofFolder(Path folder) throws IOException {
        return open(folder, O_DIRECTORY | O_NOFOLLOW);
    }

    /** Holds on to what a link leads to, without opening that, so that it can be checked first. */
    public static Descriptor ofTarget(Path link) throws IOException {
        return open(link, O_PATH);
    }

    private static Descriptor open(Path path, int flags) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            int number =
                    OPEN.call(arena.allocateFrom(path.toString()).address(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
            if (number >= 0) {
                return new Descriptor(number);
            }
        }
        // Our calls into C don't keep errno. This one throws if the file is missing.
        boolean link = Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
                .isSymbolicLink();
        throw new IOException(link ? "it is a link" : "it can't be opened");
    }

    /** A name for what was opened, whatever has become of its own name since. */
    public Path path() {
        return Path.of("/proc/self/fd/" + number);
    }

    @Override
    public void close() {
        CLOSE.call(number);
    }
}
