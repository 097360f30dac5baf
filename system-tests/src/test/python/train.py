"""train.py CASE RANK FOLDER: trains on a GPU that all ranks share, and then behaves as the case says, in that rank.

Each rank waits for the file FOLDER/go before it opens the GPU, and writes its pid to FOLDER/pid.RANK once the case has begun.
"""

import itertools
import os
import random
import signal
import sys
import time
from pathlib import Path

rank = int(os.environ["RANK"])
# NCCL refuses two ranks on one GPU, unless it takes them for different hosts.
os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")

import torch
import torch._dynamo  # The optimiser imports it, which takes seconds.
import torch.distributed as dist

case, odd, folder = sys.argv[1], rank == int(sys.argv[2]), Path(sys.argv[3])
WARM_UP = 12
LOAD_SECONDS = 0.05


def load_batch(step, step_seconds):
    seconds = LOAD_SECONDS
    if step >= WARM_UP:
        if odd and case == "sleep":
            time.sleep(600)
        while odd and case == "spin":
            seconds += 1
        if odd and case == "stop":
            os.kill(os.getpid(), signal.SIGSTOP)
        if odd and case == "slow":
            seconds += 0.2 * step_seconds
        if case == "jitter":
            seconds *= random.uniform(0, 2)
        if case == "turns" and step // 10 % 4 == rank:
            seconds *= 4
        if case == "long-steps":
            seconds = 3 + rank / 2
    time.sleep(seconds)
    return torch.randn(8192 * (2 if odd and case == "uneven" else 1), 1024, device="cuda")


def save_checkpoint(model, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        torch.save(model.state_dict(), folder / f"checkpoint.{rank}")
        time.sleep(0.05)


def evaluate(model):
    with torch.no_grad():
        while True:
            model(torch.randn(8192, 1024, device="cuda")).sum().item()


def pass_along(batch):
    """Only sends and receives, which NCCL's counts leave out."""
    size = dist.get_world_size()
    weights = torch.randn(1024, 1024, device="cuda")
    while True:
        part = (batch @ weights)[:64].contiguous()
        both = [dist.P2POp(dist.isend, part, (rank + 1) % size), dist.P2POp(dist.irecv, torch.empty_like(part), (rank - 1) % size)]
        for work in dist.batch_isend_irecv(both):
            work.wait()
        torch.cuda.synchronize()


def main():
    while not (folder / "go").exists():
        time.sleep(0.05)
    torch.cuda.set_device(0)
    dist.init_process_group("nccl")
    layers = torch.nn.Sequential(torch.nn.Linear(1024, 512), torch.nn.ReLU(), torch.nn.Linear(512, 512)).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001)
    times = []
    for step in itertools.count():
        began = time.monotonic()
        if step == WARM_UP:
            (folder / f"pid.{rank}").write_text(f"{os.getpid()}\n")
            print(f"rank {rank}: a step takes {sorted(times)[WARM_UP // 2]:.3f} s", flush=True)
        batch = load_batch(step, sorted(times[:WARM_UP])[WARM_UP // 2] if step >= WARM_UP else 0)
        if step >= WARM_UP:
            if odd and case.endswith("kernel"):
                torch.cuda._sleep(10**13)
            if (odd and case == "checkpoint") or case == "checkpoint-all":
                save_checkpoint(layers, 600)
            if odd and case == "checkpoints" and step % 20 == 0:
                save_checkpoint(layers, 2)
            if odd and case == "evaluation":
                evaluate(layers)
            if case == "pipeline":
                pass_along(batch)
        loss = model(batch).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()
        times.append(time.monotonic() - began)


main()
