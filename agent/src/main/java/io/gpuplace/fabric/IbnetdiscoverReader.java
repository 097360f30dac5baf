package io.gpuplace.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads what {@code ibnetdiscover} prints, with or without {@code --ports}. The dumps of several rails may be joined. */
final class IbnetdiscoverReader {
    private static final String GUID = "(\\p{XDigit}{1,16})";

    /** Far above any real line. It bounds the patterns' backtracking. */
    private static final int MAX_LINE = 1000;

    /** {@code Switch 65 "S-GUID" # "description" ...} */
    private static final Pattern DEVICE =
            Pattern.compile("(Switch|Ca|Rt)\\s+\\d+\\s+\"[SHR]-" + GUID + "\"\\s*(?:#[^\"]*\"(.*)\".*)?");

    /** {@code [1](own port's GUID) "H-GUID"[1](peer port's GUID) # "peer's description" ...} */
    private static final Pattern PORT = Pattern.compile("\\[\\d+](?:\\[ext \\d+])?(?:\\(" + GUID + "\\))?\\s*\"([SHR])-"
            + GUID + "\"\\[\\d+](?:\\[ext \\d+])?(?:\\(" + GUID + "\\))?\\s*(?:#[^\"]*(?:\"(.*)\".*)?)?");

    /** {@code CA LID PORT GUID 4x EDR - SW LID PORT GUID ( 'description' - 'peer's' )}, from --ports. */
    private static final Pattern LINK = Pattern.compile("(SW|CA|RT)\\s+\\d+\\s+\\d+\\s+0x" + GUID
            + "\\s[^'-]*-\\s+(SW|CA|RT)\\s+\\d+\\s+\\d+\\s+0x" + GUID + "\\s+\\(\\s*'(.*?)' - '(.*)'\\s*\\)");

    private static final Pattern UNCABLED =
            Pattern.compile("(SW|CA|RT)\\s+\\d+\\s+\\d+\\s+0x" + GUID + "\\s[^'-]*'.*'");

    /** Comments, attributes, the headings of --grouping, progress, warnings, and the prompt of a copied terminal. */
    private static final Pattern NOISE = Pattern.compile(
            "$|#|\\w+=|Chassis |Non-Chassis |Hostname: |DR path |ib\\w+: " + "|\\S+\\.c:\\d+|.*[$#>] .*ibnetdiscover");

    private final InfinibandGraph graph = new InfinibandGraph();
    private @Nullable End device;

    /**
     * One end of a cable.
     *
     * @param kind S for a switch, H for a host's adapter, R for a router
     */
    private record End(char kind, String guid, String description) {
        static End of(String kind, String guid, @Nullable String description) {
            return new End(kind.charAt(0) == 'C' ? 'H' : kind.charAt(0), guid, description == null ? "" : description);
        }
    }

    private IbnetdiscoverReader() {}

    static Fabric read(String text) {
        IbnetdiscoverReader reader = new IbnetdiscoverReader();
        int number = 0;
        for (String line : (Iterable<String>) text.lines()::iterator) {
            number++;
            try {
                reader.readLine(line.strip());
            } catch (Refusal refusal) {
                throw refusal.at("line " + number);
            }
        }
        return reader.graph.fabric();
    }

    private void readLine(String line) {
        if (line.length() > MAX_LINE) {
            throw Refusal.badInput("it is longer than " + MAX_LINE + " characters.");
        }
        Matcher match = PORT.matcher(line);
        if (match.matches()) {
            readPort(match);
        } else if (match.usePattern(DEVICE).matches()) {
            device = End.of(match.group(1), match.group(2), match.group(3));
        } else if (match.usePattern(LINK).matches()) {
            cable(
                    End.of(match.group(1), match.group(2), match.group(5)),
                    End.of(match.group(3), match.group(4), match.group(6)));
        } else if (!match.usePattern(UNCABLED).matches()
                && !match.usePattern(NOISE).lookingAt()) {
            throw Refusal.badInput(Text.quote(line) + " is not a line of ibnetdiscover's.");
        }
    }

    private void readPort(Matcher port) {
        if (device == null) {
            throw Refusal.badInput("this port comes before any Switch or Ca line.");
        }
        // An adapter goes by its port's GUID, which --ports gives too, and which its host finds in sysfs.
        String own = port.group(1) == null || device.kind() == 'S' ? device.guid() : port.group(1);
        String peer = port.group(4) == null || port.group(2).equals("S") ? port.group(3) : port.group(4);
        cable(new End(device.kind(), own, device.description()), End.of(port.group(2), peer, port.group(5)));
    }

    private void cable(End one, End other) {
        if (one.kind() == 'S' && other.kind() == 'S') {
            graph.link(
                    graph.switchOf(one.guid(), one.description()), graph.switchOf(other.guid(), other.description()));
        } else if (one.kind() == 'S' && other.kind() == 'H') {
            graph.attach(graph.switchOf(one.guid(), one.description()), other.guid(), other.description());
        } else if (one.kind() == 'H' && other.kind() == 'S') {
            cable(other, one);
        }
    }
}
