package io.gpuplace.api.internal.fabric;

import io.gpuplace.api.Limits;
import java.util.Locale;

/** What may name a node, and how names compare. */
public final class NodeNames {
    private NodeNames() {}

    /** Whether it can go into a launcher's host file, or onto a command line, as it is. */
    public static boolean isHostName(String name) {
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            boolean word = isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
            if (!word && (i == 0 || ".:-".indexOf(c) < 0)) {
                return false;
            }
        }
        return !name.isEmpty() && name.length() <= Limits.NAME_LENGTH;
    }

    /** Without its DNS domain, and in lower case. An IP address stays whole. */
    public static String shortName(String name) {
        int dot = name.indexOf('.');
        return (dot < 0 || endOfDigits(name, 0) == dot ? name : name.substring(0, dot)).toLowerCase(Locale.ROOT);
    }

    /** As Slurm sorts them: n2 comes before n10. */
    public static int compare(String a, String b) {
        int i = 0;
        int j = 0;
        while (i < a.length() && j < b.length()) {
            if (isDigit(a.charAt(i)) && isDigit(b.charAt(j))) {
                int digits = endOfDigits(a, i) - i;
                int others = endOfDigits(b, j) - j;
                if (digits != others) {
                    return digits - others;
                }
                for (; digits > 1 && a.charAt(i) == b.charAt(j); digits--) {
                    i++;
                    j++;
                }
            }
            if (a.charAt(i) != b.charAt(j)) {
                return a.charAt(i) - b.charAt(j);
            }
            i++;
            j++;
        }
        return a.length() - b.length();
    }

    private static int endOfDigits(String text, int from) {
        int end = from;
        while (end < text.length() && isDigit(text.charAt(end))) {
            end++;
        }
        return end;
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }
}
