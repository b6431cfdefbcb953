`include "proof.svh"

// ferry_write_port sends each burst that is announced to it, once and unchanged, and keeps AXI's
// rules on the AW and W channels. When it says that it is quiet, memory owes it nothing.
module write_port_proof
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input logic           clk_i,
  input logic           open_i,
  input write_request_t request_i,
  input beat_t          beat_i,
  input logic           aw_ready_i,
  input logic           w_ready_i,
  input logic           b_valid_i,
  input logic           b_error_i
);
  `START_WITH_RESET

  logic has_room_o, quiet_o, idle_o, failed_o, aw_valid_o, w_valid_o, w_last_o;
  burst_t aw_o;
  beat_t w_data_o;
  logic [BeatBytes-1:0] w_strobes_o;

  ferry_write_port u (.*);

  logic aw_kept, w_kept;
  channel_watch #($bits(burst_t)) u_aw (
    .clk_i, .rst_ni, .valid_i(aw_valid_o), .ready_i(aw_ready_i), .payload_i(aw_o),
    .keeps_rule_o(aw_kept)
  );
  channel_watch #(1 + BeatBytes + BeatBits) u_w (
    .clk_i, .rst_ni, .valid_i(w_valid_o), .ready_i(w_ready_i),
    .payload_i({w_last_o, w_strobes_o, w_data_o}), .keeps_rule_o(w_kept)
  );

  // ---- Bursts are numbered as they are announced, and beats within their burst ----

  localparam int Bursts = u.u_bursts.Depth;
  localparam int Beats = u.u_beats.Depth;
  typedef logic [$clog2(Bursts):0] number_t;
  typedef logic [$clog2(Beats):0] place_t;
  typedef struct packed {
    number_t burst;
    logic [$clog2(BurstBeats)-1:0] beat;
  } tag_t;

  logic [63:0] addresses_q[Bursts];
  logic [Bursts-1:0][$clog2(BurstBeats)-1:0] last_beats_q;
  number_t announced_q, addressed_q;
  tag_t filled_q, sent_q;  // The next beat to come, and to go.

  function automatic logic [$clog2(BurstBeats)-1:0] last_beat_of(number_t number);
    return last_beats_q[$clog2(Bursts)'(number)];
  endfunction

  function automatic burst_t burst_of(number_t number);
    return {addresses_q[$clog2(Bursts)'(number)], last_beat_of(number)};
  endfunction

  function automatic logic is_last(tag_t tag);
    return tag.beat == last_beat_of(tag.burst);
  endfunction

  function automatic tag_t after(tag_t tag);
    return is_last(tag) ? '{burst: tag.burst + 1'b1, beat: '0} : tag + 1'b1;
  endfunction

  logic aw, w;
  logic [7:0] owed_addresses_q, owed_lasts_q;  // That memory has taken and not yet answered.
  logic rested_q;
  assign aw = aw_valid_o && aw_ready_i;
  assign w = w_valid_o && w_ready_i;

  always_ff @(posedge clk_i) begin
    if (request_i.announce) begin
      addresses_q[$clog2(Bursts)'(announced_q)] <= request_i.burst.address;
      last_beats_q[$clog2(Bursts)'(announced_q)] <= request_i.burst.last_beat;
    end
    announced_q <= announced_q + request_i.announce;
    addressed_q <= addressed_q + aw;
    if (request_i.beat) filled_q <= after(filled_q);
    if (w) sent_q <= after(sent_q);
    owed_addresses_q <= owed_addresses_q + aw - b_valid_i;
    owed_lasts_q <= owed_lasts_q + (w && w_last_o) - b_valid_i;
    rested_q <= (quiet_o && !open_i) || idle_o;
    if (!rst_ni) begin
      {announced_q, addressed_q, filled_q, sent_q, owed_addresses_q, owed_lasts_q, rested_q} <= '0;
    end
  end

  `GIVEN(AnnouncesOnlyWithRoom, !request_i.announce || has_room_o)
  `GIVEN(BeatsFollowTheirBurst,
         !request_i.beat || (filled_q.burst != announced_q && request_i.last == is_last(filled_q)))
  `GIVEN(MemoryAnswersOnlyWholeBursts,
         !b_valid_i || (owed_addresses_q != '0 && owed_lasts_q != '0))

  `PROVE(OffersStay, aw_kept && w_kept)
  `PROVE(SendsWhatWasAnnounced,
         !aw_valid_o || (addressed_q != announced_q && aw_o == burst_of(addressed_q)))
  `PROVE(LastBeatMatchesLength, !w_valid_o || w_last_o == is_last(sent_q))
  `PROVE(BurstsHaveNoGaps, (sent_q.beat == '0 || w_valid_o) && (!w_valid_o || u.has_beat))
  `PROVE(NothingIsInFlightWhenQuiet,
         !quiet_o || (owed_addresses_q == '0 && owed_lasts_q == '0 && !aw_valid_o && !w_valid_o))
  `PROVE(StaysQuietWhileClosed, !rested_q || quiet_o)

  // ---- What the induction needs to know of the inside ----

  number_t oldest, complete;
  place_t first_place;
  assign oldest = announced_q - u.announced;
  assign complete = filled_q.burst - oldest;
  assign first_place = u.u_beats.read_q - u.has_beat;

  `LEMMA(PointersMatchLevels, `POINTERS_MATCH(u.u_bursts) && `POINTERS_MATCH(u.u_beats) &&
                              u.u_bursts.written_q == announced_q)
  `LEMMA(OneBurstAtATime,
         u.sending_q == (aw_valid_o || w_valid_o) && (!u.sending_q || u.has_burst) &&
         addressed_q == number_t'(oldest + (u.sending_q && !aw_valid_o)) &&
         sent_q.burst == number_t'(oldest + (u.sending_q && !w_valid_o)))
  `LEMMA(CountsEveryBurst,
         complete <= u.announced && complete == u.complete_q + 32'(u.sending_q) &&
         u.unacknowledged_q <= u.MaxUnacknowledged &&
         u.unacknowledged_q == 32'(owed_addresses_q) + aw_valid_o + u.b_valid_q &&
         u.unacknowledged_q == 32'(owed_lasts_q) + w_valid_o + u.b_valid_q)
  `LEMMA(FillsAnAnnouncedBurst,
         filled_q.beat <= (filled_q.burst == announced_q ? '0 : last_beat_of(filled_q.burst)))
  `LEMMA(HeadsAreKept, (!u.has_burst || aw_o == burst_of(oldest)) &&
                       (!u.has_beat || w_last_o == is_last(sent_q)))

  for (genvar n = 0; n < Bursts; n++) begin : gen_burst
    `LEMMA(BurstIsKept,
           $clog2(Bursts)'(n - oldest) >= u.announced ||
           u.u_bursts.u_ram.gen_memory.words[n] == burst_of(n))
  end

  // Each announced burst has its places in the queue of beats, up to the one for its last.
  place_t [Bursts-1:0] ends_q;
  place_t free_q;

  always_ff @(posedge clk_i) begin
    if (request_i.announce) begin
      ends_q[$clog2(Bursts)'(announced_q)] <= free_q + request_i.burst.last_beat;
      free_q <= free_q + request_i.burst.last_beat + 1'b1;
    end
    if (!rst_ni) free_q <= '0;
  end

  function automatic place_t place_of(tag_t tag);
    return tag.burst == announced_q ? free_q :
           ends_q[$clog2(Bursts)'(tag.burst)] - last_beat_of(tag.burst) + tag.beat;
  endfunction

  `LEMMA(PointersAreInTheirBursts,
         place_of(filled_q) == u.u_beats.written_q && place_of(sent_q) == first_place &&
         sent_q.beat <= last_beat_of(sent_q.burst))

  logic [Bursts-1:0] unsent;
  for (genvar n = 0; n < Bursts; n++) begin : gen_place
    number_t number;
    assign number = sent_q.burst + n;
    assign unsent[n] = n < number_t'(announced_q - sent_q.burst);
    `LEMMA(BurstsLieEndToEnd,
           !unsent[n] || place_of({number + 1'b1, $bits(sent_q.beat)'(0)}) ==
                         place_t'(ends_q[$clog2(Bursts)'(number)] + 1'b1))
  end

  for (genvar n = 0; n < Beats; n++) begin : gen_beat
    logic ends_a_burst;
    always_comb begin
      ends_a_burst = 1'b0;
      for (int k = 0; k < Bursts; k++) begin
        ends_a_burst |= unsent[k] &&
                        $clog2(Beats)'(ends_q[$clog2(Bursts)'(sent_q.burst + k)] - n) == '0;
      end
    end
    `LEMMA(LastBeatsAreMarked,
           $clog2(Beats)'(n - first_place) >= u.u_beats.level_o ||
           u.u_beats.u_ram.gen_memory.words[n][BeatBytes+BeatBits] == ends_a_burst)
  end
endmodule
