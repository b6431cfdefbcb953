// Runs one compute instruction at a time, on a pipeline that never stalls:
//
//   sequencer -> input reader -> array or row unit -> accumulators -> requantisers -> output writer
//                        ring ----^-------------------------------------^   ^---- residual reader
//
// Two images share the sequencer, the weights and every address. Only their codes are their own.
module ferry_compute
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Accumulators = 1024,
  parameter int WeightBytes = 4 << 20,
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic fast_clk_i,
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
  input  logic [8*Lanes-1:0] input_words_i[Images][RowTaps],
  output access_t            residual_o,
  input  logic               residual_granted_i,
  input  logic [8*Lanes-1:0] residual_words_i[Images],
  output access_t            output_o,
  output logic [Lanes-1:0]   output_strobes_o,
  output logic [8*Lanes-1:0] output_words_o[Images],

  output logic busy_o,
  output logic awaits_weights_o,
  output logic too_many_terms_o
);
  localparam int LineBytes = line_bytes(Columns);
  localparam int RecordsPerLine = LineBytes / RequantBytes;

  always_ff @(posedge clk_i) one_line_o <= op_i.opcode == OpcodeDepthwise;

  // ---- From the instruction to dot products ----

  logic sequencer_starts, has_header, has_tile, has_both, claimed_residual;
  logic [2:1] residuals_read;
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
    .residuals_i(residuals_read), .claimed_residual_o(claimed_residual),
    .tap_o(tap), .pass_o(pass), .tag_o(issued),
    .awaits_weights_o, .too_many_terms_o
  );

  logic [8*Lanes-1:0] words[Images];
  logic [8*Columns-1:0] rows[Images][RowTaps];

  ferry_input_reader #(.Lanes(Lanes), .Columns(Columns), .Images(Images)) u_input (
    .clk_i, .rst_ni, .op_i, .tap_i(tap), .reads_o(inputs_o), .words_i(input_words_i),
    .words_o(words), .rows_o(rows)
  );

  logic tile;
  logic [8*Lanes/ChainLength*Columns-1:0] slice;
  logic [HeaderCycles-1:0] header;
  logic [8*LineBytes-1:0] line;

  ferry_ring #(.Lanes(Lanes), .Columns(Columns), .Bytes(WeightBytes)) u_ring (
    .clk_i, .rst_ni,
    .one_line_i(one_line_o), .beat_valid_i(weights_valid_i), .beat_i(weights_i),
    .has_header_o(has_header), .has_tile_o(has_tile), .has_both_o(has_both),
    .runs_low_o(weights_run_low_o),
    .pass_i(pass), .tile_o(tile), .slice_o(slice), .header_o(header), .line_o(line)
  );

  logic signed [DotBits-1:0] dots[Columns][Images];

  ferry_array #(.Lanes(Lanes), .Columns(Columns), .Images(Images)) u_array (
    .clk_i, .fast_clk_i, .tile_i(tile), .slice_i(slice), .words_i(words), .dots_o(dots)
  );

  // ---- From dot products to codes ----

  logic [Columns-1:0] takes_residual, has_code;  // The columns all agree.
  logic [8*Columns-1:0] residual_bytes[Images];
  residual_byte_t residual_arrives;

  ferry_residual_reader #(.Lanes(Lanes), .Columns(Columns), .Images(Images)) u_residual (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .read_o(residual_o), .granted_i(residual_granted_i), .words_i(residual_words_i),
    .unclaimed_o(residuals_read), .claimed_i(claimed_residual),
    .arrives_o(residual_arrives), .bytes_o(residual_bytes), .pop_i(takes_residual[0])
  );

  // A tag reaches the columns' own registers a cycle before its dot products do.
  pixel_tag_t delayed;
  column_control_t control, control_q;

  ferry_shift #(.Width($bits(pixel_tag_t)), .Cycles(ReaderLatency + ArrayLatency - 3)) u_tag (
    .clk_i, .data_i(issued), .data_o(delayed)
  );

  always_ff @(posedge clk_i) begin
    control_q <= '{
      rst_n: rst_ni,
      convolves: op_i.opcode == OpcodeConvolve,
      weighs: op_i.opcode == OpcodeDepthwise,
      takes_max: op_i.opcode == OpcodeMaxPool,
      wide_input: op_i.input_.wide,
      finishing: '{
        finish: op_i.finish, wide: op_i.output_.wide, has_residual: op_i.has_residual,
        table_slot: op_i.table_slot, rises_below: op_i.rises_below, rises_above: op_i.rises_above,
        residual_zero: op_i.residual_zero, low: op_i.low, high: op_i.high
      },
      table_write: table_i, pixel: rst_ni ? delayed : '0, tile: 1'b0, residual: '0
    };
  end

  always_comb begin
    control = control_q;
    control.tile = tile;
    control.residual = residual_arrives;
  end

  // By now the ring has long read the pass out.
  assign frees_header_o = control_q.pixel.frees_header;
  assign frees_tile_o = control_q.pixel.frees_tile;

  logic [7:0] bytes[Columns][Images];

  for (genvar column = 0; column < Columns; column++) begin : gen_column
    logic signed [7:0] row_weights[RowTaps], row_codes[Images][RowTaps];
    logic [7:0] residuals[Images];

    for (genvar k = 0; k < RowTaps; k++) begin : gen_tap
      assign row_weights[k] = without_minimum(line[8*(k*Columns+column)+:8]);
      for (genvar image = 0; image < Images; image++) begin : gen_image
        assign row_codes[image][k] = rows[image][k][8*column+:8];
      end
    end
    for (genvar image = 0; image < Images; image++) begin : gen_residual
      assign residuals[image] = residual_bytes[image][8*column+:8];
    end

    ferry_column #(.Accumulators(Accumulators), .Images(Images)) u_column (
      .clk_i, .fast_clk_i,
      .control_i(control), .loads_record_i(header[column/RecordsPerLine]),
      .record_i(line[8*RequantBytes*(column%RecordsPerLine)+:$bits(requant_t)]),
      .row_weights_i(row_weights), .row_codes_i(row_codes), .dots_i(dots[column]),
      .residual_bytes_i(residuals), .takes_residual_o(takes_residual[column]),
      .valid_o(has_code[column]), .bytes_o(bytes[column])
    );
  end

  ferry_output_writer #(.Lanes(Lanes), .Columns(Columns), .Images(Images)) u_output (
    .clk_i, .rst_ni,
    .start_i, .op_i, .blocks_i,
    .valid_i(has_code[0]), .bytes_i(bytes),
    .write_o(output_o), .strobes_o(output_strobes_o), .words_o(output_words_o), .finished_o
  );

  logic unused_bits;
  assign unused_bits = ^{header, line, takes_residual, has_code};
endmodule
