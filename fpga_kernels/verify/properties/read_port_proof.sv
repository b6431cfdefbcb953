`include "proof.svh"

// ferry_read_port puts each request that it accepts on the AR channel, once and unchanged, and
// keeps AXI's rules there. When it says that it is idle, memory owes it nothing.
module read_port_proof
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input logic                        clk_i,
  input logic                        open_i,
  input logic [Readers-1:0]          valid_i,
  input read_request_t [Readers-1:0] requests_i,
  input logic                        weights_first_i,
  input logic                        ar_ready_i,
  input logic                        r_valid_i,
  input beat_t                       r_data_i,
  input logic                        r_last_i,
  input logic                        r_error_i
);
  `START_WITH_RESET

  logic [Readers-1:0] accepted_o, beat_valid_o;
  logic idle_o, failed_o, ar_valid_o;
  beat_t beat_o;
  index_t failed_index_o;
  burst_t ar_o;
  read_request_t request_i[Readers];
  always_comb for (int n = 0; n < Readers; n++) request_i[n] = requests_i[n];

  ferry_read_port u (.*);

  logic kept;
  channel_watch #($bits(burst_t)) u_ar (
    .clk_i, .rst_ni, .valid_i(ar_valid_o), .ready_i(ar_ready_i), .payload_i(ar_o),
    .keeps_rule_o(kept)
  );

  logic [7:0] owed_q;  // Bursts that memory has taken and not yet ended.
  logic [Readers-1:0] offered_q;
  logic holds_q, rested_q;
  burst_t held_q;

  always_ff @(posedge clk_i) begin
    owed_q <= owed_q + (ar_valid_o && ar_ready_i) - (r_valid_i && r_last_i);
    offered_q <= open_i ? valid_i : '0;
    rested_q <= idle_o && !open_i;
    holds_q <= accepted_o != '0 || (holds_q && !ar_ready_i);
    for (int n = 0; n < Readers; n++) if (accepted_o[n]) held_q <= requests_i[n].burst;
    if (!rst_ni) {owed_q, offered_q, holds_q, rested_q} <= '0;
  end

  `GIVEN(MemoryAnswersOnlyWhatWasAsked, !r_valid_i || owed_q != '0)

  `PROVE(OfferStays, kept)
  `PROVE(AcceptsOneOfferWhileOpen,
         (accepted_o & ~offered_q) == '0 && (accepted_o & (accepted_o - 1'b1)) == '0)
  `PROVE(OffersWhatItAccepted, ar_valid_o == holds_q && (!holds_q || ar_o == held_q))
  `PROVE(DropsNoRequest, accepted_o == '0 || !holds_q)
  `PROVE(EachBeatHasAnOwner, !u.r_valid_q || u.has_owner)
  `PROVE(NothingIsInFlightWhenIdle, !idle_o || (owed_q == '0 && !ar_valid_o))
  `PROVE(StaysIdleWhileClosed, !rested_q || idle_o)

  // What the induction needs to know of the inside.
  `LEMMA(CountsEveryBurst, u.bursts == 9'(owed_q) + ar_valid_o + (u.r_valid_q && u.r_last_q) &&
                           (!u.r_valid_q || u.r_last_q || owed_q != '0) &&
                           u.bursts + (accepted_o != '0) <= u.MaxBursts)
  `LEMMA(CopyMatchesChoice,
         accepted_o == '0 ||
         (u.chose_program == accepted_o[ReadProgram] && u.chose_load == accepted_o[ReadLoad]))
  `LEMMA(PointersMatchLevel, `POINTERS_MATCH(u.u_owners))
  `LEMMA(OwnerIsReady, owed_q == '0 || u.has_owner)
endmodule
