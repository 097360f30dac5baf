import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;

import io.gpuplace.Assignment;
import io.gpuplace.GpuPlace;
import io.gpuplace.GpuPlaceException;
import io.gpuplace.api.Rank;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.JCudaDriver;

/** Each rank takes its own GPU, allocates 256 MiB on it through JCuda, and says where it is. */
public final class FillGpu {
    private static final long BYTES = 256L << 20;

    private FillGpu() {}

    public static void main(String[] arguments) {
        try (Assignment gpu = GpuPlace.assign()) {
            if (gpu.device().isEmpty()) {
                report(gpu.rank());
                return;
            }
            JCudaDriver.setExceptionsEnabled(true);
            CUdeviceptr pointer = new CUdeviceptr();
            cuMemAlloc(pointer, BYTES);
            report(gpu.rank());
            cuMemFree(pointer);
        } catch (GpuPlaceException refusal) {
            System.err.println(refusal.getMessage());
            System.exit(refusal.exitStatus());
        }
    }

    private static void report(Rank rank) {
        Long used = rank.memory() == null ? null : rank.memory().usedBytes();
        System.out.println(
                "rank " + rank.rank() + " is on " + rank.gpus().getFirst().uuid() + " with CPUs " + rank.cpus() + "; "
                        + (used == null ? "?" : used >> 20) + " MiB are in use");
    }
}
