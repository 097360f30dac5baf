package io.gpuplace.monitor;

import io.gpuplace.plan.NicFilter;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The resident agent's settings.
 *
 * @param idleAfter how long a held GPU may be idle before that is a finding
 * @param jobMappings the folder for dcgm-exporter's files; null to write none
 * @param podLogs the kubelet's folder of logs, whose entries give the pods' names
 * @param onHealthChange the program to run when the reasons to keep jobs off the node change; null for none
 */
public record AgentOptions(
        Duration interval,
        Duration idleAfter,
        @Nullable Path jobMappings,
        Path podLogs,
        NicFilter nics,
        @Nullable Path onHealthChange) {}
