package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/**
 * What the fleet's GPUs of one model reached in their last {@code gpuplace check memory}.
 *
 * @param gpus how many have a result
 * @param onDeviceGBps the median rate of copies within a GPU; null if none has a result
 */
public record ModelSpeed(String model, int gpus, @Nullable Double onDeviceGBps) {}
