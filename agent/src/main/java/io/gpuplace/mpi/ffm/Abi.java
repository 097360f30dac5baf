package io.gpuplace.mpi.ffm;

import io.gpuplace.base.Refusal;
import io.gpuplace.ffi.NativeLibrary;

/** The handles that mpi.h defines. Open MPI's are the addresses of its symbols, and MPICH's are fixed integers. */
record Abi(long world, long bytes) {
    static Abi of(NativeLibrary library, String version) {
        if (library.address("ompi_mpi_comm_world") != 0) {
            return new Abi(library.address("ompi_mpi_comm_world"), library.address("ompi_mpi_byte"));
        }
        if (version.contains("MPICH") || version.contains("Intel(R) MPI")) {
            return new Abi(0x44000000, 0x4c00010d);
        }
        throw Refusal.missing(library.name() + " (" + version
                + ") is of neither Open MPI's nor MPICH's family. Name one that is in GPUPLACE_MPI_LIBRARY.");
    }
}
