"""Holds one GiB more than its Open MPI rank on the first GPU, until it is stopped."""

import os
import signal

import torch

rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
held = torch.ones((rank + 1) << 30, dtype=torch.uint8, device="cuda")
torch.cuda.synchronize()
os.write(1, f"rank {rank} {os.getpid()}\n".encode())
signal.pause()
