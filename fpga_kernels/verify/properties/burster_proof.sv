`include "proof.svh"

// Whatever run ferry_burster is given, each of its bursts lies inside the buffer. Addresses have
// all their 64 bits.
module burster_proof
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int UnitBytes = 64
) (
  input logic    clk_i,
  input buffer_t any_buffer_i,
  input logic    run_valid_i,
  input run_t    run_i,
  input logic    taken_i
);
  `START_WITH_RESET

  localparam int UnitBits = $clog2(UnitBytes);
  localparam int BeatUnits = BeatBytes / UnitBytes;

  logic idle_o, valid_o, strays_o;
  burst_t burst_o;
  piece_t piece_o;

  // It may change between runs. The supervisor starts no job whose buffers are not on a beat.
  buffer_t buffer_i, buffer_q;
  assign buffer_i = idle_o ? any_buffer_i : buffer_q;
  always_ff @(posedge clk_i) buffer_q <= buffer_i;
  `GIVEN(BufferStartsOnABeat, buffer_i.address % BeatBytes == 0)

  ferry_burster #(.UnitBytes(UnitBytes)) u (.*);

  logic kept;
  channel_watch #($bits(burst_t)) u_offer (
    .clk_i, .rst_ni, .valid_i(valid_o), .ready_i(taken_i), .payload_i(burst_o), .keeps_rule_o(kept)
  );

  logic [63:0] offset;
  logic [64:0] burst_bytes;
  assign offset = burst_o.address - buffer_i.address;
  assign burst_bytes = (65'(burst_o.last_beat) + 1) * BeatBytes;

  `GIVEN(RunIsNotEmpty, run_i.length != '0)  // The dispatcher refuses a count of 0.

  `PROVE(StaysInsideItsBuffer, !valid_o || offset + burst_bytes <= buffer_i.bytes)
  `PROVE(StartsOnABeat, !valid_o || burst_o.address % BeatBytes == 0)
  `PROVE(StaysInside4KiB, !valid_o || burst_o.address[11:0] + burst_bytes <= 4096)
  `PROVE(OfferStays, kept)

  // What the induction needs to know of the inside.
  localparam logic [2:0] Check = 3'd1, Cut = 3'd2;  // Of its states.
  logic cutting;
  logic [41:0] done;  // Units of the buffer before the next burst.
  assign cutting = 3'(u.state_q) == Cut || valid_o;
  logic [41:0] end_q;
  always_ff @(posedge clk_i) if (idle_o) end_q <= 42'(run_i.offset) + 42'(run_i.length);
  assign done = end_q - 42'(u.left_q);

  `LEMMA(RestOfRunEndsAtItsEnd,
         !(cutting || 3'(u.state_q) == Check) ||
         (u.left_q != '0 && u.left_q <= end_q &&
          u.unit_q == buffer_q.address[63:UnitBits] + (64 - UnitBits)'(done)))
  `LEMMA(RunWasChecked, cutting ? end_q <= u.size : 3'(u.state_q) != Check || u.end_q == end_q)
  `LEMMA(BurstIsCutFromTheRest,
         !valid_o || (u.length_q == u.length_d && u.final_q == (u.left_q <= 24'(u.room))))
endmodule
