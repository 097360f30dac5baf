import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes a man page for each command into a folder. picocli's own generator would make the build need Asciidoctor. */
final class ManPages {
    private final StringBuilder page = new StringBuilder();

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        Path folder = Files.createDirectories(Path.of(arguments[0]));
        for (CommandSpec command : CommandTree.all()) {
            Files.writeString(folder.resolve(name(command) + ".1"), new ManPages().render(command));
        }
    }

    private String render(CommandSpec command) {
        line(".TH \"%s\" 1 %s \"%s\" \"gpuplace manual\""
                .formatted(
                        name(command),
                        LocalDate.now(ZoneOffset.UTC),
                        command.root().version()[0]));
        line(".nh\n.ad l");
        line(".SH NAME");
        line(escape(name(command)) + " \\- " + escape(summary(command)));
        line(".SH SYNOPSIS");
        Help help = new Help(command, Help.defaultColorScheme(Help.Ansi.OFF));
        line(escape(text(help.synopsis(0))));
        line(".SH DESCRIPTION");
        line(escape(text(command.usageMessage().description())));

        List<ArgSpec> arguments =
                command.args().stream().filter(argument -> !argument.hidden()).toList();
        if (!arguments.isEmpty()) {
            line(".SH OPTIONS");
            arguments.forEach(argument -> entry(label(argument), text(argument.description())));
        }
        if (!CommandTree.below(command).isEmpty()) {
            line(".SH COMMANDS");
            CommandTree.below(command).forEach(child -> entry(reference(child), summary(child)));
        }
        String notes = expand(command.usageMessage().footerHeading()
                + String.join("\n", command.usageMessage().footer()));
        if (!notes.isBlank()) {
            line(".SH NOTES");
            verbatim(notes);
        }
        line(".SH SEE ALSO");
        if (command.parent() != null) {
            line(reference(command.parent()) + ".");
        }
        line("The manual is in \\fI/usr/share/doc/gpuplace/manual\\fR, or in the tarball's \\fIshare\\fR.");
        return page.toString();
    }

    private void entry(String term, String description) {
        line(".TP");
        line(term);
        line(escape(description));
    }

    private void verbatim(String text) {
        line(".nf");
        text.strip().lines().forEach(each -> line(escape(each)));
        line(".fi");
    }

    private void line(String roff) {
        page.append(roff).append('\n');
    }

    private static String label(ArgSpec argument) {
        String value = "\\fI" + escape(argument.paramLabel()) + "\\fR";
        return argument instanceof OptionSpec option
                ? "\\fB" + escape(String.join(", ", option.names())) + "\\fR"
                        + (option.arity().max() > 0 ? " " + value : "")
                : value;
    }

    private static String name(CommandSpec command) {
        return command.qualifiedName("-");
    }

    private static String reference(CommandSpec command) {
        return "\\fB" + escape(name(command)) + "\\fR(1)";
    }

    private static String summary(CommandSpec command) {
        return text(command.usageMessage().description()).split("\\.( |$)", 2)[0];
    }

    private static String text(String... lines) {
        return expand(String.join(" ", lines)).replaceAll("\\s+", " ").strip();
    }

    /** picocli's texts are format strings. */
    private static String expand(String text) {
        return text.replace("%n", "\n").replace("%%", "%");
    }

    /** So that an option or a quoted example can be copied from the page, and no line is taken for a request. */
    private static String escape(String text) {
        return text.replace("\\", "\\e")
                .replace("-", "\\-")
                .replace("'", "\\(aq")
                .replace("~", "\\(ti")
                .replaceFirst("^\\.", "\\\\&.");
    }
}
