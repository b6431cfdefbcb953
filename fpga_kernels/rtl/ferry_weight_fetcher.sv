`include "ferry_assert.svh"

// Fetches the weight streams of queued instructions, a header or tile at a time, as soon as the
// ring has room. It heeds no waits: constants never change.
module ferry_weight_fetcher
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int WeightBytes = 4 << 20,
  parameter int QueueDepth = 512
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  buffer_t constants_i,

  // A stream leaves this queue before its instruction leaves the compute queue, so there is room.
  input  logic    push_i,
  input  stream_t stream_i,

  input  logic frees_header_i,
  input  logic frees_tile_i,
  input  logic frees_one_line_i,  // If so, that is the tile's size.

  output logic          request_o,
  output read_request_t read_o,
  input  logic          accepted_i,

  output logic strays_o
);
  localparam int RingBeats = WeightBytes / line_bytes(Columns) * line_bytes(Columns) / BeatBytes;
  typedef logic [$clog2(RingBeats):0] beats_t;
  localparam beats_t HeaderBeats = beats_t'(Columns * RequantBytes / BeatBytes);
  localparam beats_t TileBeats = beats_t'(Lanes * Columns / BeatBytes);
  localparam beats_t LineBeats = beats_t'(line_bytes(Columns) / BeatBytes);

  logic queued, walking_q, takes_stream;
  stream_t next_stream, stream_q;
  logic [$clog2(QueueDepth)+1:0] unused_level;
  assign takes_stream = queued && !walking_q;

  // Twice the depth, for the instruction that the compute queue holds outside its own FIFO.
  ferry_fifo #(.Width($bits(stream_t)), .Depth(2 * QueueDepth)) u_streams (
    .clk_i, .rst_ni,
    .push_i, .data_i(stream_i),
    .valid_o(queued), .data_o(next_stream), .pop_i(takes_stream), .level_o(unused_level)
  );

  logic at_header_q, has_room_q, burster_idle, asks, block_ends;
  count_t word_q, column_tap_q, row_tap_q, block_q;
  logic [40:0] offset_q;
  beats_t length, free_q, freed_q;
  index_t index_q;

  assign length = at_header_q ? HeaderBeats : stream_q.one_line ? LineBeats : TileBeats;
  assign asks = walking_q && has_room_q && burster_idle;
  assign block_ends = at_header_q ? !stream_q.has_tiles
                                  : word_q.last && column_tap_q.last && row_tap_q.last;

  always_ff @(posedge clk_i) begin
    if (takes_stream) begin
      walking_q <= 1'b1;
      stream_q <= next_stream;
      offset_q <= 41'(next_stream.weights);
      block_q <= count_from(24'(next_stream.blocks));
    end else if (asks) begin
      index_q <= stream_q.index;
      offset_q <= offset_q + 41'(length);
      at_header_q <= block_ends;
      if (at_header_q) begin
        word_q <= count_from(24'(stream_q.words));
        column_tap_q <= count_from(24'(stream_q.column_taps));
        row_tap_q <= count_from(24'(stream_q.row_taps));
      end else begin
        word_q <= count_on(word_q, 24'(stream_q.words));
        if (word_q.last) column_tap_q <= count_on(column_tap_q, 24'(stream_q.column_taps));
        if (word_q.last && column_tap_q.last) row_tap_q <= count_on(row_tap_q, 24'd1);
      end
      if (block_ends) begin
        block_q <= count_on(block_q, 24'd1);
        walking_q <= !block_q.last;
      end
    end

    // The burster takes longer over a run than this takes to catch up with it.
    has_room_q <= free_q >= length;
    freed_q <= (frees_header_i ? HeaderBeats : '0) +
               (!frees_tile_i ? '0 : frees_one_line_i ? LineBeats : TileBeats);
    free_q <= free_q + freed_q - (asks ? length : '0);

    if (!rst_ni) begin
      walking_q <= 1'b0;
      at_header_q <= 1'b1;
      freed_q <= '0;
      free_q <= beats_t'(RingBeats);
    end
  end

  burst_t burst;
  piece_t unused_piece;
  assign read_o = '{burst: burst, index: index_q};

  ferry_burster #(.UnitBytes(BeatBytes)) u_burster (
    .clk_i, .rst_ni,
    .buffer_i(constants_i),
    .run_valid_i(walking_q && has_room_q), .run_i({offset_q, 24'(length)}), .idle_o(burster_idle),
    .valid_o(request_o), .burst_o(burst), .piece_o(unused_piece), .taken_i(accepted_i), .strays_o
  );

  logic unused_fields;
  assign unused_fields = ^{stream_q.weights, stream_q.blocks};

  `FERRY_ASSERT(FreesOnlyWhatItFetched, free_q <= beats_t'(RingBeats))
endmodule
