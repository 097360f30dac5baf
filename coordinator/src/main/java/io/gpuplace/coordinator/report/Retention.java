package io.gpuplace.coordinator.report;

import java.time.Duration;

/** How long ended jobs are kept, and so how far back a sum can be whole. */
public record Retention(Duration duration) {}
