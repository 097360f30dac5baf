apiVersion: v1
items:
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf1
      fabric.topograph.run/tier-1: rowA
      nvidia.com/gpu.clique: c0ffee.1
    name: n1
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf2
      fabric.topograph.run/tier-1: rowB
      nvidia.com/gpu.clique: c0ffee.2
    name: n2
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf3
      fabric.topograph.run/tier-1: rowA
      nvidia.com/gpu.clique: c0ffee.3
    name: n3
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf4
      fabric.topograph.run/tier-1: rowB
      nvidia.com/gpu.clique: c0ffee.4
    name: n4
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf1
      fabric.topograph.run/tier-1: rowA
      nvidia.com/gpu.clique: c0ffee.1
    name: n5
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf2
      fabric.topograph.run/tier-1: rowB
      nvidia.com/gpu.clique: c0ffee.2
    name: n6
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf3
      fabric.topograph.run/tier-1: rowA
      nvidia.com/gpu.clique: c0ffee.3
    name: n7
- metadata:
    labels:
      fabric.topograph.run/tier-0: leaf4
      fabric.topograph.run/tier-1: rowB
      nvidia.com/gpu.clique: c0ffee.4
    name: n8
kind: List
