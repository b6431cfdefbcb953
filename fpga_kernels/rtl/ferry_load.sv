// Runs one load at a time. A burst is asked for only when there is room for it here, so a load
// that waits for a bank never holds up the weights behind it on the bus.
module ferry_load
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  arguments_t arguments_i,
  input  logic       start_i,
  input  transfer_t  op_i,
  output logic       finished_o,
  output logic       strays_o,

  output logic   request_o,
  output burst_t burst_o,
  input  logic   accepted_i,
  input  logic   beat_valid_i,
  input  beat_t  beat_i,

  output access_t            write_o,
  output logic               image_o,
  output logic [8*Lanes-1:0] word_o,
  input  logic               granted_i
);
  localparam int Bursts = LoadBurstsInFlight;
  localparam int BeatWords = BeatBytes / Lanes;

  logic burst_valid, walker_idle, asked_image;
  piece_t asked;
  logic [$clog2(Bursts):0] bursts_q;  // Asked for, and not yet taken apart.
  assign request_o = burst_valid && !bursts_q[$clog2(Bursts)];

  ferry_transfer_walker #(.Lanes(Lanes)) u_walker (
    .clk_i, .rst_ni,
    .arguments_i, .start_i, .op_i,
    .valid_o(burst_valid), .burst_o, .piece_o(asked), .image_o(asked_image),
    .taken_i(accepted_i), .idle_o(walker_idle), .strays_o
  );

  // ---- From bursts to words ----

  logic has_piece, next_image, has_beat, has_room, moves, last_word, takes_piece;
  piece_t next_piece;
  beat_t beat;
  logic [$clog2(Bursts):0] unused_pieces;
  logic [$clog2(Bursts*BurstBeats):0] unused_beats;

  // The burst that is being taken apart, and its next word's place in a beat.
  logic active_q, image_q;
  logic [2:0] part_q, part_d;

  assign moves = active_q && has_beat && has_room && image_q == image_o;
  assign takes_piece = !active_q || (moves && last_word);
  assign part_d = 3'(BeatWords - 1) & (takes_piece ? next_piece.first :
                                       moves       ? part_q + 1'b1 : part_q);

  ferry_fifo #(.Width(1 + $bits(piece_t)), .Depth(Bursts)) u_pieces (
    .clk_i, .rst_ni,
    .push_i(accepted_i), .data_i({asked_image, asked}),
    .valid_o(has_piece), .data_o({next_image, next_piece}), .pop_i(takes_piece && has_piece),
    .level_o(unused_pieces)
  );

  ferry_fifo #(.Width(BeatBits), .Depth(Bursts * BurstBeats)) u_beats (
    .clk_i, .rst_ni,
    .push_i(beat_valid_i), .data_i(beat_i),
    .valid_o(has_beat), .data_o(beat),
    .pop_i(moves && (last_word || part_q == 3'(BeatWords - 1))), .level_o(unused_beats)
  );

  ferry_loop #(.Bits($bits(next_piece.length))) u_words (
    .clk_i, .steps_i(next_piece.length), .moves_i(!active_q || moves), .rewinds_i(!active_q),
    .last_o(last_word)
  );

  logic [8*Lanes-1:0] word;

  for (genvar low = 0; low < 8 * Lanes; low += SliceBits) begin : gen_slice
    logic [2:0] part;
    ferry_local #(.Width(3)) u_part (.clk_i, .data_i(part_d), .data_o(part));
    assign word[low+:SliceBits] = beat[8*Lanes*(int'(part)%BeatWords)+low+:SliceBits];
  end

  // ---- Writing them. A grant comes too late in its cycle to reach the queues. ----

  logic writes;
  word_address_t address_q;
  assign write_o = '{valid: writes, address: address_q};

  ferry_register_slice #(.Width(8 * Lanes)) u_word (
    .clk_i, .rst_ni,
    .valid_i(moves), .ready_o(has_room), .data_i(word),
    .valid_o(writes), .ready_i(granted_i), .data_o(word_o)
  );

  logic running_q, burst_ended_q, changes_image, finishes;
  assign changes_image = active_q && image_q != image_o && !writes;
  assign finishes = running_q && walker_idle && bursts_q == '0 && !writes;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      running_q <= 1'b0;
      finished_o <= 1'b0;
      active_q <= 1'b0;
      burst_ended_q <= 1'b0;
      bursts_q <= '0;
    end else begin
      running_q <= start_i || (running_q && !finishes);
      finished_o <= finishes;
      if (takes_piece) active_q <= has_piece;
      burst_ended_q <= moves && last_word;
      if (accepted_i != burst_ended_q) bursts_q <= accepted_i ? bursts_q + 1'b1 : bursts_q - 1'b1;
    end

    part_q <= part_d;
    if (takes_piece) image_q <= next_image;
    if (start_i || changes_image) begin
      image_o <= !start_i;
      address_q <= 25'(op_i.address);
    end else if (granted_i) begin
      address_q <= advance(address_q, 25'd1);
    end
  end
endmodule
