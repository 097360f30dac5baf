---
- topology: everything
  tree:
    switches:
      - switch: leaf1
        nodes: n[1-8]
- topology: plain
  flat: true
- topology: racks
  cluster_default: true
  tree:
    switches:
      - switch: core
        children: rowA,rowB
      - switch: rowA
        children: leaf[1,3]
      - {switch: rowB, children: [leaf2, leaf4]}
      - switch: leaf1
        nodes: n[1,5]  # the first rack
      - switch: leaf2
        nodes: "n[2,6]"
      - switch: leaf3
        nodes:
          - n3
          - n7
      - switch: leaf4
        nodes: n[4,8]
- topology: nvlink
  block:
    block_sizes:
      - 2
    blocks:
      - block: b1
        nodes: n[1,5]
