`include "proof.svh"

// ferry_register_slice, through which the ports reach the pins, keeps the rule of the handshake. It
// gives each word once, unchanged and in order, and none that it was not given.
module register_slice_proof (
  input logic clk_i,
  input logic choose_i,
  input logic valid_i,
  input logic data_i,  // It treats all bits of a word alike.
  input logic ready_i
);
  `START_WITH_RESET

  logic ready_o, valid_o, data_o, kept, follows, chosen;
  logic [2:0] level, ahead;

  ferry_register_slice u (.*);

  channel_watch u_offer (
    .clk_i, .rst_ni, .valid_i(valid_o), .ready_i, .payload_i(data_o), .keeps_rule_o(kept)
  );

  fifo_scoreboard u_scoreboard (
    .clk_i, .rst_ni, .choose_i, .push_i(valid_i && ready_o), .pushed_i(data_i),
    .pop_i(valid_o && ready_i),
    .level_o(level), .follows_o(follows), .ahead_o(ahead), .chosen_o(chosen)
  );

  `PROVE(OfferStays, kept)
  `PROVE(NeitherLosesNorInventsAWord, valid_o == (level != '0) && ready_o == (level < 3'd2))
  `PROVE(KeepsOrderAndValue, !(follows && ahead == '0) || data_o == chosen)

  // What the induction needs to know of the inside.
  `LEMMA(EntriesMatchLevel, level <= 3'd2 && u.newest_q == (u.oldest_q ^ level[0]))
  `LEMMA(ChosenWordIsKept, !follows || (ahead < level && u.entries[u.oldest_q^ahead[0]] == chosen))
endmodule
