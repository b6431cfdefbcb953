`include "ferry_assert.svh"

// Reads residual codes ahead of the requantisers, so that a bank conflict costs only lead.
// They wait in the columns, and this keeps count of them.
//
// The sequencer claims a pixel's codes before it issues the pixel. A read counts from its grant:
// it takes fewer cycles than the pixel does to reach the requantisers.
module ferry_residual_reader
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

  output access_t            read_o,
  input  logic               granted_i,
  input  logic [8*Lanes-1:0] words_i[Images],

  output logic [2:1] unclaimed_o,  // Bit n: the codes of n pixels, or more.
  input  logic       claimed_i,    // In the last cycle.

  output residual_byte_t       arrives_o,  // A cycle before bytes_o.
  output logic [8*Columns-1:0] bytes_o[Images],
  input  logic                 pop_i
);
  localparam int Depth = ResidualDepth;
  localparam int Positions = Lanes / Columns;
  localparam int PositionBits = Positions > 1 ? $clog2(Positions) : 1;
  typedef logic [$clog2(Depth):0] level_t;

  level_t reserved_q, unclaimed_q;
  logic high, unused_first_block, unused_last_block;
  position_t position;

  ferry_view_walker #(.Lanes(Lanes), .Columns(Columns)) u_walker (
    .clk_i, .rst_ni,
    .start_i(start_i && op_i.has_residual), .op_i, .view_i(op_i.residual), .blocks_i,
    .pauses_i(reserved_q >= level_t'(Depth - 2)),
    .word_o(read_o), .high_o(high), .position_o(position),
    .first_block_o(unused_first_block), .last_block_o(unused_last_block), .next_i(granted_i)
  );

  // The counts lag a grant, which comes late in its cycle. So the walker pauses two reads before
  // the columns are full.
  logic completes, completed_q;
  assign completes = granted_i && (high || !op_i.residual.wide);

  // Bit n: unclaimed_q is n or more.
  logic [3:0] counted;
  assign counted = unclaimed_q >> 2 != '0 ? '1 : ~(4'b1110 << unclaimed_q[1:0]);
  assign unclaimed_o = completed_q == claimed_i ? counted[2:1] :
                       completed_q              ? counted[1:0] : counted[3:2];

  always_ff @(posedge clk_i) begin
    completed_q <= rst_ni && completes;
    if (!rst_ni) begin
      reserved_q <= '0;
      unclaimed_q <= '0;
    end else begin
      if (completed_q != pop_i) reserved_q <= completed_q ? reserved_q + 1'b1 : reserved_q - 1'b1;
      if (completed_q != claimed_i) begin
        unclaimed_q <= completed_q ? unclaimed_q + 1'b1 : unclaimed_q - 1'b1;
      end
    end
  end

  ferry_delay #(.Width($bits(residual_byte_t)), .Cycles(ActivationLatency)) u_arrival (
    .clk_i, .rst_ni, .data_i({granted_i && !high, granted_i && high, completes}), .data_o(arrives_o)
  );

  logic [PositionBits-1:0] arrives_at;

  ferry_shift #(.Width(PositionBits), .Cycles(ActivationLatency - 1)) u_position (
    .clk_i, .data_i(PositionBits'(int'(position) % Positions)), .data_o(arrives_at)
  );

  for (genvar image = 0; image < Images; image++) begin : gen_image
    logic [8*Columns-1:0] blocks[Positions];
    for (genvar i = 0; i < Positions; i++) begin : gen_block
      assign blocks[i] = words_i[image][8*Columns*i+:8*Columns];
    end

    ferry_select #(.Width(8 * Columns), .Inputs(Positions)) u_bytes (
      .clk_i, .choice_i(arrives_at), .data_i(blocks), .data_o(bytes_o[image])
    );
  end

  `FERRY_ASSERT(ClaimsOnlyWhatIsRead, claimed_i |-> unclaimed_q != '0)
  `FERRY_ASSERT(ReadsOnlyWhatFits, reserved_q <= level_t'(Depth))
  `FERRY_ASSERT(TakesOnlyWhatIsClaimed, pop_i |-> reserved_q > unclaimed_q)
  `FERRY_ASSERT(StartsEmpty, start_i |-> reserved_q == '0 && !read_o.valid)
endmodule
