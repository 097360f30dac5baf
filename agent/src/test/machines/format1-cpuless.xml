<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc.dtd">
<!-- No vendor entries. GPU 1 hangs on a NUMA node without CPUs, and GPU 2 on none. CPU 3 is disallowed. -->
<topology>
  <object type="Machine" cpuset="0x0000003f" allowed_cpuset="0x00000037">
    <object type="NUMANode" os_index="0" cpuset="0x00000007">
      <object type="Socket" cpuset="0x00000007">
        <object type="Cache" depth="3" cpuset="0x00000007">
          <object type="Core" cpuset="0x00000001"><object type="PU" cpuset="0x00000001"/></object>
          <object type="Core" cpuset="0x00000002"><object type="PU" cpuset="0x00000002"/></object>
          <object type="Core" cpuset="0x00000004"><object type="PU" cpuset="0x00000004"/></object>
        </object>
      </object>
      <object type="Bridge">
        <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [0000:0000] 41"/>
        <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0300 [1002:515e] [0000:0000] 02"/>
        <object type="PCIDev" pci_busid="0000:04:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1"/>
        <object type="PCIDev" pci_busid="0000:04:00.1" pci_type="0403 [10de:10f0] [0000:0000] a1"/>
        <object type="PCIDev" pci_busid="0000:05:00.0" pci_type="0200 [15b3:101d] [0000:0000] 00">
          <object type="OSDev" name="eth2" osdev_type="2"/>
          <object type="OSDev" name="mlx5_0" osdev_type="3"/>
        </object>
      </object>
    </object>
    <object type="Socket" cpuset="0x00000038">
      <object type="NUMANode" os_index="8" cpuset="0x00000038">
        <object type="Core" cpuset="0x00000008"/>
        <object type="Core" cpuset="0x00000010"/>
        <object type="Core" cpuset="0x00000020"/>
      </object>
      <object type="NUMANode" os_index="255" cpuset="0x0">
        <object type="Bridge">
          <object type="PCIDev" pci_busid="0035:03:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1"/>
        </object>
      </object>
    </object>
    <object type="Bridge">
      <object type="PCIDev" pci_busid="0040:01:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1"/>
    </object>
  </object>
</topology>
