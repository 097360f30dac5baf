<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3" gp_index="1">
    <info name="Description" value="An imaginary node that fits any real one: two sockets, each with one CPU and two GPUs"/>
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="3"/>
      <object type="Core" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="4">
        <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
      </object>
      <object type="Bridge" gp_index="6" bridge_type="0-1" depth="0" bridge_pci="0000:[11-11]">
        <object type="PCIDev" gp_index="7" pci_busid="0000:11:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
      <object type="Bridge" gp_index="8" bridge_type="0-1" depth="0" bridge_pci="0000:[31-31]">
        <object type="PCIDev" gp_index="9" pci_busid="0000:31:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="10">
      <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="11"/>
      <object type="Core" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="12">
        <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" gp_index="13"/>
      </object>
      <object type="Bridge" gp_index="14" bridge_type="0-1" depth="0" bridge_pci="0000:[91-91]">
        <object type="PCIDev" gp_index="15" pci_busid="0000:91:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
      <object type="Bridge" gp_index="16" bridge_type="0-1" depth="0" bridge_pci="0000:[b1-b1]">
        <object type="PCIDev" gp_index="17" pci_busid="0000:b1:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
  </object>
</topology>
