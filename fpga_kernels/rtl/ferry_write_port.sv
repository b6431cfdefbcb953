`include "ferry_assert.svh"

// Drives the AXI write channels. A burst starts only when all of its beats are here, so it can
// always be finished, whatever happens to the core.
module ferry_write_port
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,
  input  logic open_i,  // New bursts may start.

  input  write_request_t request_i,
  input  beat_t          beat_i,
  output logic           has_room_o,  // For one more burst.

  output logic quiet_o,   // Memory has acknowledged every burst that has started.
  output logic idle_o,    // And no other is announced.
  output logic failed_o,  // Until reset.

  output logic                 aw_valid_o,
  input  logic                 aw_ready_i,
  output burst_t               aw_o,
  output logic                 w_valid_o,
  input  logic                 w_ready_i,
  output beat_t                w_data_o,
  output logic [BeatBytes-1:0] w_strobes_o,
  output logic                 w_last_o,
  input  logic                 b_valid_i,
  input  logic                 b_error_i
);
  localparam int Bursts = 8;
  localparam int MaxUnacknowledged = 32;

  logic [$clog2(Bursts):0] announced, complete_q;
  logic [$clog2(MaxUnacknowledged):0] unacknowledged_q;
  logic [$clog2(Bursts*BurstBeats):0] unused_level;
  logic has_burst, has_beat, completes, starts, ends, sending_q, b_valid_q, b_error_q;

  assign completes = request_i.beat && request_i.last;
  assign starts = open_i && !sending_q && has_burst && has_beat && complete_q != '0 &&
                  !unacknowledged_q[$clog2(MaxUnacknowledged)];
  assign ends = sending_q && (!aw_valid_o || aw_ready_i) && (!w_valid_o || (w_ready_i && w_last_o));

  assign has_room_o = !announced[$clog2(Bursts)];
  assign quiet_o = unacknowledged_q == '0;
  assign idle_o = quiet_o && announced == '0;

  ferry_fifo #(.Width($bits(burst_t)), .Depth(Bursts)) u_bursts (
    .clk_i, .rst_ni,
    .push_i(request_i.announce), .data_i(request_i.burst),
    .valid_o(has_burst), .data_o(aw_o), .pop_i(ends), .level_o(announced)
  );

  ferry_fifo #(.Width(1 + BeatBytes + BeatBits), .Depth(Bursts * BurstBeats)) u_beats (
    .clk_i, .rst_ni,
    .push_i(request_i.beat), .data_i({request_i.last, request_i.strobes, beat_i}),
    .valid_o(has_beat), .data_o({w_last_o, w_strobes_o, w_data_o}),
    .pop_i(w_valid_o && w_ready_i), .level_o(unused_level)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      sending_q <= 1'b0;
      aw_valid_o <= 1'b0;
      w_valid_o <= 1'b0;
      b_valid_q <= 1'b0;
      failed_o <= 1'b0;
      complete_q <= '0;
      unacknowledged_q <= '0;
    end else begin
      sending_q <= starts || (sending_q && !ends);
      aw_valid_o <= starts || (aw_valid_o && !aw_ready_i);
      w_valid_o <= starts || (w_valid_o && !(w_ready_i && w_last_o));
      b_valid_q <= b_valid_i;
      failed_o <= failed_o || (b_valid_q && b_error_q);
      if (completes != starts) complete_q <= completes ? complete_q + 1'b1 : complete_q - 1'b1;
      if (starts != b_valid_q) begin
        unacknowledged_q <= starts ? unacknowledged_q + 1'b1 : unacknowledged_q - 1'b1;
      end
    end
    b_error_q <= b_error_i;
  end

  `FERRY_ASSERT(BurstsHaveNoGaps, w_valid_o |-> has_beat)
  `FERRY_ASSERT(EachResponseHasABurst, b_valid_q |-> !quiet_o)
endmodule
