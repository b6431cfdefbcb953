// Counts a job's cycles, on the core's clock.
module ferry_counters
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  logic      clear_i,
  input  logic      counts_i,
  input  activity_t activity_i,
  output counters_t counters_o
);
  // Each counter has its own copy of clear_i. That is a cycle late, so `cycles` starts from 1.
  logic [3:0] clears;
  ferry_local #(.Width(4)) u_clears (.clk_i, .data_i({4{clear_i}}), .data_o(clears));

  always_ff @(posedge clk_i) begin
    if (counts_i) counters_o.cycles <= counters_o.cycles + 1'b1;
    if (activity_i.busy) counters_o.busy <= counters_o.busy + 1'b1;
    if (activity_i.awaits_weights) counters_o.weights <= counters_o.weights + 1'b1;
    if (activity_i.awaits_transfer) counters_o.transfers <= counters_o.transfers + 1'b1;

    if (clears[0]) counters_o.cycles <= 48'd1;
    if (clears[1]) counters_o.busy <= '0;
    if (clears[2]) counters_o.weights <= '0;
    if (clears[3]) counters_o.transfers <= '0;
  end
endmodule
