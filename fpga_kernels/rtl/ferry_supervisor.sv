// Takes a job from start to done. However the program ends, the steps are the same: start no more
// bursts, reset the core, let the bus drain, and write the status block.
module ferry_supervisor
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter engine_shape_t Shape = '0
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic       started_i,
  input  arguments_t arguments_i,
  output logic       done_o,
  output report_t    report_o,  // The job's first fault.
  output logic       idle_o,

  output logic      core_rst_no = 1'b0,  // Another clock may look before the first reset.
  input  logic      core_clocked_i,  // Its clock is steady.
  input  logic      core_rested_i,   // It may start.
  input  logic      core_halted_i,   // It has felt its reset, and its counters are final.
  input  logic      core_done_i,
  input  report_t   core_report_i,
  input  counters_t counters_i,

  output logic   ports_rst_no,
  output logic   reads_open_o,
  output logic   writes_open_o,
  input  logic   bus_quiet_i,
  input  logic   writes_idle_i,
  input  logic   read_failed_i,
  input  index_t read_index_i,
  input  logic   write_failed_i,
  input  index_t write_index_i,

  output logic           owns_writes_o,
  output write_request_t write_o,
  output beat_t          beat_o
);
  localparam int ByteBits = $clog2(BeatBytes);

  typedef enum logic [2:0] {Idle, Check, Run, Drain, Flush, Report, Acknowledge, Done} state_e;
  state_e state_q, state_d;

  // A buffer that starts inside a beat cannot be used without touching what lies before it.
  logic status_misaligned_q, cut_short_q, misaligned;
  logic [4:0] buffers_misaligned_q;
  assign misaligned = status_misaligned_q || buffers_misaligned_q != '0;

  function automatic logic is_inside_a_beat(logic [63:0] address);
    logic unused_beat = ^address;
    return ByteBits'(address) != '0;
  endfunction

  always_ff @(posedge clk_i) begin
    status_misaligned_q <= is_inside_a_beat(arguments_i.status);
    buffers_misaligned_q <= {
      is_inside_a_beat(arguments_i.program_), is_inside_a_beat(arguments_i.constants),
      is_inside_a_beat(arguments_i.input_), is_inside_a_beat(arguments_i.output_),
      is_inside_a_beat(arguments_i.scratch)
    };
    cut_short_q <= $clog2(ComputeBytes)'(arguments_i.program_bytes) != '0;
  end

  // A job may come while the MMCM is still finding its lock. It waits for two attempts.
  logic [LockBits+1:0] waited_q;
  logic core_ready, begins;
  assign core_ready = core_clocked_i && core_rested_i;
  assign begins = idle_o && started_i && (core_ready || waited_q[LockBits+1]);
  always_ff @(posedge clk_i) waited_q <= idle_o && started_i ? waited_q + 1'b1 : '0;

  logic faulted, fails, checked_q, sound_q, ended_q, drained_q, acknowledged_q;
  assign faulted = report_o.fault != FaultNone;
  assign fails =
      !core_clocked_i || read_failed_i || write_failed_i || core_report_i.fault != FaultNone;

  logic runs, flushes;
  assign runs = state_q == Check && sound_q;
  assign flushes = state_q == Drain && drained_q && core_halted_i;

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle: if (begins) state_d = Check;
      Check: if (checked_q) state_d = sound_q ? Run : Drain;
      Run: if (ended_q) state_d = Drain;
      Drain: if (flushes) state_d = Flush;
      Flush: state_d = status_misaligned_q ? Done : Report;
      Report: state_d = Acknowledge;
      Acknowledge: if (acknowledged_q) state_d = Done;
      Done: state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= rst_ni ? state_d : Idle;
    // Each wide condition has a register of its own, and so moves the state a cycle later.
    checked_q <= state_q == Check;
    sound_q <= state_q == Check && !faulted && !misaligned && !cut_short_q;
    ended_q <= state_q == Run && (fails || core_done_i);
    drained_q <= state_q == Drain && bus_quiet_i;
    acknowledged_q <= state_q == Acknowledge && writes_idle_i;
    // The core outlives the open ports by a cycle, so a burst being accepted stays whole.
    core_rst_no <= rst_ni && reads_open_o;
    ports_rst_no <= rst_ni && (idle_o ? begins : !flushes && !done_o);
    owns_writes_o <= !(runs || reads_open_o);
  end

  assign reads_open_o = state_q == Run && !ended_q;
  assign writes_open_o = reads_open_o || (state_q == Acknowledge && !acknowledged_q);
  assign idle_o = state_q == Idle;
  assign done_o = state_q == Done;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      report_o <= '{fault: FaultNone, index: '0};
    end else if (begins) begin
      report_o <= '{fault: core_ready ? FaultNone : FaultLostLock, index: '0};
    end else if (state_q == Check && !faulted) begin
      if (misaligned) report_o.fault <= FaultStrayAccess;
      else if (cut_short_q) report_o.fault <= FaultBadInstruction;
    end else if (state_q == Run && !ended_q && fails) begin
      if (!core_clocked_i) report_o.fault <= FaultLostLock;
      else if (read_failed_i) report_o <= '{fault: FaultBusError, index: read_index_i};
      else if (write_failed_i) report_o <= '{fault: FaultBusError, index: write_index_i};
      else report_o <= core_report_i;
    end else if (state_q == Acknowledge && write_failed_i && !faulted) begin
      report_o.fault <= FaultBusError;  // Of the status block itself: only the register tells.
    end
  end

  status_t status;
  assign status = '{
    job: arguments_i.job, version: 16'(Version), shape: Shape,
    fault: report_o.fault, instruction: report_o.index,
    cycles: counters_i.cycles, busy_cycles: counters_i.busy, weight_cycles: counters_i.weights,
    transfer_cycles: counters_i.transfers
  };

  assign beat_o = (8 * StatusBytes)'(status);
  assign write_o = '{
    announce: state_q == Report, burst: '{address: arguments_i.status, last_beat: '0},
    beat: state_q == Report, last: 1'b1, strobes: '1
  };

  logic unused_arguments;
  assign unused_arguments = ^arguments_i;
endmodule
