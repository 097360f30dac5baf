package io.gpuplace.wiring;

import io.gpuplace.api.Finding;
import io.gpuplace.gpu.GpuBinder;
import io.gpuplace.gpu.GpuDriver;
import io.gpuplace.gpu.simulated.Ledger;
import io.gpuplace.gpu.simulated.SimulatedGpus;
import io.gpuplace.grant.GpuGrant;
import io.gpuplace.grant.Visibility;
import io.gpuplace.linux.Proc;
import io.gpuplace.node.Node;
import io.gpuplace.settings.Settings;
import io.gpuplace.state.Claims;
import io.gpuplace.topology.CpuSet;
import io.gpuplace.topology.Gpu;
import io.gpuplace.topology.Machine;
import io.gpuplace.topology.hwloc.HwlocFile;
import java.nio.file.Path;
import java.util.List;

/** The machine of an hwloc file, on which this process pretends to run. */
final class SimulatedNode implements Node {
    private final Settings settings;
    private final String name;
    private final Claims claims;
    private final HwlocFile file;
    private final Machine machine;
    private final SimulatedGpus gpus;

    SimulatedNode(Settings settings, String name, Claims claims, Path path) {
        this.settings = settings;
        this.name = name;
        this.claims = claims;
        file = HwlocFile.read(path);
        Machine whole = file.machine(name);
        machine = whole.withGpus(Nodes.ofOneVendor(settings, path.toString(), whole.gpus()), whole.links());
        gpus = new SimulatedGpus(
                machine,
                path.toString(),
                new Ledger(
                        claims.directory().ownPath("simulated"),
                        () -> claims.directory().ownFolder("simulated"),
                        Proc.LIVE));
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public boolean isSimulated() {
        return true;
    }

    @Override
    public Proc proc() {
        return Proc.LIVE;
    }

    @Override
    public GpuDriver driver() {
        return gpus;
    }

    @Override
    public List<Gpu> gpus() {
        return machine.gpus();
    }

    @Override
    public GpuGrant visible() {
        return Visibility.of(settings.environment(), gpus(), List::of);
    }

    @Override
    public CpuSet cpuset() {
        return machine.processors().allowed();
    }

    @Override
    public Machine machine() {
        return machine;
    }

    @Override
    public String export() {
        return file.saveWith(machine);
    }

    @Override
    public List<Finding> findings() {
        return List.of();
    }

    @Override
    public GpuBinder binder() {
        return gpus;
    }

    @Override
    public Claims claims() {
        return claims;
    }

    @Override
    public void close() {}
}
