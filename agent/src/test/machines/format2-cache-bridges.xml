<?xml version="1.0" encoding="UTF-8"?>
<!-- Host bridges hang on L3 groups. Each GPU's NIC is on its NUMA node, but under the other group. -->
<topology version="2.0">
  <object type="Machine" cpuset="0x0000001f">
    <object type="Package" cpuset="0x0000001f">
      <object type="Group" cpuset="0x00000001">
        <object type="NUMANode" os_index="2" cpuset="0x00000001"/>
        <object type="L3Cache" cpuset="0x00000001"><object type="Core" cpuset="0x00000001"/></object>
      </object>
      <object type="Group" cpuset="0x00000006">
        <object type="NUMANode" os_index="0" cpuset="0x00000006"/>
        <object type="L3Cache" cpuset="0x00000002">
          <object type="Core" cpuset="0x00000002"/>
          <object type="Bridge">
            <object type="PCIDev" pci_busid="0000:b0:00.0" pci_type="0207 [15b3:1021]"><object type="OSDev" name="mlx5_1" osdev_type="3"/></object>
          </object>
        </object>
        <object type="L3Cache" cpuset="0x00000004">
          <object type="Core" cpuset="0x00000004"/>
          <object type="Bridge"><object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0380 [1002:7408]"/></object>
        </object>
      </object>
      <object type="Group" cpuset="0x00000018">
        <object type="NUMANode" os_index="1" cpuset="0x00000018"/>
        <object type="L3Cache" cpuset="0x00000008">
          <object type="Core" cpuset="0x00000008"/>
          <object type="Bridge">
            <object type="PCIDev" pci_busid="0000:a0:00.0" pci_type="0207 [15b3:1021]"><object type="OSDev" name="mlx5_0" osdev_type="3"/></object>
          </object>
        </object>
        <object type="L3Cache" cpuset="0x00000010">
          <object type="Core" cpuset="0x00000010"/>
          <object type="Bridge"><object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0380 [1002:7408]"/></object>
        </object>
      </object>
    </object>
  </object>
</topology>
