// The whole engine: its registers, the core, and the memory ports that outlive the core's resets.
//
// With one image everything runs on the bus's clock. With two, the core has clocks of its own, one
// for its fabric and one of twice the rate for its DSPs, and reaches the rest through a bridge.
module ferry_kernel
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Accumulators = 1024,
  parameter int ActivationWords = 65536,
  parameter int WeightBytes = 4194304,
  parameter int Images = 1
) (
  input  logic         clk_i,
  input  logic         reference_clk_i,
  input  logic         rst_ni,
  output logic         interrupt_o,

  input  logic         control_aw_valid_i,
  output logic         control_aw_ready_o,
  input  logic [11:0]  control_aw_address_i,
  input  logic         control_w_valid_i,
  output logic         control_w_ready_o,
  input  logic [31:0]  control_w_data_i,
  input  logic [3:0]   control_w_strobes_i,
  output logic         control_b_valid_o,
  input  logic         control_b_ready_i,
  input  logic         control_ar_valid_i,
  output logic         control_ar_ready_o,
  input  logic [11:0]  control_ar_address_i,
  output logic         control_r_valid_o,
  input  logic         control_r_ready_i,
  output logic [31:0]  control_r_data_o,

  output logic         memory_aw_valid_o,
  input  logic         memory_aw_ready_i,
  output logic [63:0]  memory_aw_address_o,
  output logic [7:0]   memory_aw_length_o,
  output logic         memory_w_valid_o,
  input  logic         memory_w_ready_i,
  output logic [511:0] memory_w_data_o,
  output logic [63:0]  memory_w_strobes_o,
  output logic         memory_w_last_o,
  input  logic         memory_b_valid_i,
  input  logic         memory_b_error_i,
  output logic         memory_ar_valid_o,
  input  logic         memory_ar_ready_i,
  output logic [63:0]  memory_ar_address_o,
  output logic [7:0]   memory_ar_length_o,
  input  logic         memory_r_valid_i,
  input  logic [511:0] memory_r_data_i,
  input  logic         memory_r_last_i,
  input  logic         memory_r_error_i
);
  localparam engine_shape_t Shape = '{
    lanes: 8'(Lanes), columns: 8'(Columns), accumulators: 16'(Accumulators),
    activation_words: 24'(ActivationWords), weight_bytes: 32'(27'(WeightBytes)),
    images: 8'(Images)
  };

  // The platform's reset comes from afar.
  logic rst_nq = 1'b0;
  always_ff @(posedge clk_i) rst_nq <= rst_ni;

  logic started, done;
  arguments_t arguments;
  report_t report;

  ferry_control u_control (
    .clk_i, .rst_ni(rst_nq),
    .aw_valid_i(control_aw_valid_i), .aw_ready_o(control_aw_ready_o),
    .aw_address_i(control_aw_address_i),
    .w_valid_i(control_w_valid_i), .w_ready_o(control_w_ready_o),
    .w_data_i(control_w_data_i), .w_strobes_i(control_w_strobes_i),
    .b_valid_o(control_b_valid_o), .b_ready_i(control_b_ready_i),
    .ar_valid_i(control_ar_valid_i), .ar_ready_o(control_ar_ready_o),
    .ar_address_i(control_ar_address_i),
    .r_valid_o(control_r_valid_o), .r_ready_i(control_r_ready_i), .r_data_o(control_r_data_o),
    .interrupt_o,
    .started_o(started), .arguments_o(arguments), .done_i(done), .report_i(report)
  );

  // ---- On the bus's clock ----

  logic idle, runs, clocked, rested, halted, takes_beats;
  from_core_t from_core;
  to_core_t to_core;
  counters_t counters;

  logic ports_rst_n, reads_open, reads_idle, read_failed;
  logic [Readers-1:0] read_accepted, read_beat_valid;
  read_request_t reads[Readers];
  beat_t read_beat;
  index_t read_index;

  logic writes_open, writes_idle, writes_quiet, write_has_room, write_failed, writes_status;
  write_request_t status_write;
  beat_t status_beat;

  ferry_supervisor #(.Shape(Shape)) u_supervisor (
    .clk_i, .rst_ni(rst_nq),
    .started_i(started), .arguments_i(arguments), .done_o(done), .report_o(report), .idle_o(idle),
    .core_rst_no(runs), .core_clocked_i(clocked), .core_rested_i(rested), .core_halted_i(halted),
    .core_done_i(from_core.done), .core_report_i(from_core.report), .counters_i(counters),
    .ports_rst_no(ports_rst_n), .reads_open_o(reads_open), .writes_open_o(writes_open),
    .bus_quiet_i(reads_idle && writes_quiet), .writes_idle_i(writes_idle),
    .read_failed_i(read_failed), .read_index_i(read_index),
    .write_failed_i(write_failed), .write_index_i(from_core.store_index),
    .owns_writes_o(writes_status), .write_o(status_write), .beat_o(status_beat)
  );

  for (genvar i = 0; i < Readers; i++) begin : gen_reader
    assign reads[i] = from_core.reads[i];
  end

  assign to_core = '{
    read_accepted: read_accepted, beat_valid: read_beat_valid, beat: read_beat,
    read_idle: reads_idle, write_has_room: write_has_room, write_idle: writes_idle
  };

  burst_t read_burst, write_burst, ar, aw;
  beat_t w_data;
  logic [BeatBytes-1:0] w_strobes;
  logic ar_valid, ar_ready, aw_valid, aw_ready, w_valid, w_ready, w_last;
  assign memory_ar_address_o = read_burst.address;
  assign memory_ar_length_o = 8'(read_burst.last_beat);
  assign memory_aw_address_o = write_burst.address;
  assign memory_aw_length_o = 8'(write_burst.last_beat);

  ferry_read_port u_read_port (
    .clk_i, .rst_ni(ports_rst_n), .open_i(reads_open && takes_beats),
    .valid_i(from_core.read_valid), .request_i(reads), .weights_first_i(from_core.weights_first),
    .accepted_o(read_accepted), .beat_valid_o(read_beat_valid), .beat_o(read_beat),
    .idle_o(reads_idle), .failed_o(read_failed), .failed_index_o(read_index),
    .ar_valid_o(ar_valid), .ar_ready_i(ar_ready), .ar_o(ar),
    .r_valid_i(memory_r_valid_i), .r_data_i(memory_r_data_i), .r_last_i(memory_r_last_i),
    .r_error_i(memory_r_error_i)
  );

  // No burst is sent within a cycle of a change of owner, so the wide multiplexers may lag.
  beat_t write_beat;

  for (genvar low = 0; low < BeatBits; low += SliceBits) begin : gen_write_beat
    logic is_status;
    ferry_local u_is_status (.clk_i, .data_i(writes_status), .data_o(is_status));
    assign write_beat[low+:SliceBits] =
        is_status ? status_beat[low+:SliceBits] : from_core.write_beat[low+:SliceBits];
  end

  write_request_t write;
  logic status_burst, status_strobes;

  ferry_local #(.Width(2)) u_is_status (
    .clk_i, .data_i({2{writes_status}}), .data_o({status_burst, status_strobes})
  );

  always_comb begin
    write = writes_status ? status_write : from_core.write;
    write.burst = status_burst ? status_write.burst : from_core.write.burst;
    write.strobes = status_strobes ? status_write.strobes : from_core.write.strobes;
  end

  ferry_write_port u_write_port (
    .clk_i, .rst_ni(ports_rst_n), .open_i(writes_open),
    .request_i(write), .beat_i(write_beat), .has_room_o(write_has_room),
    .quiet_o(writes_quiet), .idle_o(writes_idle), .failed_o(write_failed),
    .aw_valid_o(aw_valid), .aw_ready_i(aw_ready), .aw_o(aw),
    .w_valid_o(w_valid), .w_ready_i(w_ready), .w_data_o(w_data), .w_strobes_o(w_strobes),
    .w_last_o(w_last),
    .b_valid_i(memory_b_valid_i), .b_error_i(memory_b_error_i)
  );

  // The two channels that come in are always taken, and go straight into the ports' registers.
  ferry_register_slice #(.Width($bits(burst_t))) u_ar (
    .clk_i, .rst_ni(rst_nq), .valid_i(ar_valid), .ready_o(ar_ready), .data_i(ar),
    .valid_o(memory_ar_valid_o), .ready_i(memory_ar_ready_i), .data_o(read_burst)
  );
  ferry_register_slice #(.Width($bits(burst_t))) u_aw (
    .clk_i, .rst_ni(rst_nq), .valid_i(aw_valid), .ready_o(aw_ready), .data_i(aw),
    .valid_o(memory_aw_valid_o), .ready_i(memory_aw_ready_i), .data_o(write_burst)
  );
  ferry_register_slice #(.Width(1 + BeatBytes + BeatBits)) u_w (
    .clk_i, .rst_ni(rst_nq),
    .valid_i(w_valid), .ready_o(w_ready), .data_i({w_last, w_strobes, w_data}),
    .valid_o(memory_w_valid_o), .ready_i(memory_w_ready_i),
    .data_o({memory_w_last_o, memory_w_strobes_o, memory_w_data_o})
  );

  // ---- On the core's ----

  logic core_clk, fast_clk, core_rst_n, clears, counts;
  to_core_t core_inputs;
  from_core_t core_outputs;
  activity_t activity;

  // The arguments hold still while the core runs, and the counters while they are read.
  ferry_core #(
    .Lanes(Lanes), .Columns(Columns), .Accumulators(Accumulators),
    .ActivationWords(ActivationWords), .WeightBytes(WeightBytes), .Images(Images)
  ) u_core (
    .clk_i(core_clk), .fast_clk_i(fast_clk), .rst_ni(core_rst_n),
    .arguments_i(arguments), .ports_i(core_inputs), .ports_o(core_outputs), .activity_o(activity)
  );

  ferry_counters u_counters (
    .clk_i(core_clk), .clear_i(clears), .counts_i(counts), .activity_i(activity),
    .counters_o(counters)
  );

  // ---- Between the two ----

  if (Images == 1) begin : gen_single
    assign core_clk = clk_i;
    assign fast_clk = clk_i;
    assign core_rst_n = runs;
    assign core_inputs = to_core;
    assign from_core = core_outputs;
    assign clears = idle;
    assign {clocked, halted, takes_beats, counts} = '1;

    ferry_rest u_rest (.clk_i, .stirs_i(runs || !rst_nq), .rested_o(rested));

    logic unused_clock;
    assign unused_clock = reference_clk_i;
  end else begin : gen_fast
    logic mmcm_reset, locked, core_rested;
    assign halted = rested || !clocked;
    assign counts = !core_rested;

    ferry_clocks u_clocks (
      .reference_i(reference_clk_i), .reset_i(mmcm_reset), .bus_clk_i(clk_i),
      .clk_o(core_clk), .fast_clk_o(fast_clk), .locked_o(locked)
    );

    ferry_lock_keeper u_lock_keeper (
      .clk_i, .rst_ni(rst_nq), .locked_i(locked), .reset_o(mmcm_reset), .steady_o(clocked)
    );

    ferry_bridge u_bridge (
      .bus_clk_i(clk_i), .bus_rst_ni(rst_nq), .run_i(runs), .rested_o(rested),
      .takes_beats_o(takes_beats), .acknowledged_i(memory_b_valid_i),
      .bus_o(from_core), .bus_i(to_core),
      .core_clk_i(core_clk), .core_rst_no(core_rst_n), .core_starts_o(clears),
      .core_rested_o(core_rested), .core_i(core_outputs), .core_o(core_inputs)
    );

    logic unused_idle;
    assign unused_idle = idle;
  end
endmodule
