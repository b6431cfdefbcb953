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

  logic queued, holds_q, holds_d, walking_q, takes_stream;
  stream_t next_stream, stream;
  logic [$clog2(QueueDepth)+1:0] unused_level;
  assign takes_stream = queued && !holds_q;

  // Twice the depth, for the instruction that the compute queue holds outside its own FIFO.
  ferry_fifo #(.Width($bits(stream_t)), .Depth(2 * QueueDepth)) u_streams (
    .clk_i, .rst_ni,
    .push_i, .data_i(stream_i),
    .valid_o(queued), .data_o(next_stream), .pop_i(takes_stream), .level_o(unused_level)
  );

  ferry_hold #(.Width($bits(stream_t))) u_stream (
    .clk_i, .takes_next_i(!holds_d), .data_i(next_stream), .data_o(stream)
  );

  logic at_header_q, has_room_q, burster_idle, asks, block_ends, stream_ends;
  logic last_word, last_column_tap, last_row_tap, last_block;
  logic [40:0] offset_q;
  beats_t length, free_q, freed_q, asked_q;
  index_t index_q;

  assign length = at_header_q ? HeaderBeats : stream.one_line ? LineBeats : TileBeats;
  assign asks = walking_q && has_room_q && burster_idle;
  assign block_ends = at_header_q ? !stream.has_tiles
                                  : last_word && last_column_tap && last_row_tap;
  assign stream_ends = asks && block_ends && last_block;
  assign holds_d = rst_ni && (holds_q ? !stream_ends : queued);

  logic word_moves, column_tap_moves, row_tap_moves;

  ferry_carries #(.Loops(3)) u_carries (
    .rewinds_i(at_header_q), .steps_i(asks), .lasts_i({last_column_tap, last_word}),
    .moves_o({row_tap_moves, column_tap_moves, word_moves})
  );

  ferry_loop u_word (
    .clk_i, .steps_i(stream.words), .moves_i(word_moves), .rewinds_i(at_header_q),
    .last_o(last_word)
  );
  ferry_loop u_column_tap (
    .clk_i, .steps_i(stream.column_taps), .moves_i(column_tap_moves), .rewinds_i(at_header_q),
    .last_o(last_column_tap)
  );
  ferry_loop u_row_tap (
    .clk_i, .steps_i(stream.row_taps), .moves_i(row_tap_moves), .rewinds_i(at_header_q),
    .last_o(last_row_tap)
  );
  ferry_loop u_block (
    .clk_i, .steps_i(stream.blocks), .moves_i(!walking_q || (asks && block_ends)),
    .rewinds_i(!walking_q), .last_o(last_block)
  );

  always_ff @(posedge clk_i) begin
    holds_q <= holds_d;
    walking_q <= holds_q && holds_d;

    if (!walking_q) offset_q <= 41'(stream.weights);
    else if (asks) offset_q <= offset_q + 41'(length);

    if (asks) begin
      index_q <= stream.index;
      at_header_q <= block_ends;
    end

    // The burster takes longer over a run than this takes to catch up with it.
    has_room_q <= free_q >= length;
    asked_q <= asks ? length : '0;
    freed_q <= (frees_header_i ? HeaderBeats : '0) +
               (!frees_tile_i ? '0 : frees_one_line_i ? LineBeats : TileBeats);
    free_q <= free_q + freed_q - asked_q;

    if (!rst_ni) begin
      at_header_q <= 1'b1;
      asked_q <= '0;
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

  `FERRY_ASSERT(FreesOnlyWhatItFetched, free_q <= beats_t'(RingBeats))
endmodule
