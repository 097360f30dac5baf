# shellcheck shell=bash
# NCCL between ranks that share one GPU. Sourced after setup.sh.

# use_nccl: sets $nccl to the folder of NCCL's lib and include, which is NCCL_HOME or else pip's, and has it loaded.
use_nccl() {
  nccl=${NCCL_HOME:-$(python3 -c 'import nvidia.nccl; print(nvidia.nccl.__path__[0])')} || die "set NCCL_HOME, or install PyTorch."
  export LD_LIBRARY_PATH=$nccl/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
}

# as_hosts RANKS COMMAND...: NCCL refuses two ranks of one host on one GPU, so each poses as a host, and they use sockets.
as_hosts() {
  # shellcheck disable=SC2016 # Each rank's shell expands it.
  mpirun -np "$1" --bind-to none sh -c 'export NCCL_HOSTID=n$OMPI_COMM_WORLD_RANK; exec "$@"' sh "${@:2}"
}
