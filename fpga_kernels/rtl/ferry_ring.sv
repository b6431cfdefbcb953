`include "ferry_assert.svh"

// Holds the weight streams between card memory and the array.
//
// When a pass starts, its tile is read out in 16 slices, timed to meet the pass's first word in the
// array. A block's first pass is followed by its Requant records. A tile for the row unit
// is one line, but keeps the same schedule.
module ferry_ring
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Bytes = 4 << 20,
  localparam int LineBytes = line_bytes(Columns),
  localparam int SliceBytes = Lanes / ChainLength * Columns
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic  one_line_i,  // The instruction's tiles are the row unit's.
  input  logic  beat_valid_i,
  input  beat_t beat_i,

  // What has arrived and not been read yet. These lag a pass by three cycles.
  output logic has_header_o,
  output logic has_tile_o,
  output logic has_both_o,
  output logic runs_low_o,

  input  pass_t                   pass_i,
  output logic                    tile_o,  // ReaderLatency - 1 cycles after pass_i.
  output logic [8*SliceBytes-1:0] slice_o,
  output logic [8*RowTaps*Columns-1:0] row_weights_o,
  output logic [HeaderCycles-1:0] header_o,  // Bit n: line_o is line n of a block's records.
  output logic [8*LineBytes-1:0]  line_o
);
  localparam int Lines = Bytes / LineBytes;
  localparam int BeatsPerLine = LineBytes / BeatBytes;
  localparam int SlicesPerLine = LineBytes / SliceBytes;
  localparam int HeaderLines = Columns * RequantBytes / LineBytes;
  localparam int TileLines = Lanes * Columns / LineBytes;
  localparam int LowLines = (Bytes / 2 < LowRingBytes ? Bytes / 2 : LowRingBytes) / LineBytes;
  localparam int RamLatency = ReaderLatency - 5;

  typedef logic [$clog2(Lines)-1:0] line_t;
  typedef logic [$clog2(Lines):0] level_t;

  function automatic line_t after(line_t line, int lines);
    return line >= line_t'(Lines - lines) ? line - line_t'(Lines - lines) : line + line_t'(lines);
  endfunction

  // ---- Filling ----

  logic [BeatsPerLine-1:0] part_q;  // One bit set: which beat of its line comes next.
  beat_t [BeatsPerLine-1:0] beats_q;
  line_t write_line_q;
  logic line_arrived_q;
  level_t unread_q, taken, tile_lines_q, both_lines_q;

  assign taken = pass_i.header ? (pass_i.fresh ? both_lines_q : level_t'(HeaderLines))
                               : (pass_i.fresh ? tile_lines_q : '0);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      part_q <= BeatsPerLine'(1);
      write_line_q <= '0;
      line_arrived_q <= 1'b0;
      unread_q <= '0;
    end else begin
      if (beat_valid_i) part_q <= BeatsPerLine'({part_q, part_q[BeatsPerLine-1]});
      if (line_arrived_q) write_line_q <= after(write_line_q, 1);
      line_arrived_q <= beat_valid_i && part_q[BeatsPerLine-1];
      unread_q <= unread_q + level_t'(line_arrived_q) - taken;
    end
    for (int i = 0; i < BeatsPerLine; i++) begin
      if (beat_valid_i && part_q[i]) beats_q[i] <= beat_i;
    end
    has_header_o <= unread_q >= level_t'(HeaderLines);
    has_tile_o <= unread_q >= tile_lines_q;
    has_both_o <= unread_q >= both_lines_q;
    tile_lines_q <= one_line_i ? level_t'(1) : level_t'(TileLines);
    both_lines_q <= one_line_i ? level_t'(HeaderLines + 1) : level_t'(HeaderLines + TileLines);
    runs_low_o <= unread_q < level_t'(LowLines);
  end

  // ---- Where a pass's weights are ----

  logic starts_q, with_header_q, with_tile_q;
  line_t cursor_q, header_line_q, first_tile_q, tile_line_q;

  always_ff @(posedge clk_i) begin
    starts_q <= rst_ni && (pass_i.header || pass_i.tile);
    with_header_q <= pass_i.header;
    with_tile_q <= pass_i.tile;

    if (pass_i.header) begin
      header_line_q <= cursor_q;
      first_tile_q <= after(cursor_q, HeaderLines);
    end
    tile_line_q <= pass_i.header ? after(cursor_q, HeaderLines) :
                   pass_i.rewind ? first_tile_q : cursor_q;

    if (!rst_ni) cursor_q <= '0;
    else if (starts_q) cursor_q <= !with_tile_q ? tile_line_q :
                                   one_line_i   ? after(tile_line_q, 1) : after(tile_line_q, TileLines);
  end

  // ---- Reading them out ----

  typedef struct packed {
    logic valid;
    logic reads;
    logic [3:0] link;
  } slice_read_t;

  slice_read_t slice_q;
  logic header_follows_q;
  logic [HeaderCycles-1:0] header_q;
  line_t read_line_q;

  logic last_slice, last_of_line;
  assign last_slice = slice_q.valid && slice_q.link == 4'(ChainLength - 1);
  assign last_of_line = int'(slice_q.link) % SlicesPerLine == SlicesPerLine - 1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      slice_q.valid <= 1'b0;
      header_q <= '0;
    end else begin
      slice_q.valid <= starts_q || (slice_q.valid && !last_slice);
      header_q <= HeaderCycles'(HeaderLines'({header_q, last_slice && header_follows_q}));
    end

    if (starts_q) begin
      slice_q.reads <= with_tile_q;
      slice_q.link <= '0;
      header_follows_q <= with_header_q;
      read_line_q <= tile_line_q;
    end else if (last_slice) begin
      read_line_q <= header_line_q;
    end else begin
      slice_q.link <= slice_q.link + 1'b1;
      if (one_line_i) slice_q.reads <= 1'b0;
      if (!slice_q.valid || last_of_line) read_line_q <= after(read_line_q, 1);
    end
  end

  // One memory for whole lines, not one for each beat: 2,048 bits fill 29 URAMs' width, not 32.
  ferry_ram #(.Width(8 * LineBytes), .Depth(Lines), .Latency(RamLatency), .Ultra(1'b1)) u_lines (
    .clk_i,
    .write_i(line_arrived_q), .write_address_i(write_line_q), .write_data_i(beats_q),
    .read_i((slice_q.valid && slice_q.reads) || header_q != '0),
    .read_address_i(read_line_q), .read_data_o(line_o)
  );

  slice_read_t arriving, arrived_q;

  ferry_delay #(.Width($bits(slice_read_t) + HeaderCycles), .Cycles(RamLatency)) u_arrival (
    .clk_i, .rst_ni, .data_i({slice_q, header_q}), .data_o({arriving, header_o})
  );

  logic [8*SliceBytes-1:0] stored_q;
  logic [8*RowTaps*Columns-1:0] row_weights_q;

  always_ff @(posedge clk_i) begin
    arrived_q <= arriving;
    row_weights_o <= row_weights_q;
    if (arriving.valid && arriving.reads && one_line_i) row_weights_q <= line_o[0+:8*RowTaps*Columns];
    if (arriving.valid && arriving.reads && !one_line_i) begin
      stored_q <= line_o[8*SliceBytes*(int'(arriving.link)%SlicesPerLine)+:8*SliceBytes];
    end
    tile_o <= arrived_q.valid && arrived_q.reads && arrived_q.link == '0;
  end

  for (genvar row = 0; row < Lanes / ChainLength; row++) begin : gen_row
    logic [Columns-1:0][7:0] stored, weights_q;
    assign stored = stored_q[8*Columns*row+:8*Columns];
    assign slice_o[8*Columns*row+:8*Columns] = weights_q;

    always_ff @(posedge clk_i) begin
      if (arrived_q.valid && arrived_q.reads) begin
        for (int column = 0; column < Columns; column++) begin
          weights_q[column] <= without_minimum(stored[column]);
        end
      end
    end
  end

  `FERRY_ASSERT(ReadsOnlyWhatHasArrived, unread_q >= taken)
  `FERRY_ASSERT(NeverOverfills, unread_q <= level_t'(Lines))
  `FERRY_ASSERT(OnePassAtATime, starts_q |-> !slice_q.valid || (last_slice && !header_follows_q))
endmodule
