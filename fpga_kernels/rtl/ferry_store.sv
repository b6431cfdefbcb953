// Runs one store at a time: reads each burst's words, and packs them into beats.
module ferry_store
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

  output access_t            read_o,
  output logic               image_o,
  input  logic               granted_i,
  input  logic [8*Lanes-1:0] word_i,

  output write_request_t request_o,
  output beat_t          beat_o,
  input  logic           port_has_room_i,
  input  logic           port_idle_i
);
  localparam int BeatWords = BeatBytes / Lanes;

  logic burst_valid, takes_burst, walker_idle, image;
  burst_t burst;
  piece_t piece;
  assign takes_burst = burst_valid && port_has_room_i && !read_o.valid;

  ferry_transfer_walker #(.Lanes(Lanes)) u_walker (
    .clk_i, .rst_ni,
    .arguments_i, .start_i, .op_i,
    .valid_o(burst_valid), .burst_o(burst), .piece_o(piece), .image_o(image),
    .taken_i(takes_burst), .idle_o(walker_idle), .strays_o
  );

  logic [2:0] part_q;  // The next word's place in its beat.
  logic last_word, running_q, finishes;
  assign finishes = running_q && walker_idle && port_idle_i;

  ferry_loop #(.Bits($bits(piece.length))) u_words (
    .clk_i, .steps_i(piece.length), .moves_i(!read_o.valid || granted_i),
    .rewinds_i(!read_o.valid), .last_o(last_word)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      running_q <= 1'b0;
      finished_o <= 1'b0;
      read_o.valid <= 1'b0;
    end else begin
      running_q <= start_i || (running_q && !finishes);
      finished_o <= finishes;
      read_o.valid <= takes_burst || (read_o.valid && !(granted_i && last_word));
    end

    if (!read_o.valid) part_q <= piece.first;
    else if (granted_i) part_q <= part_q + 1'b1;

    if (start_i || takes_burst) image_o <= !start_i && image;
    if (start_i || (takes_burst && image != image_o)) read_o.address <= 25'(op_i.address);
    else if (granted_i) read_o.address <= advance(read_o.address, 25'd1);
  end

  logic [BeatWords-1:0] part, arrives;  // One bit set: the word's place in its beat.
  logic arrives_last;
  assign part = granted_i ? BeatWords'(1) << (int'(part_q) % BeatWords) : '0;

  ferry_delay #(.Width(BeatWords + 1), .Cycles(ActivationLatency)) u_arrival (
    .clk_i, .rst_ni, .data_i({part, granted_i && last_word}), .data_o({arrives, arrives_last})
  );

  logic full_q, full_d, last_q;
  logic [BeatWords-1:0] filled_q, filled_d;
  logic [BeatBytes-1:0] strobes;
  assign full_d = rst_ni && (arrives_last || arrives[BeatWords-1]);
  assign filled_d = arrives | (rst_ni && !full_q ? filled_q : '0);

  always_ff @(posedge clk_i) begin
    full_q <= full_d;
    last_q <= arrives_last;
    filled_q <= filled_d;
  end

  for (genvar i = 0; i < BeatWords; i++) begin : gen_part
    assign strobes[Lanes*i+:Lanes] = {Lanes{filled_q[i]}};

    // A part that gets no word of its own repeats the last, and so is never unknown.
    ferry_hold #(.Width(8 * Lanes)) u_word (
      .clk_i, .takes_next_i(full_d || !filled_d[i]), .data_i(word_i),
      .data_o(beat_o[8*Lanes*i+:8*Lanes])
    );
  end

  assign request_o = '{
    announce: takes_burst, burst: burst, beat: full_q, last: last_q, strobes: strobes
  };
endmodule
