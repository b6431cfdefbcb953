`ifndef FERRY_ASSERT_SVH
`define FERRY_ASSERT_SVH

// A named property that holds at each rising edge of clk_i, outside reset.
`ifdef SYNTHESIS
`define FERRY_ASSERT(name, holds)
`else
`define FERRY_ASSERT(name, holds) \
  name: assert property (@(posedge clk_i) disable iff (!rst_ni) (holds));
`endif

`endif
