package io.gpuplace.plan;

import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.machine.Nic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The NICs that a site or a user has named. A name that ends in {@code *} stands for all that begin so.
 *
 * @param use none, to leave the choice to the planner
 * @param faulty what is wrong with each NIC that the resident agent has found fault with, as in "is down"
 */
public record NicFilter(List<String> use, List<String> exclude, Map<String, String> faulty) {
    public static final NicFilter ANY = new NicFilter(List.of(), List.of());

    public NicFilter {
        use = List.copyOf(use);
        exclude = List.copyOf(exclude);
        faulty = Map.copyOf(faulty);
    }

    public NicFilter(List<String> use, List<String> exclude) {
        this(use, exclude, Map.of());
    }

    public NicFilter avoiding(Map<String, String> faults) {
        return new NicFilter(use, exclude, faults);
    }

    /** @throws Refusal if a setting is malformed */
    public static NicFilter of(Settings settings) {
        return new NicFilter(names(settings, Setting.USE_NICS), names(settings, Setting.EXCLUDE_NICS));
    }

    private static List<String> names(Settings settings, Setting setting) {
        List<String> names = new ArrayList<>();
        for (String item : Text.items(settings.text(setting).orElse(""))) {
            String name = item.strip();
            // This also refuses NCCL_IB_HCA's signs and port numbers, which would match nothing.
            for (int i = 0; i < name.length(); i++) {
                char character = name.charAt(i);
                if (!Character.isLetterOrDigit(character)
                        && "_-.".indexOf(character) < 0
                        && !(character == '*' && i == name.length() - 1)) {
                    throw settings.invalid(setting, "NICs' names with commas between, such as mlx5_0,mlx5_1 or rdmap*");
                }
            }
            if (!name.isEmpty()) {
                names.add(name);
            }
        }
        return names;
    }

    boolean names(Nic nic) {
        return matches(use, nic.name());
    }

    boolean excludes(Nic nic) {
        return excludes(nic.name());
    }

    public boolean excludes(String nic) {
        return matches(exclude, nic);
    }

    private static boolean matches(List<String> names, String nic) {
        for (String name : names) {
            if (name.endsWith("*") ? nic.startsWith(name.substring(0, name.length() - 1)) : nic.equals(name)) {
                return true;
            }
        }
        return false;
    }
}
