<?xml version="1.0" encoding="UTF-8"?>
<!-- Generated from fpga_kernels/engine.toml by scripts/generate. Do not edit. -->
<root versionMajor="1" versionMinor="6">
  <kernel name="ferry_engine" language="ip_c" vlnv="ferry:kernel:ferry_engine:1.0" attributes="" preferredWorkGroupSizeMultiple="0" workGroupSize="1" interrupt="true" hwControlProtocol="ap_ctrl_hs">
    <ports>
      <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" portType="addressable" base="0x0"/>
      <port name="m_axi_gmem" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="512" portType="addressable" base="0x0"/>
    </ports>
    <args>
      <arg name="program" addressQualifier="1" id="0" port="m_axi_gmem" size="0x8" offset="0x010" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="constants" addressQualifier="1" id="1" port="m_axi_gmem" size="0x8" offset="0x018" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="input" addressQualifier="1" id="2" port="m_axi_gmem" size="0x8" offset="0x020" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="output" addressQualifier="1" id="3" port="m_axi_gmem" size="0x8" offset="0x028" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="scratch" addressQualifier="1" id="4" port="m_axi_gmem" size="0x8" offset="0x030" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="status" addressQualifier="1" id="5" port="m_axi_gmem" size="0x8" offset="0x038" type="void*" hostOffset="0x0" hostSize="0x8"/>
      <arg name="program_bytes" addressQualifier="0" id="6" port="s_axi_control" size="0x8" offset="0x040" type="ulong" hostOffset="0x0" hostSize="0x8"/>
      <arg name="constants_bytes" addressQualifier="0" id="7" port="s_axi_control" size="0x8" offset="0x048" type="ulong" hostOffset="0x0" hostSize="0x8"/>
      <arg name="input_bytes" addressQualifier="0" id="8" port="s_axi_control" size="0x8" offset="0x050" type="ulong" hostOffset="0x0" hostSize="0x8"/>
      <arg name="output_bytes" addressQualifier="0" id="9" port="s_axi_control" size="0x8" offset="0x058" type="ulong" hostOffset="0x0" hostSize="0x8"/>
      <arg name="scratch_bytes" addressQualifier="0" id="10" port="s_axi_control" size="0x8" offset="0x060" type="ulong" hostOffset="0x0" hostSize="0x8"/>
      <arg name="job" addressQualifier="0" id="11" port="s_axi_control" size="0x8" offset="0x068" type="ulong" hostOffset="0x0" hostSize="0x8"/>
    </args>
  </kernel>
</root>
