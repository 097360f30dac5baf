<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<!-- No cores. Three GPUs on an NVSwitch, the second with half of its links. EFA, two cards of it for the last GPU. -->
<topology version="3.0">
  <object type="Machine" cpuset="0x0000000f" allowed_cpuset="0x0000000f" gp_index="1">
    <object type="Package" cpuset="0x00000003" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x00000003" gp_index="3"/>
      <object type="Bridge" gp_index="4">
        <object type="PCIDev" gp_index="5" pci_busid="0000:11:00.0" pci_type="0302 [10de:2330] [0000:0000] a1 00">
          <object type="OSDev" gp_index="30" name="nvml0" osdev_type="12"><info name="CUDAGlobalMemorySize" value="1024KiB"/></object>
        </object>
        <object type="PCIDev" gp_index="6" pci_busid="0000:12:00.0" pci_type="0302 [10de:2330] [0000:0000] a1 00">
          <object type="OSDev" gp_index="31" name="nvml1" osdev_type="12"/>
        </object>
        <object type="PCIDev" gp_index="7" pci_busid="0000:13:00.0" pci_type="0200 [1d0f:efa1] [0000:0000] 00 00">
          <object type="OSDev" gp_index="8" name="rdmap19s0" osdev_type="48"/>
        </object>
        <object type="PCIDev" gp_index="9" pci_busid="0000:14:00.0" pci_type="0200 [1d0f:ec20] [0000:0000] 00 00">
          <object type="OSDev" gp_index="10" name="eth0" osdev_type="16"/>
        </object>
      </object>
    </object>
    <object type="Package" cpuset="0x0000000c" gp_index="11">
      <object type="NUMANode" os_index="1" cpuset="0x0000000c" gp_index="12"/>
      <object type="Bridge" gp_index="13">
        <object type="PCIDev" gp_index="14" pci_busid="0000:91:00.0" pci_type="0302 [10de:2330] [0000:0000] a1 00">
          <object type="OSDev" gp_index="32" name="nvml2" osdev_type="12"/>
        </object>
        <object type="PCIDev" gp_index="15" pci_busid="0000:92:00.0" pci_type="0200 [1d0f:efa1] [0000:0000] 00 00">
          <object type="OSDev" gp_index="16" name="rdmap146s0" osdev_type="48"/>
        </object>
        <object type="PCIDev" gp_index="17" pci_busid="0000:93:00.0" pci_type="0200 [1d0f:efa1] [0000:0000] 00 00">
          <object type="OSDev" gp_index="18" name="rdmap147s0" osdev_type="48"/>
        </object>
        <object type="PCIDev" gp_index="33" pci_busid="0000:94:00.0" pci_type="0680 [10de:22a3] [0000:0000] a1 00"/>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="4" kind="25" name="NVLinkBandwidth">
    <indexes length="37">OSDev:30 OSDev:31 OSDev:32 PCIDev:33 </indexes>
    <u64values length="48">0 0 0 50000 0 0 0 25000 0 0 0 50000 </u64values>
    <u64values length="20">50000 25000 50000 0 </u64values>
  </distances2hetero>
</topology>
