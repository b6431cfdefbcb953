// Notices that the engine has stopped with nothing outstanding on the bus, and names the cause.
// A bus that has fallen silent is not its business: the host's deadline covers that.
module ferry_watchdog
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,

  input  logic moves_i,
  input  logic awaits_weights_i,

  // The instruction at the head of each queue, or all ones.
  input  index_t load_i,
  input  index_t compute_i,
  input  index_t store_i,

  output report_t report_o
);
  // The longest that a sound program keeps still is the length of the compute pipeline.
  logic [8:0] still_q;
  index_t load_q, compute_q, store_q, transfer_q, earliest_q;

  always_ff @(posedge clk_i) begin
    still_q <= !rst_ni || moves_i ? '0 : still_q + 1'b1;
    {load_q, compute_q, store_q} <= {load_i, compute_i, store_i};
    transfer_q <= load_q < store_q ? load_q : store_q;
    earliest_q <= transfer_q < compute_q ? transfer_q : compute_q;

    // Weights fail to come only if the ring is full of a block that is needed again.
    report_o.fault <= !still_q[8] ? FaultNone : awaits_weights_i ? FaultBadInstruction
                                                                 : FaultDeadlock;
    report_o.index <= awaits_weights_i ? compute_q : earliest_q;
  end
endmodule
