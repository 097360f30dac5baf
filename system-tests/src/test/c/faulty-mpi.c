/*
 * Stands in front of libmpi in one rank, and inverts one bit of each large message that the rank receives.
 */
#include <mpi.h>

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm ranks, MPI_Status *status) {
    int result = PMPI_Recv(buffer, count, type, from, tag, ranks, status);
    if (count > 1003) ((char *) buffer)[1003] ^= 0x20;
    return result;
}
