package io.gpuplace.placement;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Placement;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Sends placements to the coordinator. A job never fails for it: losing the coordinator costs one warning. */
public final class PlacementPublisher {
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final Settings settings;
    private final @Nullable URI address;
    private final Consumer<String> warnings;
    private volatile boolean unreachable;

    /** If the settings name no coordinator, it sends nothing. */
    public PlacementPublisher(Settings settings, Consumer<String> warnings) {
        this.settings = settings;
        this.warnings = warnings;
        address = destination(settings).orElse(null);
    }

    /** Where launches publish: nowhere, if the site leaves that to its agents. */
    public static Optional<URI> destination(Settings settings) {
        boolean publishes = settings.text(Setting.PUBLISH).isEmpty() || settings.flag(Setting.PUBLISH);
        return publishes ? address(settings) : Optional.empty();
    }

    /** @throws Refusal if what is named is no web address */
    public static Optional<URI> address(Settings settings) {
        String text = settings.text(Setting.COORDINATOR).orElse(null);
        if (text == null) {
            return Optional.empty();
        }
        try {
            URI address = new URI(text.strip());
            if (List.of("http", "https").contains(String.valueOf(address.getScheme())) && address.getHost() != null) {
                return Optional.of(address);
            }
        } catch (URISyntaxException _) {
            // Refused below, like any other text that is no address.
        }
        throw settings.invalid(Setting.COORDINATOR, "a URL such as http://head:8750");
    }

    /**
     * A client with the token and the certificates that the settings name.
     *
     * @throws Refusal if the address is unfit
     */
    public static CoordinatorClient client(Settings settings, URI address, Duration timeout, int attempts) {
        return client(
                settings,
                address,
                timeout,
                attempts,
                () -> settings.secret(Setting.TOKEN, Setting.TOKEN_FILE).orElse(null));
    }

    /** The same with another token. */
    public static CoordinatorClient client(
            Settings settings, URI address, Duration timeout, int attempts, Supplier<@Nullable String> token) {
        try {
            return CoordinatorClient.builder(address)
                    .token(token)
                    .caFile(settings.path(Setting.CA_FILE).orElse(null))
                    .timeout(timeout)
                    .attempts(attempts)
                    .build();
        } catch (IllegalArgumentException unfit) {
            throw Refusal.badInput(String.valueOf(unfit.getMessage()));
        }
    }

    /** The job as it is when it ends now. */
    public static Placement ended(Placement placement) {
        return placement.toBuilder()
                .state(Placement.FINISHED)
                .endedAt(Instant.now().truncatedTo(ChronoUnit.MILLIS))
                .endEstimated(false)
                .build();
    }

    /** False if no coordinator is named, or the last sending failed. */
    public boolean canSend() {
        return address != null && !unreachable;
    }

    public void sendEnd(Placement placement) {
        send(ended(placement));
    }

    public void send(Placement placement) {
        if (address == null) {
            return;
        }
        // A large job takes the coordinator longer to store.
        Duration timeout = TIMEOUT.plusMillis(placement.ranks().size() / 5);
        try (CoordinatorClient client = client(settings, address, timeout, 1)) {
            client.putJob(placement);
            if (unreachable) {
                warnings.accept("the coordinator answers again.");
            }
            unreachable = false;
        } catch (CoordinatorException | Refusal | IllegalArgumentException | UncheckedIOException failure) {
            if (!unreachable) {
                warnings.accept("the map was not published: " + failure.getMessage());
            }
            unreachable = true;
        }
    }
}
