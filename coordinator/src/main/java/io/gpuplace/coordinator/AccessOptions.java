package io.gpuplace.coordinator;

import io.gpuplace.coordinator.security.AccessSettings;
import io.gpuplace.coordinator.security.MungeSettings;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say who may read and write. */
final class AccessOptions {
    @Option(
            names = "--insecure",
            description = "Serve other machines without a secret: anyone may then write and cordon.")
    private boolean insecure;

    @Option(names = "--munge", description = "Give any user whom MUNGE vouches for a token that reads.")
    private boolean munge;

    @Option(names = "--munge-socket", paramLabel = "FILE", description = "munged's socket, if it is not the usual one.")
    private @Nullable Path mungeSocket;

    @Option(names = "--login-ttl", paramLabel = "D", description = "How long such a token lasts (1h).")
    private @Nullable String loginTtl;

    @Option(names = "--private-jobs", description = "A token that names a user reads only that user's jobs.")
    private boolean privateJobs;

    AccessSettings settings(Map<String, String> environment) {
        AccessSettings access = AccessSettings.of(environment, insecure);
        if (munge) {
            access = access.withMunge(new MungeSettings(
                    mungeSocket, DurationOption.parse("--login-ttl", loginTtl == null ? "1h" : loginTtl)));
        } else if (mungeSocket != null || loginTtl != null) {
            throw new IllegalArgumentException("--munge-socket and --login-ttl go with --munge");
        }
        return privateJobs ? access.withPrivateJobs() : access;
    }
}
