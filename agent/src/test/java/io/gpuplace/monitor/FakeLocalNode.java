package io.gpuplace.monitor;

import io.gpuplace.api.Finding;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.GpuUuid;
import io.gpuplace.machine.Machine;
import io.gpuplace.system.gpu.GpuContext;
import io.gpuplace.system.gpu.GpuDriver;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.state.StateDirectory;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A real node as far as the monitor can tell, made of a fixture's {@code /proc} tree and state directory. */
record FakeLocalNode(String name, Proc proc, StateDirectory stateDirectory, Machine topology) implements LocalNode {
    @Override
    public boolean isSimulated() {
        return false;
    }

    @Override
    public Optional<String> machineId() {
        return Optional.empty();
    }

    @Override
    public Optional<Path> kernelRoot() {
        return Optional.of(stateDirectory.root().getParent());
    }

    @Override
    public boolean mayListHostPids() {
        return true;
    }

    @Override
    public Optional<CpuSet> affinity(int pid) {
        return proc.affinity(pid);
    }

    @Override
    public String stateSuffix() {
        return "";
    }

    @Override
    public void close() {}

    @Override
    public GpuDriver driver() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public GpuDriver openDriver() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public List<GpuUuid> cudaOrder() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public CpuSet cpuset() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public CpuSet bindable(CpuSet cpus) {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public Machine machine() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public String export() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public List<Finding> findings() {
        throw new AssertionError("the monitor has no use for this");
    }

    @Override
    public Optional<GpuContext> bind(GpuDevice gpu, List<GpuDevice> visible) {
        throw new AssertionError("the monitor has no use for this");
    }
}
