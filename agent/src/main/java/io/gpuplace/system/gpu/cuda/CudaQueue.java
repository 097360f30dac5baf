package io.gpuplace.system.gpu.cuda;

import static jcuda.driver.JCudaDriver.cuEventCreate;
import static jcuda.driver.JCudaDriver.cuEventDestroy;
import static jcuda.driver.JCudaDriver.cuEventElapsedTime;
import static jcuda.driver.JCudaDriver.cuEventRecord;
import static jcuda.driver.JCudaDriver.cuEventSynchronize;
import static jcuda.driver.JCudaDriver.cuLaunchKernel;
import static jcuda.driver.JCudaDriver.cuMemcpyAsync;
import static jcuda.driver.JCudaDriver.cuMemsetD8Async;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;

import io.gpuplace.system.gpu.KernelLaunch;
import io.gpuplace.system.gpu.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.CUfunction;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;

/** A stream that waits for no other. */
final class CudaQueue implements WorkQueue {
    /** Below what events can tell apart, so that no rate is infinite. */
    private static final double MIN_SECONDS = 1e-7;

    private final PtxModules kernels;
    private final String action;
    private final Stream stream = new Stream();
    private final List<CUevent> events = new ArrayList<>();
    private final Event start;
    private final Event end;

    CudaQueue(PtxModules kernels, String label) {
        this.kernels = kernels;
        action = "work on " + label;
        check(() -> cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
        start = new Event(CUevent_flags.CU_EVENT_DEFAULT);
        end = new Event(CUevent_flags.CU_EVENT_DEFAULT);
    }

    private void check(IntSupplier call) {
        Cuda.check(action, call);
    }

    @Override
    public void copy(MemorySegment to, MemorySegment from) {
        long bytes = from.byteSize();
        if (bytes > 0) {
            check(() -> cuMemcpyAsync(DevicePointer.of(to.asSlice(0, bytes)), DevicePointer.of(from), bytes, stream));
        }
    }

    @Override
    public void fill(MemorySegment deviceMemory, byte value) {
        if (deviceMemory.byteSize() > 0) {
            check(() -> cuMemsetD8Async(DevicePointer.of(deviceMemory), value, deviceMemory.byteSize(), stream));
        }
    }

    @Override
    public void launch(KernelLaunch launch) {
        if (launch.blocks() == 0) {
            return;
        }
        CUfunction function = kernels.of(launch);
        Pointer arguments = Pointer.to(Arrays.stream(launch.words())
                .mapToObj(word -> Pointer.to(new long[] {word}))
                .toArray(Pointer[]::new));
        check(() ->
                cuLaunchKernel(function, launch.blocks(), 1, 1, KernelLaunch.BLOCK, 1, 1, 0, stream, arguments, null));
    }

    @Override
    public void finish() {
        check(() -> cuStreamSynchronize(stream));
    }

    @Override
    public double time(Runnable adding) {
        start.set();
        adding.run();
        end.set();
        end.await();
        float[] milliseconds = new float[1];
        check(() -> cuEventElapsedTime(milliseconds, start.event, end.event));
        return Math.max(MIN_SECONDS, milliseconds[0] / 1e3);
    }

    @Override
    public Marker newMarker() {
        return new Event(CUevent_flags.CU_EVENT_DISABLE_TIMING);
    }

    @Override
    public long stream() {
        return stream.handle();
    }

    void destroy() {
        events.forEach(event -> check(() -> cuEventDestroy(event)));
        check(() -> cuStreamDestroy(stream));
    }

    /** JCuda shows a handle only to subclasses. */
    private static final class Stream extends CUstream {
        long handle() {
            return getNativePointer();
        }
    }

    private final class Event implements Marker {
        private final CUevent event = new CUevent();

        Event(int flags) {
            check(() -> cuEventCreate(event, flags));
            events.add(event);
        }

        @Override
        public void set() {
            check(() -> cuEventRecord(event, stream));
        }

        @Override
        public void await() {
            check(() -> cuEventSynchronize(event));
        }
    }
}
