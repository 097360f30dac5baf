apiVersion: v2
name: gpuplace
description: Shows which rank of which job is on which GPU, and how healthy those GPUs are.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [gpu, mpi, placement, monitoring]
