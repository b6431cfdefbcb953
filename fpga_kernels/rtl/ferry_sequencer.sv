`include "ferry_assert.svh"

// Walks a compute instruction's loop nest, a pixel a cycle. From the outside in, the loops are:
// blocks; chunks of as many pixels as there are accumulators; passes, one for each row tap, column
// tap and input word; and the chunk's pixels, as one list across rows and images. The pacer says
// when each loop moves.
module ferry_sequencer
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Accumulators = 1024
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        start_i,
  input  compute_t    op_i,
  input  logic [15:0] blocks_i,
  input  taps_t       last_taps_i,

  // What the ring holds that has not been read yet.
  input  logic has_header_i,
  input  logic has_tile_i,
  input  logic has_both_i,

  input  logic [2:1] residuals_i,
  output logic       claimed_residual_o,

  output tap_t       tap_o,
  output pass_t      pass_o,
  output pixel_tag_t tag_o,

  output logic awaits_weights_o,
  output logic too_many_terms_o
);
  localparam position_t LastPosition = position_t'(Lanes / Columns - 1);

  logic convolves_q, weighs_q, in_series_q;
  word_address_t word_stride;
  assign word_stride = word_address_t'(op_i.input_.plane_stride) << op_i.input_.wide;

  always_ff @(posedge clk_i) begin
    convolves_q <= op_i.opcode == OpcodeConvolve;
    weighs_q <= op_i.opcode == OpcodeConvolve || op_i.opcode == OpcodeDepthwise;
    in_series_q <= op_i.finish != FinishLinear;
  end

  // ---- When the loops move ----

  loops_t lasts, moves;
  logic running, first_pixel_next, started_pass, reads, high;
  pixel_tag_t tag;

  // A pass lasts at least until the ring has read it out and its first sum can be read back. A
  // block's records stay until the requantisers' last stage has taken them.
  logic [4:0] shortest_pass, rest_q;  // The latter counts the cycles until another may start.
  assign shortest_pass =
      pass_o.header ? 5'(ChainLength + HeaderCycles + (in_series_q ? SeriesLatency : 0)) :
      pass_o.tile   ? 5'(ChainLength) : 5'(AccumulatorLoop);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) rest_q <= '0;
    else if (started_pass) rest_q <= shortest_pass - 5'd2;
    else if (rest_q != '0) rest_q <= rest_q - 1'b1;
  end

  ferry_pacer u_pacer (
    .clk_i, .rst_ni,
    .start_i, .weighs_i(weighs_q), .has_residual_i(op_i.has_residual),
    .wide_input_i(op_i.input_.wide), .wide_output_i(op_i.output_.wide),
    .has_header_i, .has_tile_i, .has_both_i, .residuals_i,
    .rested_next_i(!started_pass && rest_q <= 5'd1), .started_pass_o(started_pass),
    .lasts_i(lasts), .moves_o(moves), .first_pixel_next_o(first_pixel_next), .running_o(running),
    .reads_o(reads), .high_o(high), .claimed_residual_o, .pass_o, .tag_o(tag), .awaits_weights_o
  );

  // Until it starts, the walk stays at the beginning. Each part has its own copy of that signal.
  struct packed {
    logic pixels;
    logic passes;
    logic taps;
    logic planes;
    logic blocks;
  } rewinds;

  for (genvar i = 0; i < $bits(rewinds); i++) begin : gen_rewinds
    ferry_local u_copy (.clk_i, .data_i(!running && !start_i), .data_o(rewinds[i]));
  end

  // ---- Pixels and chunks ----

  word_address_t x, y, image_offset;

  ferry_pixel_axis u_column (
    .clk_i, .steps_i(op_i.x.outputs), .stride_i(24'(op_i.x.stride)),
    .saves_next_i(first_pixel_next), .moves_i(moves.column), .rewinds_i(rewinds.pixels),
    .lasts_i(lasts), .last_o(lasts.column), .offset_o(x)
  );
  ferry_pixel_axis u_row (
    .clk_i, .steps_i(op_i.y.outputs), .stride_i(24'(op_i.y.stride)),
    .saves_next_i(first_pixel_next), .moves_i(moves.row), .rewinds_i(rewinds.pixels),
    .lasts_i(lasts), .last_o(lasts.row), .offset_o(y)
  );
  ferry_pixel_axis u_image (
    .clk_i, .steps_i(op_i.images), .stride_i(op_i.input_.image_stride),
    .saves_next_i(first_pixel_next), .moves_i(moves.image), .rewinds_i(rewinds.pixels),
    .lasts_i(lasts), .last_o(lasts.image), .offset_o(image_offset)
  );

  logic [14:0] slot_q;
  logic last_slot_q;
  assign lasts.slot = last_slot_q;

  always_ff @(posedge clk_i) begin
    if (moves.word) begin
      slot_q <= '0;
      last_slot_q <= 1'b0;
    end else if (moves.slot) begin
      slot_q <= slot_q + 1'b1;
      last_slot_q <= slot_q == 15'(Accumulators - 2);
    end
  end

  // ---- Passes and blocks ----

  logic last_group_block;

  ferry_loop u_word (
    .clk_i, .steps_i(op_i.input_words), .moves_i(moves.word), .rewinds_i(rewinds.passes),
    .last_o(lasts.word)
  );
  ferry_loop u_column_tap (
    .clk_i, .steps_i(op_i.x.taps), .moves_i(moves.column_tap), .rewinds_i(rewinds.passes),
    .last_o(lasts.column_tap)
  );
  ferry_loop u_row_tap (
    .clk_i, .steps_i(op_i.y.taps), .moves_i(moves.row_tap), .rewinds_i(rewinds.passes),
    .last_o(lasts.row_tap)
  );
  ferry_loop u_block (
    .clk_i, .steps_i(blocks_i), .moves_i(moves.block), .rewinds_i(rewinds.blocks),
    .last_o(lasts.block)
  );
  ferry_loop u_group_block (
    .clk_i, .steps_i(op_i.group_blocks), .moves_i(moves.block), .rewinds_i(rewinds.blocks),
    .last_o(last_group_block)
  );

  logic signed [33:0] tap_x_q, tap_y_q;
  word_address_t plane_q, group_plane_q, next_plane;
  position_t position_q;
  logic [16:0] passes_q;

  logic last_in_group, next_group;
  assign last_in_group = convolves_q ? last_group_block : position_q == LastPosition;
  assign next_group = is_last_pass(lasts) && is_last_pixel(lasts) && last_in_group;
  assign next_plane = rewinds.planes ? 25'(op_i.input_.address) : advance(plane_q, word_stride);

  always_ff @(posedge clk_i) begin
    if (moves.word) begin
      plane_q <= !rewinds.planes && lasts.word && !next_group ? group_plane_q : next_plane;
      passes_q <= rewinds.passes || is_last_pass(lasts) ? '0 : passes_q + 1'b1;
    end
    if (moves.column_tap) begin
      tap_x_q <= rewinds.taps || lasts.column_tap ? -34'(op_i.x.padding)
                                                  : tap_x_q + 34'(op_i.x.dilation);
    end
    if (moves.row_tap) begin
      tap_y_q <= rewinds.taps || lasts.row_tap ? -34'(op_i.y.padding)
                                               : tap_y_q + 34'(op_i.y.dilation);
    end
    if (moves.block) begin
      if (rewinds.planes || last_in_group) group_plane_q <= next_plane;
      position_q <= LastPosition & (rewinds.blocks ? position_t'(op_i.first_lane >> $clog2(Columns))
                                                   : position_q + 1'b1);
    end
  end

  // ---- What it issues ----

  tap_t tap_q;
  logic [14:0] issued_slot_q;

  // An x or y that has overflowed keeps its top bit, and so lies outside any input.
  always_ff @(posedge clk_i) begin
    tap_q <= '{
      valid: 1'b0, high: 1'b0,
      taps: lasts.column_tap || !op_i.three_taps ? last_taps_i : '1,
      position: position_q,
      y: 34'(y) + tap_y_q,
      x: 34'(x) + tap_x_q,
      plane: advance(plane_q, image_offset)
    };
    issued_slot_q <= slot_q;
    too_many_terms_o <=
        running && passes_q == (convolves_q ? 17'(MaxProducts / Lanes) : 17'(MaxProducts));
  end

  always_comb begin
    tap_o = tap_q;
    tap_o.valid = reads;
    tap_o.high = high;
    tag_o = tag;
    tag_o.slot = issued_slot_q;
  end

  logic unused_fields;
  assign unused_fields = ^op_i;

  `FERRY_ASSERT(InstructionStays, running |-> $stable(op_i))
  `FERRY_ASSERT(RestsBetweenPasses, started_pass |-> $past(rest_q == '0 && !started_pass))
  `FERRY_ASSERT(SlotExists, running |-> int'(slot_q) < Accumulators)

  `FERRY_COVER(AnotherGroup, running && moves.block && convolves_q && next_group && !lasts.block)
  `FERRY_COVER(BlocksInSeries, running && moves.block && in_series_q && !lasts.block)
  `FERRY_COVER(StartsInsideAWord, start_i && int'(op_i.first_lane) >= Columns)
  `FERRY_COVER(FewerThanThreeTaps, reads && op_i.three_taps && last_taps_i != '1)
endmodule
