package io.gpuplace.mpi.ffm;

import io.gpuplace.ffi.NativeLibrary;
import io.gpuplace.mpi.CudaAwareness;
import io.gpuplace.mpi.Transfers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Transfers within an MPI_Comm. */
final class NativeTransfers implements Transfers {
    private static final int TAG = 0;

    private final NativeMpi mpi;
    private final long communicator;
    private final long bytes;
    private final Handles handles;

    /** More of what mpi.h defines: see {@link Abi}. */
    private record Handles(long floats, long doubles, long sum, long ignoredStatus) {
        static Handles of(NativeLibrary library) {
            long sum = library.address("ompi_mpi_op_sum");
            return sum == 0
                    ? new Handles(0x4c00040a, 0x4c00080b, 0x58000003, 1)
                    : new Handles(library.address("ompi_mpi_float"), library.address("ompi_mpi_double"), sum, 0);
        }
    }

    NativeTransfers(NativeMpi mpi, long communicator) {
        this.mpi = mpi;
        this.communicator = communicator;
        bytes = mpi.abi().bytes();
        handles = Handles.of(mpi.library());
    }

    private static int length(MemorySegment message) {
        return Math.toIntExact(message.byteSize());
    }

    @Override
    public boolean takesDeviceMemory() {
        return CudaAwareness.of(mpi.library());
    }

    @Override
    public Sending startSend(MemorySegment message, int to) {
        long request = mpi.result("MPI_Isend", message.address(), length(message), bytes, to, TAG, communicator);
        return () -> {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment handle = arena.allocateFrom(ValueLayout.JAVA_LONG, request);
                mpi.call("MPI_Wait", handle.address(), handles.ignoredStatus());
            }
        };
    }

    @Override
    public void receive(MemorySegment message, int from) {
        mpi.call(
                "MPI_Recv",
                message.address(),
                length(message),
                bytes,
                from,
                TAG,
                communicator,
                handles.ignoredStatus());
    }

    @Override
    public void sendReceive(MemorySegment outgoing, int to, MemorySegment incoming, int from) {
        mpi.call(
                "MPI_Sendrecv",
                outgoing.address(),
                length(outgoing),
                bytes,
                to,
                TAG,
                incoming.address(),
                length(incoming),
                bytes,
                from,
                TAG,
                communicator,
                handles.ignoredStatus());
    }

    @Override
    public void broadcast(MemorySegment message, int root) {
        mpi.call("MPI_Bcast", message.address(), length(message), bytes, root, communicator);
    }

    @Override
    public void sum(MemorySegment terms, MemorySegment sums, Element element) {
        long type = element == Element.FLOAT ? handles.floats() : handles.doubles();
        mpi.call(
                "MPI_Allreduce",
                terms.address(),
                sums.address(),
                element.countIn(terms),
                type,
                handles.sum(),
                communicator);
    }
}
