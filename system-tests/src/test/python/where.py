"""Prints the UUID of the GPU that PyTorch computed on and the CPUs that it has; fails unless gpuplace said the same."""

import os
import re
import sys

import torch

device = int(os.environ["GPUPLACE_DEVICE"])
total = torch.ones(42, device=f"cuda:{device}").sum().item()
uuid = f"GPU-{torch.cuda.get_device_properties(device).uuid}"
with open("/proc/self/status", encoding="ascii") as status:
    cpus = re.search(r"Cpus_allowed_list:\s*(\S+)", status.read())[1]
sys.stdout.write(f"torch rank {os.environ['RANK']}: {uuid} cpus {cpus}\n")
sys.exit(total != 42 or uuid != os.environ["GPUPLACE_GPUS"] or cpus != os.environ["GPUPLACE_CPUS"])
