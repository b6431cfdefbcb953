// Runs a program: the dispatcher, the three queues with their units, and activation memory.
// It runs whenever it is out of reset. Reset is also how a fault stops it.
module ferry_core
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Accumulators = 1024,
  parameter int ActivationWords = 65536,
  parameter int WeightBytes = 4 << 20
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  arguments_t arguments_i,
  output logic       done_o,
  output report_t    report_o,
  output activity_t  activity_o,

  output logic [Readers-1:0] read_valid_o,
  output read_request_t      read_o[Readers],
  output logic               weights_first_o,
  input  logic [Readers-1:0] read_accepted_i,
  input  logic [Readers-1:0] read_beat_valid_i,
  input  beat_t              read_beat_i,
  input  logic               read_idle_i,

  output write_request_t write_o,
  output beat_t          write_beat_o,
  input  logic           write_has_room_i,
  input  logic           write_idle_i,
  output index_t         store_index_o
);
  // The weight fetcher sees only queued instructions, so a large ring needs long queues.
  localparam int QueueDepth = WeightBytes >= 1 << 18 ? 512 : 16;
  localparam int InFlight = InstructionsInFlight;

  // ---- Queues ----

  typedef struct packed {
    logic load;
    logic compute;
    logic store;
  } queues_t;

  queues_t push, has_room, empty, holds, waits, start, finished;
  waits_t counts;
  transfer_entry_t new_transfer, load, store;
  compute_entry_t new_compute, compute;
  stream_t new_stream;
  logic dealt_all;
  report_t dispatcher_report;

  ferry_dispatcher #(.Lanes(Lanes), .Columns(Columns), .InFlight(InFlight)) u_dispatcher (
    .clk_i, .rst_ni,
    .program_i({arguments_i.program_, arguments_i.program_bytes}), .has_room_i(&has_room),
    .request_o(read_valid_o[ReadProgram]), .read_o(read_o[ReadProgram]),
    .accepted_i(read_accepted_i[ReadProgram]),
    .beat_valid_i(read_beat_valid_i[ReadProgram]), .beat_i(read_beat_i),
    .load_o(push.load), .store_o(push.store), .transfer_o(new_transfer),
    .compute_o(push.compute), .entry_o(new_compute), .stream_o(new_stream),
    .dealt_all_o(dealt_all), .report_o(dispatcher_report)
  );

  ferry_queue #(.Width($bits(load)), .Depth(QueueDepth), .Reserve(InFlight)) u_load_queue (
    .clk_i, .rst_ni,
    .push_i(push.load), .entry_i(new_transfer), .has_room_o(has_room.load), .empty_o(empty.load),
    .holds_o(holds.load), .entry_o(load), .after_i(load.op.after), .counts_i(counts),
    .waits_o(waits.load), .start_o(start.load), .finished_i(finished.load), .count_o(counts.loads)
  );

  ferry_queue #(.Width($bits(compute)), .Depth(QueueDepth), .Reserve(InFlight)) u_compute_queue (
    .clk_i, .rst_ni,
    .push_i(push.compute), .entry_i(new_compute), .has_room_o(has_room.compute),
    .empty_o(empty.compute),
    .holds_o(holds.compute), .entry_o(compute), .after_i(compute.op.after), .counts_i(counts),
    .waits_o(waits.compute), .start_o(start.compute), .finished_i(finished.compute),
    .count_o(counts.computes)
  );

  ferry_queue #(.Width($bits(store)), .Depth(QueueDepth), .Reserve(InFlight)) u_store_queue (
    .clk_i, .rst_ni,
    .push_i(push.store), .entry_i(new_transfer), .has_room_o(has_room.store), .empty_o(empty.store),
    .holds_o(holds.store), .entry_o(store), .after_i(store.op.after), .counts_i(counts),
    .waits_o(waits.store), .start_o(start.store), .finished_i(finished.store),
    .count_o(counts.stores)
  );

  // ---- Units ----

  access_t input_accesses[RowTaps];
  logic [8*Lanes-1:0] input_words[RowTaps];
  access_t output_access, residual_access, load_access, store_access;
  logic [8*Lanes-1:0] output_word, residual_word, load_word, store_word;
  logic [Lanes-1:0] output_strobes;
  logic residual_granted, load_granted, store_granted;
  queues_t strays_on_chip, strays_on_card;

  // A load's words go to activation memory, or to the tables.
  logic loads_table_q, word_granted, table_granted, table_strays;
  table_write_t table_write;
  always_ff @(posedge clk_i) loads_table_q <= load.op.opcode == OpcodeLoadTable;
  assign load_granted = word_granted || table_granted;

  ferry_table_loader #(.Lanes(Lanes)) u_table_loader (
    .clk_i, .rst_ni,
    .load_i({load_access.valid && loads_table_q, load_access.address}), .word_i(load_word),
    .granted_o(table_granted), .strays_o(table_strays), .write_o(table_write)
  );

  ferry_activations #(.Lanes(Lanes), .Words(ActivationWords)) u_activations (
    .clk_i, .rst_ni,
    .inputs_i(input_accesses), .input_words_o(input_words),
    .output_i(output_access), .output_strobes_i(output_strobes), .output_word_i(output_word),
    .residual_i(residual_access), .residual_granted_o(residual_granted),
    .residual_word_o(residual_word),
    .load_i({load_access.valid && !loads_table_q, load_access.address}),
    .load_granted_o(word_granted), .load_word_i(load_word),
    .store_i(store_access), .store_granted_o(store_granted), .store_word_o(store_word),
    .compute_strays_o(strays_on_chip.compute), .load_strays_o(strays_on_chip.load),
    .store_strays_o(strays_on_chip.store)
  );

  burst_t load_burst;
  assign read_o[ReadLoad] = '{burst: load_burst, index: load.index};
  assign store_index_o = store.index;

  ferry_load #(.Lanes(Lanes)) u_load (
    .clk_i, .rst_ni,
    .arguments_i, .start_i(start.load), .op_i(load.op), .finished_o(finished.load),
    .strays_o(strays_on_card.load),
    .request_o(read_valid_o[ReadLoad]), .burst_o(load_burst),
    .accepted_i(read_accepted_i[ReadLoad]),
    .beat_valid_i(read_beat_valid_i[ReadLoad]), .beat_i(read_beat_i),
    .write_o(load_access), .word_o(load_word), .granted_i(load_granted)
  );

  ferry_store #(.Lanes(Lanes)) u_store (
    .clk_i, .rst_ni,
    .arguments_i, .start_i(start.store), .op_i(store.op), .finished_o(finished.store),
    .strays_o(strays_on_card.store),
    .read_o(store_access), .granted_i(store_granted), .word_i(store_word),
    .request_o(write_o), .beat_o(write_beat_o),
    .port_has_room_i(write_has_room_i), .port_idle_i(write_idle_i)
  );

  logic frees_header, frees_tile, one_line, busy, awaits_weights, too_many_terms;

  ferry_weight_fetcher #(
    .Lanes(Lanes), .Columns(Columns), .WeightBytes(WeightBytes), .QueueDepth(QueueDepth)
  ) u_weight_fetcher (
    .clk_i, .rst_ni,
    .constants_i({arguments_i.constants, arguments_i.constants_bytes}),
    .push_i(push.compute), .stream_i(new_stream),
    .frees_header_i(frees_header), .frees_tile_i(frees_tile), .frees_one_line_i(one_line),
    .request_o(read_valid_o[ReadWeights]), .read_o(read_o[ReadWeights]),
    .accepted_i(read_accepted_i[ReadWeights]), .strays_o(strays_on_card.compute)
  );

  ferry_compute #(
    .Lanes(Lanes), .Columns(Columns), .Accumulators(Accumulators), .WeightBytes(WeightBytes)
  ) u_compute (
    .clk_i, .rst_ni,
    .start_i(start.compute), .op_i(compute.op), .blocks_i(compute.blocks),
    .last_taps_i(compute.last_taps), .finished_o(finished.compute), .table_i(table_write),
    .weights_valid_i(read_beat_valid_i[ReadWeights]), .weights_i(read_beat_i),
    .frees_header_o(frees_header), .frees_tile_o(frees_tile), .one_line_o(one_line),
    .weights_run_low_o(weights_first_o),
    .inputs_o(input_accesses), .input_words_i(input_words),
    .residual_o(residual_access), .residual_granted_i(residual_granted),
    .residual_word_i(residual_word),
    .output_o(output_access), .output_strobes_o(output_strobes), .output_word_o(output_word),
    .busy_o(busy), .awaits_weights_o(awaits_weights), .too_many_terms_o(too_many_terms)
  );

  // ---- How the job ends ----

  logic moves_q;
  report_t watchdog_report;

  ferry_watchdog u_watchdog (
    .clk_i, .rst_ni,
    .moves_i(moves_q), .awaits_weights_i(awaits_weights),
    .load_i(holds.load ? load.index : '1), .compute_i(holds.compute ? compute.index : '1),
    .store_i(holds.store ? store.index : '1), .report_o(watchdog_report)
  );

  always_ff @(posedge clk_i) begin
    moves_q <= !read_idle_i || !write_idle_i || busy || load_granted || start != '0;
    done_o <= rst_ni && dealt_all && empty == '1;
    activity_o <= '{busy: busy, awaits_weights: awaits_weights, awaits_transfer: waits.compute};

    if (!rst_ni) begin
      report_o.fault <= FaultNone;
    end else if (dispatcher_report.fault != FaultNone) begin
      report_o <= dispatcher_report;
    end else if (strays_on_card.compute) begin
      report_o <= '{fault: FaultStrayAccess, index: read_o[ReadWeights].index};
    end else if (strays_on_card.load || strays_on_chip.load || table_strays) begin
      report_o <= '{fault: FaultStrayAccess, index: load.index};
    end else if (strays_on_card.store || strays_on_chip.store) begin
      report_o <= '{fault: FaultStrayAccess, index: store.index};
    end else if (strays_on_chip.compute) begin
      report_o <= '{fault: FaultStrayAccess, index: compute.index};
    end else if (too_many_terms) begin
      report_o <= '{fault: FaultBadInstruction, index: compute.index};
    end else begin
      report_o <= watchdog_report;
    end
  end

  logic unused_waits;
  assign unused_waits = ^waits;
endmodule
