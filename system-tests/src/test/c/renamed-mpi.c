/*
 * Stands in front of MPICH, and names itself as MVAPICH does.
 */
#include <mpi.h>
#include <stdio.h>

int MPI_Get_library_version(char *version, int *length) {
    *length = sprintf(version, "MVAPICH2 Version      :\t2.3.7\n");
    return MPI_SUCCESS;
}
