`include "proof.svh"

// ferry_async_fifo gives each word once, unchanged and in order, however its two clocks interleave.
// In the copy that is proved, a clock pin says whether that clock has an edge in this step.
//
// A synchroniser may catch a changing bit as old or as new. Only one bit changes at a time, so that
// is the same as the edges coming in one order or the other.
module async_fifo_proof #(
  parameter int Depth = 8
) (
  input logic clk_i,
  input logic write_edge_i,
  input logic read_edge_i,
  input logic choose_i,
  input logic push_i,
  input logic data_i,  // The queue treats all bits of a word alike.
  input logic pop_i
);
  `START_WITH_RESET

  typedef logic [$clog2(Depth):0] count_t;

  logic valid, data, follows, chosen;
  count_t level;
  logic [$clog2(Depth)+1:0] true_level, ahead;

  ferry_async_fifo #(.Depth(Depth)) u (
    .write_clk_i(write_edge_i || !rst_ni), .write_rst_ni(rst_ni), .push_i, .data_i, .level_o(level),
    .read_clk_i(read_edge_i || !rst_ni), .read_rst_ni(rst_ni),
    .valid_o(valid), .data_o(data), .pop_i
  );

  fifo_scoreboard #(.Depth(Depth)) u_scoreboard (
    .clk_i, .rst_ni, .choose_i, .push_i(push_i && write_edge_i), .pushed_i(data_i),
    .pop_i(pop_i && read_edge_i),
    .level_o(true_level), .follows_o(follows), .ahead_o(ahead), .chosen_o(chosen)
  );

  count_t written_gray_q, read_gray_q;
  logic [1:0] withheld_q;  // For how many of the reader's edges.

  always_ff @(posedge clk_i) begin
    {written_gray_q, read_gray_q} <= {u.written_gray_q, u.read_gray_q};
    withheld_q <= !rst_ni || valid || true_level == '0 ? '0 : withheld_q + read_edge_i;
  end

  function automatic logic is_one_step(count_t from, count_t to);
    return ((from ^ to) & count_t'((from ^ to) - 1'b1)) == '0;
  endfunction

  `GIVEN(NoOverflow, !push_i || level < Depth)
  `GIVEN(NoUnderflow, !pop_i || valid)

  `PROVE(OneBitCrossesAtATime, is_one_step(written_gray_q, u.written_gray_q) &&
                               is_one_step(read_gray_q, u.read_gray_q))
  `PROVE(InventsNoWord, !valid || true_level != '0)
  `PROVE(LosesNoWord, withheld_q != 2'd3 || valid)
  `PROVE(KeepsOrderAndValue, !(valid && follows && ahead == '0) || data == chosen)

  // ---- What the induction needs to know of the inside ----

  // How far a count is ahead of the stalest one.
  function automatic count_t lead(count_t gray);
    count_t count;
    for (int i = 0; i < $bits(count_t); i++) count[i] = ^(gray >> i);
    return count - u.seen_read_q;
  endfunction

  count_t stored;
  logic [$clog2(Depth)-1:0] place;
  assign stored = u.written_q - u.read_q;
  assign place = u.read_q + ahead - valid;

  `LEMMA(CountsAreInOrder,
         u.written_gray_q == (u.written_q ^ u.written_q >> 1) &&
         u.read_gray_q == (u.read_q ^ u.read_q >> 1) &&
         lead(u.u_read.settled_q) <= lead(u.u_read.caught_q) &&
         lead(u.u_read.caught_q) <= lead(u.read_gray_q) &&
         lead(u.read_gray_q) <= lead(u.u_written.settled_q) &&
         lead(u.u_written.settled_q) <= lead(u.u_written.caught_q) &&
         lead(u.u_written.caught_q) <= level && level <= Depth && true_level == stored + 32'(valid))
  `LEMMA(NewsIsOnItsWay,
         valid || ((withheld_q < 2'd1 || u.u_written.caught_q != u.read_gray_q) &&
                   (withheld_q < 2'd2 || u.u_written.settled_q != u.read_gray_q)))
  `LEMMA(ChosenWordIsKept,
         !follows || (ahead < true_level &&
                      (ahead < valid || u.u_ram.gen_memory.words[place] == chosen)))
endmodule
