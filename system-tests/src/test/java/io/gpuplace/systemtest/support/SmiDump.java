package io.gpuplace.systemtest.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;

/** Turns the output of {@code nvidia-smi -q}, as text or as XML, into the properties of the stand-in's GPUs. */
public final class SmiDump {
    /** A property; the end of its path in XML, and in text; and its words, in the order of their numbers, if it has any. */
    private static final String FIELDS = """
            name          | gpu/product_name                | GPU/Product Name
            pci           | pci/pci_bus_id                  | PCI/Bus Id
            gen           | pcie_gen/current_link_gen       | PCIe Generation/Current
            maxgen        | pcie_gen/max_link_gen           | PCIe Generation/Max
            lanes         | link_widths/current_link_width  | Link Width/Current
            maxlanes      | link_widths/max_link_width      | Link Width/Max
            busy          | utilization/gpu_util            | Utilization/Gpu
            celsius       | temperature/gpu_temp            | Temperature/GPU Current Temp
            ecc           | volatile/dram_uncorrectable     | Volatile/DRAM Uncorrectable
            retired       | double_bit_retirement/retired_count | Retired Pages/Double Bit ECC
            clique        | fabric/cliqueId                 | Fabric/CliqueId
            retiring      | retired_pages/pending_retirement | Retired Pages/Pending Page Blacklist | No, Yes
            sram          | aggregate/sram_threshold_exceeded | Aggregate/SRAM Threshold Exceeded  | No, Yes
            repair        | ecc_errors/channel_repair_pending | ECC Errors/Channel Repair Pending  | No, Yes
            spent         | ecc_errors/unrepairable_memory  | ECC Errors/Unrepairable Memory       | No, Yes
            resetflag     | gpu_reset_status/reset_required | GPU Reset Status/Reset Required      | No, Yes
            recovery      | gpu/gpu_recovery_action         | GPU/GPU Recovery Action | None, Reset, Reboot, Drain P2P, Drain and Reset
            fabric        | fabric/state                    | Fabric/State            | Not Supported, Not Started, In Progress, Completed
            fabricstatus  | fabric/status                   | Fabric/Status           | Success
            fabricsummary | health/summary                  | Health/Summary          | N/A, Healthy, Unhealthy, Limited Capacity
            """;

    /** How the names of the reasons to slow down end, without spaces, and their bits. */
    private static final Map<String, Integer> THROTTLES = Map.of(
            "idle",
            0x1,
            "swpowercap",
            0x4,
            "hwslowdown",
            0x8,
            "swthermalslowdown",
            0x20,
            "hwthermalslowdown",
            0x40,
            "hwpowerbrakeslowdown",
            0x80);

    private SmiDump() {}

    public static List<String> standInProperties(Path dump) throws Exception {
        List<Map<String, String>> gpus = dump.toString().endsWith(".xml") ? readXml(dump) : readText(dump);
        return gpus.stream().map(SmiDump::properties).toList();
    }

    private static String properties(Map<String, String> gpu) {
        gpu.values().removeIf(value -> value.equals("N/A") || value.contains("deprecated"));
        List<String> properties = new ArrayList<>();
        for (String line : FIELDS.lines().toList()) {
            String[] field = line.split(" *\\| *", -1);
            find(gpu, field[1], field[2])
                    .ifPresent(value -> properties.add(field[0] + "="
                            + switch (field[0]) {
                                case "name" -> value.replace(' ', '_');
                                case "pci" -> value.substring(4);
                                default ->
                                    field.length > 3
                                            ? numberOf(value, List.of(field[3].split(", ", -1)))
                                            : value.replaceAll("\\D", "");
                            }));
        }
        if (find(gpu, "remapped_row_failure", "Remapping Failure Occurred")
                .orElse("")
                .equals("Yes")) {
            properties.add("remap=failed");
        } else if (find(gpu, "remapped_row_pending", "Remapped Rows/Pending")
                .orElse("")
                .equals("Yes")) {
            properties.add("remap=pending");
        }
        int throttle = 0;
        for (Map.Entry<String, String> entry : gpu.entrySet()) {
            String name = entry.getKey().toLowerCase(Locale.ROOT).replaceAll("[ _]", "");
            for (Map.Entry<String, Integer> reason : THROTTLES.entrySet()) {
                throttle |= entry.getValue().equals("Active") && name.endsWith(reason.getKey()) ? reason.getValue() : 0;
            }
        }
        return "throttle=" + throttle + " " + String.join(" ", properties);
    }

    private static String numberOf(String word, List<String> words) {
        assertThat(words).contains(word);
        return Integer.toString(words.indexOf(word));
    }

    private static Optional<String> find(Map<String, String> gpu, String inXml, String inText) {
        return gpu.entrySet().stream()
                .filter(entry ->
                        entry.getKey().endsWith("/" + inXml) || entry.getKey().endsWith("/" + inText))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    private static List<Map<String, String>> readXml(Path dump) throws Exception {
        DocumentBuilderFactory factory = DocumentBuilderFactory.newInstance();
        factory.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
        NodeList elements = factory.newDocumentBuilder().parse(dump.toFile()).getElementsByTagName("gpu");
        List<Map<String, String>> gpus = new ArrayList<>();
        for (int i = 0; i < elements.getLength(); i++) {
            gpus.add(new LinkedHashMap<>());
            flatten(elements.item(i), "/gpu", gpus.getLast());
        }
        return gpus;
    }

    private static void flatten(Node element, String path, Map<String, String> values) {
        for (Node child = element.getFirstChild(); child != null; child = child.getNextSibling()) {
            if (child.getNodeType() == Node.ELEMENT_NODE) {
                flatten(child, path + "/" + child.getNodeName(), values);
            } else if (!child.getTextContent().isBlank()) {
                values.put(path, child.getTextContent().strip());
            }
        }
    }

    /** Each level is indented by four spaces. */
    private static List<Map<String, String>> readText(Path dump) throws IOException {
        List<Map<String, String>> gpus = new ArrayList<>();
        List<String> path = new ArrayList<>();
        for (String line : Files.readAllLines(dump)) {
            if (line.startsWith("GPU ")) {
                gpus.add(new LinkedHashMap<>());
                path = new ArrayList<>(List.of("/GPU"));
            } else if (line.startsWith("    ") && !gpus.isEmpty()) {
                String[] sides = line.strip().split(" +: ", 2);
                path.subList(
                                Math.min(
                                        path.size(),
                                        (line.length() - line.stripLeading().length()) / 4),
                                path.size())
                        .clear();
                path.add(sides[0]);
                if (sides.length == 2) {
                    gpus.getLast().put(String.join("/", path), sides[1]);
                }
            }
        }
        return gpus;
    }
}
