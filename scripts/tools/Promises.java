import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeSet;

/** Writes what a tree promises into a folder, in the form that compatibility/README.md describes. Its jars must be on the class path. */
final class Promises {
    private Promises() {}

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        Path tree = Path.of(arguments[0]);
        Path folder = Path.of(arguments[1]);
        Files.write(folder.resolve("java-api.txt"), new TreeSet<>(JavaApi.of(tree)));
        Files.write(folder.resolve("command-line.txt"), new TreeSet<>(CommandLineNames.of(tree)));
    }
}
