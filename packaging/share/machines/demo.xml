<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xffffffff" complete_cpuset="0xffffffff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0xffffffff" allowed_nodeset="0x00000003" gp_index="1">
    <info name="Description" value="An imaginary node: two sockets of eight cores, each with two GPUs and two NICs"/>
    <object type="Package" os_index="0" cpuset="0x00ff00ff" complete_cpuset="0x00ff00ff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x00ff00ff" complete_cpuset="0x00ff00ff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3" local_memory="274877906944"/>
      <object type="L3Cache" cpuset="0x000f000f" complete_cpuset="0x000f000f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5">
          <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6"/>
          <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8">
          <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9"/>
          <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10"/>
        </object>
        <object type="Core" os_index="2" cpuset="0x00040004" complete_cpuset="0x00040004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11">
          <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12"/>
          <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="13"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x00080008" complete_cpuset="0x00080008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="14">
          <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="15"/>
          <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="16"/>
        </object>
      </object>
      <object type="L3Cache" cpuset="0x00f000f0" complete_cpuset="0x00f000f0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="17" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="4" cpuset="0x00100010" complete_cpuset="0x00100010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18">
          <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19"/>
          <object type="PU" os_index="20" cpuset="0x00100000" complete_cpuset="0x00100000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20"/>
        </object>
        <object type="Core" os_index="5" cpuset="0x00200020" complete_cpuset="0x00200020" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21">
          <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22"/>
          <object type="PU" os_index="21" cpuset="0x00200000" complete_cpuset="0x00200000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23"/>
        </object>
        <object type="Core" os_index="6" cpuset="0x00400040" complete_cpuset="0x00400040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="24">
          <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25"/>
          <object type="PU" os_index="22" cpuset="0x00400000" complete_cpuset="0x00400000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="26"/>
        </object>
        <object type="Core" os_index="7" cpuset="0x00800080" complete_cpuset="0x00800080" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="27">
          <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="28"/>
          <object type="PU" os_index="23" cpuset="0x00800000" complete_cpuset="0x00800000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="29"/>
        </object>
      </object>
      <object type="Bridge" gp_index="30" bridge_type="0-1" depth="0" bridge_pci="0000:[10-11]">
        <object type="Bridge" gp_index="31" bridge_type="1-1" depth="1" bridge_pci="0000:[11-11]" pci_busid="0000:10:01.0" pci_type="0604 [1000:c030] [1000:0000] b0">
          <object type="PCIDev" gp_index="32" pci_busid="0000:11:00.0" pci_type="0302 [10de:2330] [10de:0000] a1">
            <object type="OSDev" gp_index="33" name="nvml0" subtype="NVML" osdev_type="1">
              <info name="GPUModel" value="Simulated GPU"/>
              <info name="CUDAGlobalMemorySize" value="16777216"/>
            </object>
          </object>
          <object type="PCIDev" gp_index="34" pci_busid="0000:11:01.0" pci_type="0207 [15b3:1021] [15b3:0000] 00">
            <object type="OSDev" gp_index="35" name="mlx5_0" osdev_type="3"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="36" bridge_type="0-1" depth="0" bridge_pci="0000:[30-31]">
        <object type="Bridge" gp_index="37" bridge_type="1-1" depth="1" bridge_pci="0000:[31-31]" pci_busid="0000:30:01.0" pci_type="0604 [1000:c030] [1000:0000] b0">
          <object type="PCIDev" gp_index="38" pci_busid="0000:31:00.0" pci_type="0302 [10de:2330] [10de:0000] a1">
            <object type="OSDev" gp_index="39" name="nvml1" subtype="NVML" osdev_type="1">
              <info name="GPUModel" value="Simulated GPU"/>
              <info name="CUDAGlobalMemorySize" value="16777216"/>
            </object>
          </object>
          <object type="PCIDev" gp_index="40" pci_busid="0000:31:01.0" pci_type="0207 [15b3:1021] [15b3:0000] 00">
            <object type="OSDev" gp_index="41" name="mlx5_1" osdev_type="3"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xff00ff00" complete_cpuset="0xff00ff00" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="42">
      <object type="NUMANode" os_index="1" cpuset="0xff00ff00" complete_cpuset="0xff00ff00" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="43" local_memory="274877906944"/>
      <object type="L3Cache" cpuset="0x0f000f00" complete_cpuset="0x0f000f00" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="44" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="8" cpuset="0x01000100" complete_cpuset="0x01000100" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="45">
          <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="46"/>
          <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="47"/>
        </object>
        <object type="Core" os_index="9" cpuset="0x02000200" complete_cpuset="0x02000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="48">
          <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="49"/>
          <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="50"/>
        </object>
        <object type="Core" os_index="10" cpuset="0x04000400" complete_cpuset="0x04000400" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="51">
          <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="52"/>
          <object type="PU" os_index="26" cpuset="0x04000000" complete_cpuset="0x04000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="53"/>
        </object>
        <object type="Core" os_index="11" cpuset="0x08000800" complete_cpuset="0x08000800" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="54">
          <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="55"/>
          <object type="PU" os_index="27" cpuset="0x08000000" complete_cpuset="0x08000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="56"/>
        </object>
      </object>
      <object type="L3Cache" cpuset="0xf000f000" complete_cpuset="0xf000f000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="57" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="12" cpuset="0x10001000" complete_cpuset="0x10001000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="58">
          <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="59"/>
          <object type="PU" os_index="28" cpuset="0x10000000" complete_cpuset="0x10000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="60"/>
        </object>
        <object type="Core" os_index="13" cpuset="0x20002000" complete_cpuset="0x20002000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="61">
          <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="62"/>
          <object type="PU" os_index="29" cpuset="0x20000000" complete_cpuset="0x20000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="63"/>
        </object>
        <object type="Core" os_index="14" cpuset="0x40004000" complete_cpuset="0x40004000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="64">
          <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="65"/>
          <object type="PU" os_index="30" cpuset="0x40000000" complete_cpuset="0x40000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="66"/>
        </object>
        <object type="Core" os_index="15" cpuset="0x80008000" complete_cpuset="0x80008000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="67">
          <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="68"/>
          <object type="PU" os_index="31" cpuset="0x80000000" complete_cpuset="0x80000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="69"/>
        </object>
      </object>
      <object type="Bridge" gp_index="70" bridge_type="0-1" depth="0" bridge_pci="0000:[90-91]">
        <object type="Bridge" gp_index="71" bridge_type="1-1" depth="1" bridge_pci="0000:[91-91]" pci_busid="0000:90:01.0" pci_type="0604 [1000:c030] [1000:0000] b0">
          <object type="PCIDev" gp_index="72" pci_busid="0000:91:00.0" pci_type="0302 [10de:2330] [10de:0000] a1">
            <object type="OSDev" gp_index="73" name="nvml2" subtype="NVML" osdev_type="1">
              <info name="GPUModel" value="Simulated GPU"/>
              <info name="CUDAGlobalMemorySize" value="16777216"/>
            </object>
          </object>
          <object type="PCIDev" gp_index="74" pci_busid="0000:91:01.0" pci_type="0207 [15b3:1021] [15b3:0000] 00">
            <object type="OSDev" gp_index="75" name="mlx5_2" osdev_type="3"/>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="76" bridge_type="0-1" depth="0" bridge_pci="0000:[b0-b1]">
        <object type="Bridge" gp_index="77" bridge_type="1-1" depth="1" bridge_pci="0000:[b1-b1]" pci_busid="0000:b0:01.0" pci_type="0604 [1000:c030] [1000:0000] b0">
          <object type="PCIDev" gp_index="78" pci_busid="0000:b1:00.0" pci_type="0302 [10de:2330] [10de:0000] a1">
            <object type="OSDev" gp_index="79" name="nvml3" subtype="NVML" osdev_type="1">
              <info name="GPUModel" value="Simulated GPU"/>
              <info name="CUDAGlobalMemorySize" value="16777216"/>
            </object>
          </object>
          <object type="PCIDev" gp_index="80" pci_busid="0000:b1:01.0" pci_type="0207 [15b3:1021] [15b3:0000] 00">
            <object type="OSDev" gp_index="81" name="mlx5_3" osdev_type="3"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2 type="OSDev" nbobjs="4" kind="9" name="NVLinkBandwidth" indexing="gp">
    <indexes length="12">33 39 73 79 </indexes>
    <u64values length="108">1000000 100000 50000 50000 100000 1000000 50000 50000 50000 50000 1000000 100000 50000 50000 100000 1000000 </u64values>
  </distances2>
</topology>
