`include "ferry_assert.svh"

// Writes the requantisers' codes to their lanes of the output view.
module ferry_output_writer
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        start_i,
  input  compute_t    op_i,
  input  logic [15:0] blocks_i,

  input  logic       valid_i,  // Wide codes' high bytes follow a cycle later.
  input  logic [7:0] bytes_i[Columns][Images],

  output access_t            write_o,
  output logic [Lanes-1:0]   strobes_o,
  output logic [8*Lanes-1:0] words_o[Images],

  output logic finished_o
);
  localparam int LaneBits = $clog2(Lanes);

  access_t word;
  logic high, first_block, last_block, writes;
  position_t position;
  assign writes = valid_i || high;

  ferry_view_walker #(.Lanes(Lanes), .Columns(Columns)) u_walker (
    .clk_i, .rst_ni,
    .start_i, .op_i, .view_i(op_i.output_), .blocks_i, .pauses_i(1'b0),
    .word_o(word), .high_o(high), .position_o(position),
    .first_block_o(first_block), .last_block_o(last_block), .next_i(writes)
  );

  // The lanes of the first word that keep their codes, and those of the last that become zero.
  logic [LaneBits-1:0] last_lane_q;
  logic [Lanes-1:0] kept_q, zeroed_q;

  always_ff @(posedge clk_i) begin
    last_lane_q <= LaneBits'(op_i.first_lane) + LaneBits'(op_i.channels) - 1'b1;
    kept_q <= ~({Lanes{1'b1}} << LaneBits'(op_i.first_lane));
    zeroed_q <= {{(Lanes - 1) {1'b1}}, 1'b0} << last_lane_q;
  end

  logic [Lanes-1:0] own, kept, zeroed;
  assign own = Lanes'({Columns{1'b1}}) << (Columns * position);
  assign kept = first_block ? kept_q : '0;
  assign zeroed = last_block ? zeroed_q : '0;

  always_ff @(posedge clk_i) begin
    write_o <= '{valid: rst_ni && writes, address: word.address};
    finished_o <= rst_ni && write_o.valid && !word.valid;
    strobes_o <= (own & ~kept) | zeroed;
    for (int image = 0; image < Images; image++) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        words_o[image][8*lane+:8] <= zeroed[lane] ? '0 : bytes_i[lane%Columns][image];
      end
    end
  end

  `FERRY_ASSERT(EachCodeHasAPlace, valid_i |-> word.valid && !high)
endmodule
