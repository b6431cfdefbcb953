`include "proof.svh"

// ferry_fifo gives each word once, unchanged and in order, and none that it was not given.
module fifo_proof #(
  parameter int Depth = 8
) (
  input logic clk_i,
  input logic choose_i,
  input logic push_i,
  input logic data_i,  // The queue treats all bits of a word alike.
  input logic pop_i
);
  `START_WITH_RESET

  logic valid, data, follows, chosen;
  logic [$clog2(Depth):0] level;
  logic [$clog2(Depth)+1:0] true_level, ahead;

  ferry_fifo #(.Depth(Depth)) u_fifo (
    .clk_i, .rst_ni, .push_i, .data_i, .valid_o(valid), .data_o(data), .pop_i, .level_o(level)
  );

  fifo_scoreboard #(.Depth(Depth)) u_scoreboard (
    .clk_i, .rst_ni, .choose_i, .push_i, .pushed_i(data_i), .pop_i,
    .level_o(true_level), .follows_o(follows), .ahead_o(ahead), .chosen_o(chosen)
  );

  logic withheld_q;
  always_ff @(posedge clk_i) withheld_q <= rst_ni && true_level != '0 && !valid;

  `GIVEN(NoOverflow, !push_i || level != Depth)
  `GIVEN(NoUnderflow, !pop_i || valid)

  `PROVE(LevelIsTrue, level == true_level)
  `PROVE(InventsNoWord, !valid || true_level != '0)
  `PROVE(LosesNoWord, !withheld_q || valid)
  `PROVE(KeepsOrderAndValue, !(valid && follows && ahead == '0) || data == chosen)

  // What the induction needs to know of the inside.
  logic [$clog2(Depth):0] stored;
  logic [$clog2(Depth)-1:0] place;
  assign stored = u_fifo.written_q - u_fifo.read_q;
  assign place = u_fifo.read_q + ahead - valid;
  `LEMMA(PointersMatchLevel, true_level <= Depth && true_level == stored + valid)
  `LEMMA(ChosenWordIsKept,
         !follows || (ahead < true_level &&
                      (ahead < valid || u_fifo.u_ram.gen_memory.words[place] == chosen)))
endmodule
