// Joins a core on its own clock to the supervisor and the memory ports, which stay on the bus's.
// Each side sees what it would see of the other without it, a few cycles later.
//
// The ports finish their bursts and write the status whatever the core's clock does. That is what
// lets the engine report a lost lock.
module ferry_bridge
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic       bus_clk_i,
  input  logic       bus_rst_ni,
  input  logic       run_i,
  output logic       rested_o,
  output logic       takes_beats_o,   // As many as the read port can have in flight.
  input  logic       acknowledged_i,  // Memory answers a write burst.
  output from_core_t bus_o,
  input  to_core_t   bus_i,

  input  logic       core_clk_i,
  output logic       core_rst_no,
  output logic       core_starts_o,
  output logic       core_rested_o,
  input  from_core_t core_i,
  output to_core_t   core_o
);
  localparam int Requests = 8;
  localparam int Beats = 512;  // The depth of a block RAM.
  // The read port starts bursts for a few cycles after it should stop.
  localparam int MostWaitingBeats = Beats - BeatsInFlight - 4 * BurstBeats;
  // A write burst is an announcement and its beats.
  localparam int MostWriteBursts = Beats / (1 + BurstBeats);

  // ---- Reset ----
  //
  // When a job ends, the bus's side stops using the queues at once. It resets its ends of them only
  // once the core's side is at rest, which takes until its clock is back if that was lost.

  logic runs, linked_q;

  ferry_synchroniser u_runs (.clk_i(core_clk_i), .data_i(run_i), .data_o(runs));
  ferry_rest u_rest (.clk_i(core_clk_i), .stirs_i(runs), .rested_o(core_rested_o));
  ferry_synchroniser u_rested (.clk_i(bus_clk_i), .data_i(core_rested_o), .data_o(rested_o));

  always_ff @(posedge core_clk_i) core_rst_no <= runs;
  always_ff @(posedge bus_clk_i) begin
    linked_q <= bus_rst_ni && (run_i || (linked_q && !rested_o));
  end
  assign core_starts_o = runs && !core_rst_no;

  // ---- Reads ----

  logic [Readers-1:0] accepted_q, requested;
  read_request_t [Readers-1:0] requests;

  for (genvar i = 0; i < Readers; i++) begin : gen_reader
    logic [$clog2(Requests):0] level;

    always_ff @(posedge core_clk_i) begin
      accepted_q[i] <= core_rst_no && core_i.read_valid[i] && !accepted_q[i] &&
                       level < $bits(level)'(Requests);
    end

    ferry_async_fifo #(.Width($bits(read_request_t)), .Depth(Requests)) u_requests (
      .write_clk_i(core_clk_i), .write_rst_ni(core_rst_no),
      .push_i(accepted_q[i]), .data_i(core_i.reads[i]), .level_o(level),
      .read_clk_i(bus_clk_i), .read_rst_ni(linked_q),
      .valid_o(requested[i]), .data_o(requests[i]), .pop_i(bus_i.read_accepted[i])
    );
  end

  logic [$clog2(Beats):0] waiting_beats;
  logic has_beat, bus_reads_q, bus_reads, weights_first;
  logic [Readers-1:0] reader, beat_valid_q;
  beat_t beat, beat_q;

  ferry_async_fifo #(.Width(Readers + BeatBits), .Depth(Beats)) u_beats (
    .write_clk_i(bus_clk_i), .write_rst_ni(linked_q),
    .push_i(run_i && bus_i.beat_valid != '0), .data_i({bus_i.beat_valid, bus_i.beat}),
    .level_o(waiting_beats),
    .read_clk_i(core_clk_i), .read_rst_ni(core_rst_no),
    .valid_o(has_beat), .data_o({reader, beat}), .pop_i(has_beat)
  );

  always_ff @(posedge bus_clk_i) begin
    takes_beats_o <= waiting_beats < $bits(waiting_beats)'(MostWaitingBeats);
    bus_reads_q <= !bus_i.read_idle;
  end

  always_ff @(posedge core_clk_i) begin
    beat_valid_q <= has_beat ? reader : '0;
    beat_q <= beat;
  end

  ferry_synchroniser u_bus_reads (.clk_i(core_clk_i), .data_i(bus_reads_q), .data_o(bus_reads));
  ferry_synchroniser u_weights_first (
    .clk_i(bus_clk_i), .data_i(core_i.weights_first), .data_o(weights_first)
  );

  // ---- Writes ----

  write_request_t write, write_q;
  beat_t write_beat, write_beat_q;
  logic has_write, writes, acknowledged_q, acknowledged, unused_data;
  logic [$clog2(Beats):0] unused_writes;
  logic [$clog2(MostWriteBursts):0] unused_acknowledgements, unacknowledged_q;

  // The port's room does not yet count an announcement in write_q.
  assign writes =
      run_i && has_write && (!write.announce || (bus_i.write_has_room && !write_q.announce));

  ferry_async_fifo #(.Width($bits(write_request_t) + BeatBits), .Depth(Beats)) u_writes (
    .write_clk_i(core_clk_i), .write_rst_ni(core_rst_no),
    .push_i(core_i.write.announce || core_i.write.beat), .data_i({core_i.write, core_i.write_beat}),
    .level_o(unused_writes),
    .read_clk_i(bus_clk_i), .read_rst_ni(linked_q),
    .valid_o(has_write), .data_o({write, write_beat}), .pop_i(writes)
  );

  always_ff @(posedge bus_clk_i) begin
    write_q <= write;
    write_q.announce <= writes && write.announce;
    write_q.beat <= writes && write.beat;
    write_beat_q <= write_beat;
    acknowledged_q <= acknowledged_i;
  end

  ferry_async_fifo #(.Depth(1 << $clog2(MostWriteBursts))) u_acknowledgements (
    .write_clk_i(bus_clk_i), .write_rst_ni(linked_q),
    .push_i(run_i && acknowledged_q), .data_i(1'b0), .level_o(unused_acknowledgements),
    .read_clk_i(core_clk_i), .read_rst_ni(core_rst_no),
    .valid_o(acknowledged), .data_o(unused_data), .pop_i(acknowledged)
  );

  always_ff @(posedge core_clk_i) begin
    if (!core_rst_no) begin
      unacknowledged_q <= '0;
    end else if (core_i.write.announce != acknowledged) begin
      unacknowledged_q <= acknowledged ? unacknowledged_q - 1'b1 : unacknowledged_q + 1'b1;
    end
  end

  // ---- How the job ends. The report holds still, so only the flag needs a synchroniser. ----

  logic ended_q, ended;
  report_t report_q;

  always_ff @(posedge core_clk_i) begin
    ended_q <= core_rst_no && (ended_q || core_i.done || core_i.report.fault != FaultNone);
    if (!ended_q) report_q <= core_i.report;
  end

  ferry_synchroniser u_ended (.clk_i(bus_clk_i), .data_i(ended_q), .data_o(ended));

  // ---- What each side sees ----

  assign core_o = '{
    read_accepted: accepted_q, beat_valid: beat_valid_q, beat: beat_q,
    read_idle: !bus_reads && !has_beat,
    write_has_room: unacknowledged_q < $bits(unacknowledged_q)'(MostWriteBursts),
    write_idle: unacknowledged_q == '0
  };

  // A store lasts until its last burst is acknowledged, so its index is still when one fails.
  assign bus_o = '{
    done: ended, report: ended ? report_q : '0,
    read_valid: requested, reads: requests, weights_first: weights_first,
    write: write_q, write_beat: write_beat_q, store_index: core_i.store_index
  };

  logic unused_idle;
  assign unused_idle = bus_i.write_idle;
endmodule
