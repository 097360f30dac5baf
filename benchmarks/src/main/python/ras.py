"""ras.py PID...: the first rank of a hung job. It answers as NCCL 2.29's RAS service does: its last rank is behind."""

import json
import os
import socket
import sys

pids = [os.getpid(), *map(int, sys.argv[1:])]
status = {"init_state": 0, "async_error": 0, "finalize_called": False, "destroy_flag": False, "abort_flag": False}
ranks = [
    {
        "rank": rank,
        "host": "127.0.0.1",
        "pid": pid,
        "cuda_dev": rank,
        "nvml_dev": rank,
        "status": status,
        "collective_counts": {"Broadcast": 0, "Reduce": 0, "AllGather": 0, "ReduceScatter": 0, "AllReduce": 21 - (pid == pids[-1])},
    }
    for rank, pid in enumerate(pids)
]
communicator = {"size": len(pids), "ranks": ranks, "missing_ranks": []}
answer = json.dumps({"nccl_version": "2.29.7", "communicators": [communicator] * 4}, indent=2)

server = socket.create_server(("127.0.0.1", int(os.environ["NCCL_RAS_ADDR"].split(":")[1])))
while True:
    with server.accept()[0] as client, client.makefile() as commands:
        for command in commands:
            if command == "STATUS\n":
                client.sendall(answer.encode())
                break
            client.sendall(b"ERROR: Invalid event group 'none'\n" if command.startswith("MONITOR") else b"OK\n")
