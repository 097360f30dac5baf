package io.gpuplace.placement.run;

import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.base.Digest;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimFormat;
import io.gpuplace.system.linux.Programs;
import io.gpuplace.system.linux.Users;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Writes a node's part of the map to the {@code --record} folder, and sends it to the coordinator. No failure here stops a job. */
final class PlacementExporter {
    private final Settings settings;
    private final Optional<URI> coordinator;
    private final Optional<Path> recordFolder;
    private final Consumer<String> warnings;

    PlacementExporter(Settings settings, Consumer<String> warnings) {
        this.settings = settings;
        this.warnings = warnings;
        coordinator = PlacementPublisher.destination(settings);
        recordFolder = settings.path(Setting.RECORD);
    }

    boolean any() {
        return coordinator.isPresent() || recordFolder.isPresent();
    }

    void send(Claim claim) {
        recordFolder.ifPresent(folder -> record(claim, folder));
        coordinator.ifPresent(address -> startPublisher(claim, address));
    }

    private void record(Claim claim, Path folder) {
        Placement part = claim.toPlacement(Users.currentName(), Placement.PLACED);
        Claim.Header header = claim.header();
        String unique = Digest.of(List.of(
                header.launch(),
                header.node(),
                Integer.toString(claim.slots().getFirst().localRank())));
        Path file = folder.resolve(
                fileSafe(header.id()) + "." + fileSafe(header.node()) + "." + unique.substring(0, 12) + ".json");
        try {
            Files.createDirectories(folder);
            Path draft = Files.writeString(
                    folder.resolve("." + unique + "." + ProcessHandle.current().pid()),
                    Json.writeIndented(part) + "\n");
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            warnings.accept("the map was not recorded in " + folder + ": " + Refusal.reason(failure) + ".");
        }
    }

    private static String fileSafe(String name) {
        String safe = name.replaceAll("[^A-Za-z0-9_.-]|^[.-]", "_");
        return safe.substring(0, Math.min(safe.length(), 80));
    }

    /** The child inherits none of the job's descriptors, and setsid keeps the job's signals from it. */
    private void startPublisher(Claim claim, URI address) {
        List<String> command = new ArrayList<>();
        Programs.find("setsid", Map.of()).ifPresent(setsid -> command.add(setsid.toString()));
        command.addAll(
                List.of(System.getProperty("gpuplace.home") + "/bin/gpuplace", "publish", "--coordinator=" + address));
        settings.path(Setting.CA_FILE).ifPresent(file -> command.add("--ca-file=" + file));
        try {
            Process publisher = new ProcessBuilder(command)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            try (OutputStream input = publisher.getOutputStream()) {
                input.write(ClaimFormat.write(claim).getBytes(StandardCharsets.UTF_8));
            }
        } catch (IOException failure) {
            warnings.accept("the map was not published: " + Refusal.reason(failure) + ".");
        }
    }
}
