`include "ferry_assert.svh"

// Reads residual codes ahead of the requantisers, so that a bank conflict costs only lead.
//
// The sequencer claims a pixel's codes before it issues the pixel. A read counts from its grant:
// it takes fewer cycles than the pixel does to reach the requantisers.
module ferry_residual_reader
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        start_i,
  input  compute_t    op_i,
  input  logic [15:0] blocks_i,

  output access_t            read_o,
  input  logic               granted_i,
  input  logic [8*Lanes-1:0] word_i,

  output logic available_o,
  input  logic claim_i,

  output logic [8*Columns-1:0] low_bytes_o,
  output logic [8*Columns-1:0] high_bytes_o,
  input  logic                 pop_i
);
  localparam int Depth = ResidualDepth;
  localparam int BlockBits = 8 * Columns;
  typedef logic [$clog2(Depth):0] level_t;

  access_t word;
  logic high, unused_first_block, unused_last_block;
  position_t position;

  ferry_view_walker #(.Lanes(Lanes), .Columns(Columns)) u_walker (
    .clk_i, .rst_ni,
    .start_i(start_i && op_i.has_residual), .op_i, .view_i(op_i.residual), .blocks_i,
    .word_o(word), .high_o(high), .position_o(position),
    .first_block_o(unused_first_block), .last_block_o(unused_last_block), .next_i(granted_i)
  );

  level_t reserved_q, unclaimed_q;
  logic completes;
  assign completes = granted_i && (high || !op_i.residual.wide);
  assign read_o = '{valid: word.valid && !reserved_q[$clog2(Depth)], address: word.address};
  assign available_o = unclaimed_q != '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      reserved_q <= '0;
      unclaimed_q <= '0;
    end else begin
      if (completes != pop_i) reserved_q <= completes ? reserved_q + 1'b1 : reserved_q - 1'b1;
      if (completes != claim_i) unclaimed_q <= completes ? unclaimed_q + 1'b1 : unclaimed_q - 1'b1;
    end
  end

  logic arrives, arrives_high, arrives_complete;
  position_t arrives_at;

  ferry_delay #(.Width(3 + $bits(position_t)), .Cycles(ActivationLatency)) u_arrival (
    .clk_i, .rst_ni,
    .data_i({granted_i, high, completes, position}),
    .data_o({arrives, arrives_high, arrives_complete, arrives_at})
  );

  logic [BlockBits-1:0] low_q, high_q;
  logic push_q;

  always_ff @(posedge clk_i) begin
    push_q <= arrives_complete;
    if (arrives && arrives_high) begin
      high_q <= word_i[BlockBits*(int'(arrives_at)%(Lanes/Columns))+:BlockBits];
    end else if (arrives) begin
      low_q <= word_i[BlockBits*(int'(arrives_at)%(Lanes/Columns))+:BlockBits];
      high_q <= '0;
    end
  end

  logic unused_valid;
  level_t unused_level;

  ferry_fifo #(.Width(2 * BlockBits), .Depth(Depth)) u_codes (
    .clk_i, .rst_ni,
    .push_i(push_q), .data_i({high_q, low_q}),
    .valid_o(unused_valid), .data_o({high_bytes_o, low_bytes_o}), .pop_i, .level_o(unused_level)
  );

  `FERRY_ASSERT(ClaimsOnlyWhatIsRead, claim_i |-> available_o)
  `FERRY_ASSERT(StartsEmpty, start_i |-> reserved_q == '0 && !word.valid)
endmodule
