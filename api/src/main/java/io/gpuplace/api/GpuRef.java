package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/** Names a GPU or a MIG slice. Only the UUID identifies it: the index is its place in its node's PCI order. */
public record GpuRef(
        String uuid,
        @Nullable Integer index,
        @Nullable String pci,
        @Nullable String model) {
    public static GpuRef of(String uuid) {
        return new GpuRef(uuid, null, null, null);
    }
}
