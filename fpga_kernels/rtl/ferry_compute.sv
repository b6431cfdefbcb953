// Runs one compute instruction at a time, on a pipeline that never stalls:
//
//   sequencer -> input reader -> array -> accumulators -> requantisers -> output writer
//                        ring ----^-------------------------^   ^---- residual reader
module ferry_compute
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Accumulators = 1024,
  parameter int WeightBytes = 4 << 20
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        start_i,
  input  compute_t    op_i,  // Steady from before start_i until finished_o.
  input  logic [15:0] blocks_i,
  output logic        finished_o,

  input  logic  weights_valid_i,
  input  beat_t weights_i,
  output logic  frees_header_o,
  output logic  frees_tile_o,
  output logic  weights_run_low_o,

  output access_t            input_o,
  input  logic [8*Lanes-1:0] input_word_i,
  output access_t            residual_o,
  input  logic               residual_granted_i,
  input  logic [8*Lanes-1:0] residual_word_i,
  output access_t            output_o,
  output logic [Lanes-1:0]   output_strobes_o,
  output logic [8*Lanes-1:0] output_word_o,

  output logic busy_o,
  output logic awaits_weights_o,
  output logic too_many_terms_o
);
  localparam int LineBytes = line_bytes(Columns);
  localparam int RecordsPerLine = LineBytes / RequantBytes;
  localparam int SlotBits = $clog2(Accumulators);

  // ---- From the instruction to dot products ----

  logic sequencer_starts, has_header, has_tile, has_both, has_residual, claims_residual;
  tap_t tap;
  pass_t pass;
  pixel_tag_t issued;
  assign busy_o = tap.valid;

  ferry_delay #(.Cycles(ResidualLead)) u_start (
    .clk_i, .rst_ni, .data_i(start_i), .data_o(sequencer_starts)
  );

  ferry_sequencer #(.Lanes(Lanes), .Columns(Columns), .Accumulators(Accumulators)) u_sequencer (
    .clk_i, .rst_ni,
    .start_i(sequencer_starts), .op_i, .blocks_i,
    .has_header_i(has_header), .has_tile_i(has_tile), .has_both_i(has_both),
    .has_residual_i(has_residual), .claims_residual_o(claims_residual),
    .tap_o(tap), .pass_o(pass), .tag_o(issued),
    .awaits_weights_o, .too_many_terms_o
  );

  logic [8*Lanes-1:0] word;

  ferry_input_reader #(.Lanes(Lanes)) u_input (
    .clk_i, .rst_ni, .op_i, .tap_i(tap), .read_o(input_o), .word_i(input_word_i), .word_o(word)
  );

  logic tile;
  logic [8*Lanes/ChainLength*Columns-1:0] slice;
  logic [HeaderCycles-1:0] header;
  logic [8*LineBytes-1:0] line;

  ferry_ring #(.Lanes(Lanes), .Columns(Columns), .Bytes(WeightBytes)) u_ring (
    .clk_i, .rst_ni,
    .beat_valid_i(weights_valid_i), .beat_i(weights_i),
    .has_header_o(has_header), .has_tile_o(has_tile), .has_both_o(has_both),
    .runs_low_o(weights_run_low_o),
    .pass_i(pass), .tile_o(tile), .slice_o(slice), .header_o(header), .line_o(line)
  );

  logic signed [DotBits-1:0] dots[Columns];

  ferry_array #(.Lanes(Lanes), .Columns(Columns)) u_array (
    .clk_i, .tile_i(tile), .slice_i(slice), .word_i(word), .dots_o(dots)
  );

  // ---- From dot products to codes ----

  // A pixel's tag as its accumulators are read, added to and written.
  pixel_tag_t reading, adding, writing;

  ferry_delay #(.Width($bits(pixel_tag_t)), .Cycles(ReaderLatency + ArrayLatency - 1)) u_reading (
    .clk_i, .rst_ni, .data_i(issued), .data_o(reading)
  );
  ferry_delay #(.Width($bits(pixel_tag_t)), .Cycles(AccumulatorLoop - 2)) u_adding (
    .clk_i, .rst_ni, .data_i(reading), .data_o(adding)
  );
  ferry_delay #(.Width($bits(pixel_tag_t)), .Cycles(1)) u_writing (
    .clk_i, .rst_ni, .data_i(adding), .data_o(writing)
  );

  // By now the ring has long read the pass out.
  assign frees_header_o = writing.frees_header;
  assign frees_tile_o = writing.frees_tile;

  logic takes_max_q, writes_q;
  logic [RequantLatency:0] requantising_q;
  logic [RequantLatency-3:0] swaps_q;
  logic [RequantLatency-2:0] swaps;
  assign swaps = {swaps_q, adding.new_block};

  always_ff @(posedge clk_i) begin
    takes_max_q <= op_i.opcode == OpcodeMaxPool;
    writes_q <= adding.valid && !adding.last_pass;
    swaps_q <= swaps[RequantLatency-3:0];
    requantising_q <=
        rst_ni ? {requantising_q[RequantLatency-1:0], adding.valid && adding.last_pass} : '0;
  end

  logic [8*Columns-1:0] residual_low, residual_high;

  ferry_residual_reader #(.Lanes(Lanes), .Columns(Columns)) u_residual (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .read_o(residual_o), .granted_i(residual_granted_i), .word_i(residual_word_i),
    .available_o(has_residual), .claim_i(claims_residual),
    .low_bytes_o(residual_low), .high_bytes_o(residual_high),
    .pop_i(requantising_q[2] && op_i.add_residual)
  );

  logic [15:0] codes[Columns];

  for (genvar column = 0; column < Columns; column++) begin : gen_column
    logic signed [SumBits-1:0] sum;

    ferry_accumulator #(.Slots(Accumulators)) u_accumulator (
      .clk_i,
      .wide_i(op_i.input_.wide), .takes_max_i(takes_max_q),
      .read_i(reading.valid), .read_slot_i(SlotBits'(reading.slot)),
      .dot_i(dots[column]), .first_pass_i(adding.first_pass),
      .write_i(writes_q), .write_slot_i(SlotBits'(writing.slot)), .sum_o(sum)
    );

    ferry_requantiser u_requantiser (
      .clk_i,
      .wide_i(op_i.output_.wide), .adds_residual_i(op_i.add_residual),
      .residual_zero_i(op_i.residual_zero), .low_i(op_i.low), .high_i(op_i.high),
      .load_i(header[column/RecordsPerLine]),
      .requant_i(line[8*RequantBytes*(column%RecordsPerLine)+:$bits(requant_t)]),
      .valid_i(requantising_q[RequantLatency-1:0]), .swap_i(swaps),
      .sum_i(sum), .residual_i({residual_high[8*column+:8], residual_low[8*column+:8]}),
      .code_o(codes[column])
    );
  end

  ferry_output_writer #(.Lanes(Lanes), .Columns(Columns)) u_output (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .valid_i(requantising_q[RequantLatency]), .codes_i(codes),
    .write_o(output_o), .strobes_o(output_strobes_o), .word_o(output_word_o), .finished_o
  );

  logic unused_bits;
  assign unused_bits = ^{writing, header, line};
endmodule
