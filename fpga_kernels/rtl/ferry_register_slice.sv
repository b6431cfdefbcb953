// Cuts every path through a channel, at full rate. Its two entries fill in turn, so the far
// side's ready, which may come from another SLR, reaches only a few flags and none of the data.
(* keep_hierarchy = "yes" *)
module ferry_register_slice
  import ferry_pkg::*;
#(
  parameter int Width = 1
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic             valid_i,
  output logic             ready_o,
  input  logic [Width-1:0] data_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [Width-1:0] data_o
);
  // The entry that is filled next, and the one that is offered.
  logic newest_q, newest_d, oldest_q, oldest_d, ready_d;

  assign newest_d = rst_ni && newest_q != (valid_i && ready_o);
  assign oldest_d = rst_ni && oldest_q != (valid_o && ready_i);
  assign ready_d = !rst_ni || !valid_o || ready_i || (ready_o && !valid_i);

  always_ff @(posedge clk_i) begin
    {newest_q, oldest_q, ready_o} <= {newest_d, oldest_d, ready_d};
    valid_o <= rst_ni && (valid_i || !ready_o || (valid_o && !ready_i));
  end

  logic [Width-1:0] entries[2];

  for (genvar i = 0; i < 2; i++) begin : gen_entry
    ferry_hold #(.Width(Width)) u_entry (
      .clk_i, .takes_next_i(ready_d && newest_d == 1'(i)), .data_i, .data_o(entries[i])
    );
  end

  for (genvar low = 0; low < Width; low += SliceBits) begin : gen_slice
    localparam int Bits = Width - low < SliceBits ? Width - low : SliceBits;
    logic oldest;
    ferry_local u_oldest (.clk_i, .data_i(oldest_d), .data_o(oldest));
    assign data_o[low+:Bits] = entries[oldest][low+:Bits];
  end
endmodule
