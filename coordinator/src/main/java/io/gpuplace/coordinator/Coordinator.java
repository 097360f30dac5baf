package io.gpuplace.coordinator;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.coordinator.kubernetes.NodeMarker;
import io.gpuplace.coordinator.kubernetes.NodeMarking;
import io.gpuplace.coordinator.report.Retention;
import io.gpuplace.coordinator.security.AccessSettings;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.DatabaseException;
import java.net.URI;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.scheduling.annotation.EnableScheduling;

/** A running coordinator. It owns its database. */
final class Coordinator implements AutoCloseable {
    private final ConfigurableApplicationContext context;
    private final URI address;

    @SpringBootApplication(proxyBeanMethods = false, exclude = ErrorMvcAutoConfiguration.class)
    @EnableScheduling
    static class Application {
        private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);

        /** A database's outage is logged once, where it is noticed, and not by each scheduled task that meets it. */
        @Bean
        ThreadPoolTaskSchedulerCustomizer quietDuringOutages() {
            return scheduler -> scheduler.setErrorHandler(failure -> {
                if (!(failure instanceof DatabaseException || failure instanceof DataAccessException)) {
                    LOG.error("Background work failed, and will be tried again", failure);
                }
            });
        }
    }

    static {
        // The log is set up by logback.xml alone, and so is the same before Spring starts as after.
        System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
    }

    Coordinator(ServerSettings settings, Database database) {
        this(settings, database, null);
    }

    /** @param marking null to tell Kubernetes nothing */
    Coordinator(ServerSettings settings, Database database, @Nullable NodeMarking marking) {
        var application = new SpringApplication(Application.class);
        // Only our own file: one that happens to lie in the working folder must not count.
        application.setDefaultProperties(Map.of("spring.config.location", "classpath:/coordinator.properties"));
        application.addInitializers((GenericApplicationContext starting) -> {
            starting.getEnvironment()
                    .getPropertySources()
                    .addFirst(new MapPropertySource("command line", properties(settings)));
            starting.registerBean(Database.class, () -> database);
            starting.registerBean(JdbcClient.class, database::jdbc);
            starting.registerBean(ServerSettings.class, () -> settings);
            starting.registerBean(AccessSettings.class, settings::access);
            starting.registerBean(Retention.class, () -> new Retention(settings.retention()));
            starting.registerBean(InstantSource.class, settings::clock);
            starting.registerBean(Ticker.class, settings::ticker);
            if (marking != null) {
                starting.registerBean(NodeMarking.class, () -> marking);
                starting.registerBean(NodeMarker.class);
            }
        });
        context = application.run();
        int port = Objects.requireNonNull(((WebServerApplicationContext) context).getWebServer())
                .getPort();
        String host = settings.bind().getHostAddress();
        address = URI.create((settings.tls() == null ? "http://" : "https://")
                + (host.contains(":") ? "[" + host + "]" : host) + ":" + port);
    }

    URI address() {
        return address;
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    @Override
    public void close() {
        context.close();
    }

    private static Map<String, Object> properties(ServerSettings settings) {
        Map<String, Object> properties = new HashMap<>();
        properties.put("server.address", settings.bind().getHostAddress());
        properties.put("server.port", settings.port());
        ServerSettings.Tls tls = settings.tls();
        if (tls != null) {
            properties.put("server.ssl.bundle", "server");
            properties.put(
                    "spring.ssl.bundle.pem.server.keystore.certificate",
                    "file:" + tls.certificate().toAbsolutePath());
            properties.put(
                    "spring.ssl.bundle.pem.server.keystore.private-key",
                    "file:" + tls.key().toAbsolutePath());
            properties.put("spring.ssl.bundle.pem.server.reload-on-update", true);
        }
        return properties;
    }
}
