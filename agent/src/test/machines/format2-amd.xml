<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<!-- Three AMD cards, the first in two partitions. XGMI joins the first and the last. Slingshot, and SMT. -->
<topology version="2.0">
  <object type="Machine" cpuset="0x000000ff" allowed_cpuset="0x000000ff" gp_index="1">
    <object type="Package" cpuset="0x000000ff" gp_index="2">
      <object type="Group" cpuset="0x00000033" gp_index="3">
        <object type="NUMANode" os_index="0" cpuset="0x00000033" gp_index="4"/>
        <object type="Core" cpuset="0x00000011" gp_index="5"/>
        <object type="Core" cpuset="0x00000022" gp_index="6"/>
        <object type="Bridge" gp_index="7">
          <object type="PCIDev" gp_index="8" pci_busid="0000:c1:00.0" pci_type="1200 [1002:74a1] [0000:0000] 00">
            <object type="OSDev" gp_index="20" name="rsmi0" osdev_type="1"><info name="GPUModel" value="Instinct"/></object>
            <object type="OSDev" gp_index="21" name="rsmi1" osdev_type="1"/>
          </object>
          <object type="PCIDev" gp_index="9" pci_busid="0000:c2:00.0" pci_type="0200 [17db:0501] [0000:0000] 00">
            <object type="OSDev" gp_index="10" name="hsn1" osdev_type="2"/>
          </object>
        </object>
      </object>
      <object type="Group" cpuset="0x000000cc" gp_index="11">
        <object type="NUMANode" os_index="1" cpuset="0x000000cc" gp_index="12"/>
        <object type="Core" cpuset="0x00000044" gp_index="13"/>
        <object type="Core" cpuset="0x00000088" gp_index="14"/>
        <object type="Bridge" gp_index="15">
          <object type="PCIDev" gp_index="16" pci_busid="0000:d1:00.0" pci_type="0380 [1002:7408] [0000:0000] 00">
            <object type="OSDev" gp_index="22" name="rsmi2" osdev_type="1"/>
          </object>
          <object type="PCIDev" gp_index="17" pci_busid="0000:d2:00.0" pci_type="0380 [1002:7408] [0000:0000] 00">
            <object type="OSDev" gp_index="23" name="rsmi3" osdev_type="1"/>
          </object>
          <object type="PCIDev" gp_index="18" pci_busid="0000:d3:00.0" pci_type="0200 [17db:0501] [0000:0000] 00">
            <object type="OSDev" gp_index="19" name="hsn0" osdev_type="2"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2 type="OSDev" nbobjs="4" kind="9" name="XGMIBandwidth" indexing="gp">
    <indexes length="12">20 21 22 23 </indexes>
    <u64values length="42">0 0 0 50000 0 0 0 50000 0 0 0 0 50000 50000 0 0 </u64values>
  </distances2>
</topology>
