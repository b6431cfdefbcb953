// Runs one compute instruction at a time, on a pipeline that never stalls:
//
//   sequencer -> input reader -> array or row unit -> accumulators -> requantisers -> output writer
//                        ring ----^-------------------------------------^   ^---- residual reader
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
  input  taps_t       last_taps_i,
  output logic        finished_o,

  input  table_write_t table_i,

  input  logic  weights_valid_i,
  input  beat_t weights_i,
  output logic  frees_header_o,
  output logic  frees_tile_o,
  output logic  one_line_o,  // The size of that tile.
  output logic  weights_run_low_o,

  output access_t            inputs_o[RowTaps],
  input  logic [8*Lanes-1:0] input_words_i[RowTaps],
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

  logic convolves_q, takes_max_q, in_series_q;
  finishing_t finishing_q;

  always_ff @(posedge clk_i) begin
    convolves_q <= op_i.opcode == OpcodeConvolve;
    one_line_o <= op_i.opcode == OpcodeDepthwise;
    takes_max_q <= op_i.opcode == OpcodeMaxPool;
    in_series_q <= op_i.finish != FinishLinear;
    finishing_q <= '{
      finish: op_i.finish, wide: op_i.output_.wide, has_residual: op_i.has_residual,
      table_slot: op_i.table_slot, rises_below: op_i.rises_below, rises_above: op_i.rises_above,
      residual_zero: op_i.residual_zero, low: op_i.low, high: op_i.high
    };
  end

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
    .start_i(sequencer_starts), .op_i, .blocks_i, .last_taps_i,
    .has_header_i(has_header), .has_tile_i(has_tile), .has_both_i(has_both),
    .has_residual_i(has_residual), .claims_residual_o(claims_residual),
    .tap_o(tap), .pass_o(pass), .tag_o(issued),
    .awaits_weights_o, .too_many_terms_o
  );

  logic [8*Lanes-1:0] word;
  logic [8*Columns-1:0] row[RowTaps];

  ferry_input_reader #(.Lanes(Lanes), .Columns(Columns)) u_input (
    .clk_i, .rst_ni, .op_i, .tap_i(tap), .reads_o(inputs_o), .words_i(input_words_i),
    .word_o(word), .row_o(row)
  );

  logic tile;
  logic [8*Lanes/ChainLength*Columns-1:0] slice;
  logic [8*RowTaps*Columns-1:0] row_weights;
  logic [HeaderCycles-1:0] header;
  logic [8*LineBytes-1:0] line;

  ferry_ring #(.Lanes(Lanes), .Columns(Columns), .Bytes(WeightBytes)) u_ring (
    .clk_i, .rst_ni,
    .one_line_i(one_line_o), .beat_valid_i(weights_valid_i), .beat_i(weights_i),
    .has_header_o(has_header), .has_tile_o(has_tile), .has_both_o(has_both),
    .runs_low_o(weights_run_low_o),
    .pass_i(pass), .tile_o(tile), .slice_o(slice), .row_weights_o(row_weights),
    .header_o(header), .line_o(line)
  );

  logic signed [DotBits-1:0] dots[Columns], row_dots[Columns];

  ferry_array #(.Lanes(Lanes), .Columns(Columns)) u_array (
    .clk_i, .tile_i(tile), .slice_i(slice), .word_i(word), .dots_o(dots)
  );

  ferry_row_unit #(.Columns(Columns)) u_row_unit (
    .clk_i, .rst_ni, .active_i(!convolves_q), .weighs_i(one_line_o), .takes_max_i(takes_max_q),
    .tile_i(tile), .weights_i(row_weights), .codes_i(row), .dots_o(row_dots)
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

  // The requantisers' stages. Only a series goes on past early stage 3.
  logic finishes, writes_q;
  logic [SeriesLatency+1:0] early_q;
  logic [RequantLatency:0] late_q;
  logic [SeriesLatency:1] early_swaps_q;
  logic [RequantLatency-2:1] late_swaps_q;
  assign finishes = adding.valid && adding.last_pass;

  always_ff @(posedge clk_i) begin
    writes_q <= adding.valid && !adding.last_pass;
    early_q <= {early_q[SeriesLatency:4], early_q[3] && in_series_q, early_q[2:0], finishes};
    late_q <= {late_q[RequantLatency-1:0], in_series_q ? early_q[SeriesLatency-1] : finishes};
    early_swaps_q <= {early_swaps_q[SeriesLatency-1:1], adding.new_block};
    late_swaps_q <= {late_swaps_q[RequantLatency-3:1],
                     in_series_q ? early_swaps_q[SeriesLatency] : adding.new_block};
    if (!rst_ni) {early_q, late_q} <= '0;
  end

  logic [8*Columns-1:0] residual_low, residual_high;

  ferry_residual_reader #(.Lanes(Lanes), .Columns(Columns)) u_residual (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .read_o(residual_o), .granted_i(residual_granted_i), .word_i(residual_word_i),
    .available_o(has_residual), .claim_i(claims_residual),
    .low_bytes_o(residual_low), .high_bytes_o(residual_high),
    .pop_i(early_q[2] && op_i.has_residual)
  );

  logic [15:0] codes[Columns];

  for (genvar column = 0; column < Columns; column++) begin : gen_column
    logic signed [SumBits-1:0] sum;

    ferry_accumulator #(.Slots(Accumulators)) u_accumulator (
      .clk_i,
      .wide_i(op_i.input_.wide), .takes_max_i(takes_max_q),
      .read_i(reading.valid), .read_slot_i(SlotBits'(reading.slot)),
      .dot_i(convolves_q ? dots[column] : row_dots[column]), .first_pass_i(adding.first_pass),
      .write_i(writes_q), .write_slot_i(SlotBits'(writing.slot)), .sum_o(sum)
    );

    ferry_requantiser u_requantiser (
      .clk_i,
      .finishing_i(finishing_q), .table_i,
      .load_i(header[column/RecordsPerLine]),
      .requant_i(line[8*RequantBytes*(column%RecordsPerLine)+:$bits(requant_t)]),
      .early_i(early_q), .early_swap_i({early_swaps_q[4:1], adding.new_block}),
      .late_i(late_q[RequantLatency-1:2]), .late_swap_i(late_swaps_q[RequantLatency-2:2]),
      .sum_i(sum), .residual_i({residual_high[8*column+:8], residual_low[8*column+:8]}),
      .code_o(codes[column])
    );
  end

  ferry_output_writer #(.Lanes(Lanes), .Columns(Columns)) u_output (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .valid_i(late_q[RequantLatency]), .codes_i(codes),
    .write_o(output_o), .strobes_o(output_strobes_o), .word_o(output_word_o), .finished_o
  );

  logic unused_bits;
  assign unused_bits = ^{writing, header, line};
endmodule
