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
  parameter int WeightBytes = 4 << 20,
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic fast_clk_i,  // The DSPs'.
  input  logic rst_ni,      // Lasts at least RestCycles.

  input  arguments_t arguments_i,
  input  to_core_t   ports_i,
  output from_core_t ports_o,
  output activity_t  activity_o
);
  // The weight fetcher sees only queued instructions, so a large ring needs long queues.
  localparam int QueueDepth = WeightBytes >= 1 << 18 ? 512 : 16;
  localparam int InFlight = InstructionsInFlight;

  // Each unit has its own copy of the reset.
  struct packed {
    logic dispatcher;
    logic load_queue;
    logic compute_queue;
    logic store_queue;
    logic load;
    logic store;
    logic fetcher;
    logic compute;
  } rst_n;

  for (genvar i = 0; i < $bits(rst_n); i++) begin : gen_reset
    ferry_local u_copy (.clk_i, .data_i(rst_ni), .data_o(rst_n[i]));
  end

  logic [Readers-1:0] read_valid;
  read_request_t [Readers-1:0] reads;
  write_request_t write;
  beat_t write_beat;
  logic weights_first;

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
  logic pushes_stream, dealt_all;
  report_t dispatcher_report;

  ferry_dispatcher #(
    .Lanes(Lanes), .Columns(Columns), .Images(Images), .InFlight(InFlight)
  ) u_dispatcher (
    .clk_i, .rst_ni(rst_n.dispatcher),
    .program_i({arguments_i.program_, arguments_i.program_bytes}), .has_room_i(&has_room),
    .request_o(read_valid[ReadProgram]), .read_o(reads[ReadProgram]),
    .accepted_i(ports_i.read_accepted[ReadProgram]),
    .beat_valid_i(ports_i.beat_valid[ReadProgram]), .beat_i(ports_i.beat),
    .load_o(push.load), .store_o(push.store), .transfer_o(new_transfer),
    .compute_o(push.compute), .entry_o(new_compute),
    .streams_o(pushes_stream), .stream_o(new_stream),
    .dealt_all_o(dealt_all), .report_o(dispatcher_report)
  );

  ferry_queue #(.Width($bits(load)), .Depth(QueueDepth), .Reserve(InFlight)) u_load_queue (
    .clk_i, .rst_ni(rst_n.load_queue),
    .push_i(push.load), .entry_i(new_transfer), .has_room_o(has_room.load), .empty_o(empty.load),
    .holds_o(holds.load), .entry_o(load), .after_i(load.op.after), .counts_i(counts),
    .waits_o(waits.load), .start_o(start.load), .finished_i(finished.load), .count_o(counts.loads)
  );

  ferry_queue #(.Width($bits(compute)), .Depth(QueueDepth), .Reserve(InFlight)) u_compute_queue (
    .clk_i, .rst_ni(rst_n.compute_queue),
    .push_i(push.compute), .entry_i(new_compute), .has_room_o(has_room.compute),
    .empty_o(empty.compute),
    .holds_o(holds.compute), .entry_o(compute), .after_i(compute.op.after), .counts_i(counts),
    .waits_o(waits.compute), .start_o(start.compute), .finished_i(finished.compute),
    .count_o(counts.computes)
  );

  ferry_queue #(.Width($bits(store)), .Depth(QueueDepth), .Reserve(InFlight)) u_store_queue (
    .clk_i, .rst_ni(rst_n.store_queue),
    .push_i(push.store), .entry_i(new_transfer), .has_room_o(has_room.store), .empty_o(empty.store),
    .holds_o(holds.store), .entry_o(store), .after_i(store.op.after), .counts_i(counts),
    .waits_o(waits.store), .start_o(start.store), .finished_i(finished.store),
    .count_o(counts.stores)
  );

  // ---- Units ----

  access_t input_accesses[RowTaps];
  logic [8*Lanes-1:0] input_words[Images][RowTaps];
  access_t output_access, residual_access, load_access, store_access;
  logic [8*Lanes-1:0] output_words[Images], residual_words[Images], load_word, store_word;
  logic [Lanes-1:0] output_strobes;
  logic residual_granted, load_granted, store_granted, load_image, store_image;
  queues_t strays_on_chip, strays_on_card;

  // A load's words go to activation memory, or to the tables.
  logic loads_table_q, word_granted, table_granted, table_strays;
  table_write_t table_write;
  always_ff @(posedge clk_i) loads_table_q <= load.op.opcode == OpcodeLoadTable;
  assign load_granted = word_granted || table_granted;

  ferry_table_loader #(.Lanes(Lanes)) u_table_loader (
    .clk_i, .rst_ni(rst_n.load),
    .load_i({load_access.valid && loads_table_q, load_access.address}), .word_i(load_word),
    .granted_o(table_granted), .strays_o(table_strays), .write_o(table_write)
  );

  ferry_activations #(.Lanes(Lanes), .Words(ActivationWords), .Images(Images)) u_activations (
    .clk_i,
    .inputs_i(input_accesses), .input_words_o(input_words),
    .output_i(output_access), .output_strobes_i(output_strobes), .output_words_i(output_words),
    .residual_i(residual_access), .residual_granted_o(residual_granted),
    .residual_words_o(residual_words),
    .load_i({load_access.valid && !loads_table_q, load_access.address}),
    .load_image_i(load_image), .load_granted_o(word_granted), .load_word_i(load_word),
    .store_i(store_access), .store_image_i(store_image), .store_granted_o(store_granted),
    .store_word_o(store_word),
    .compute_strays_o(strays_on_chip.compute), .load_strays_o(strays_on_chip.load),
    .store_strays_o(strays_on_chip.store)
  );

  burst_t load_burst;
  assign reads[ReadLoad] = '{burst: load_burst, index: load.index};

  ferry_load #(.Lanes(Lanes)) u_load (
    .clk_i, .rst_ni(rst_n.load),
    .arguments_i, .start_i(start.load), .op_i(load.op), .finished_o(finished.load),
    .strays_o(strays_on_card.load),
    .request_o(read_valid[ReadLoad]), .burst_o(load_burst),
    .accepted_i(ports_i.read_accepted[ReadLoad]),
    .beat_valid_i(ports_i.beat_valid[ReadLoad]), .beat_i(ports_i.beat),
    .write_o(load_access), .image_o(load_image), .word_o(load_word), .granted_i(load_granted)
  );

  ferry_store #(.Lanes(Lanes)) u_store (
    .clk_i, .rst_ni(rst_n.store),
    .arguments_i, .start_i(start.store), .op_i(store.op), .finished_o(finished.store),
    .strays_o(strays_on_card.store),
    .read_o(store_access), .image_o(store_image), .granted_i(store_granted), .word_i(store_word),
    .request_o(write), .beat_o(write_beat),
    .port_has_room_i(ports_i.write_has_room), .port_idle_i(ports_i.write_idle)
  );

  logic frees_header, frees_tile, one_line, busy, awaits_weights, too_many_terms;

  ferry_weight_fetcher #(
    .Lanes(Lanes), .Columns(Columns), .WeightBytes(WeightBytes), .QueueDepth(QueueDepth)
  ) u_weight_fetcher (
    .clk_i, .rst_ni(rst_n.fetcher),
    .constants_i({arguments_i.constants, arguments_i.constants_bytes}),
    .push_i(pushes_stream), .stream_i(new_stream),
    .frees_header_i(frees_header), .frees_tile_i(frees_tile), .frees_one_line_i(one_line),
    .request_o(read_valid[ReadWeights]), .read_o(reads[ReadWeights]),
    .accepted_i(ports_i.read_accepted[ReadWeights]), .strays_o(strays_on_card.compute)
  );

  ferry_compute #(
    .Lanes(Lanes), .Columns(Columns), .Accumulators(Accumulators), .WeightBytes(WeightBytes),
    .Images(Images)
  ) u_compute (
    .clk_i, .fast_clk_i, .rst_ni(rst_n.compute),
    .start_i(start.compute), .op_i(compute.op), .blocks_i(compute.blocks),
    .last_taps_i(compute.last_taps), .finished_o(finished.compute), .table_i(table_write),
    .weights_valid_i(ports_i.beat_valid[ReadWeights]), .weights_i(ports_i.beat),
    .frees_header_o(frees_header), .frees_tile_o(frees_tile), .one_line_o(one_line),
    .weights_run_low_o(weights_first),
    .inputs_o(input_accesses), .input_words_i(input_words),
    .residual_o(residual_access), .residual_granted_i(residual_granted),
    .residual_words_i(residual_words),
    .output_o(output_access), .output_strobes_o(output_strobes), .output_words_o(output_words),
    .busy_o(busy), .awaits_weights_o(awaits_weights), .too_many_terms_o(too_many_terms)
  );

  // ---- How the job ends ----

  logic moves_q, done_q;
  report_t watchdog_report, report_q;

  ferry_watchdog u_watchdog (
    .clk_i, .rst_ni,
    .moves_i(moves_q), .awaits_weights_i(awaits_weights),
    .load_i(holds.load ? load.index : '1), .compute_i(holds.compute ? compute.index : '1),
    .store_i(holds.store ? store.index : '1), .report_o(watchdog_report)
  );

  always_ff @(posedge clk_i) begin
    moves_q <= !ports_i.read_idle || !ports_i.write_idle || busy || load_access.valid ||
               start != '0;
    done_q <= rst_ni && dealt_all && empty == '1;
    activity_o <= '{busy: busy, awaits_weights: awaits_weights, awaits_transfer: waits.compute};
    if (!rst_ni) activity_o <= '0;

    if (!rst_ni) begin
      report_q.fault <= FaultNone;
    end else if (dispatcher_report.fault != FaultNone) begin
      report_q <= dispatcher_report;
    end else if (strays_on_card.compute) begin
      report_q <= '{fault: FaultStrayAccess, index: reads[ReadWeights].index};
    end else if (strays_on_card.load || strays_on_chip.load || table_strays) begin
      report_q <= '{fault: FaultStrayAccess, index: load.index};
    end else if (strays_on_card.store || strays_on_chip.store) begin
      report_q <= '{fault: FaultStrayAccess, index: store.index};
    end else if (strays_on_chip.compute) begin
      report_q <= '{fault: FaultStrayAccess, index: compute.index};
    end else if (too_many_terms) begin
      report_q <= '{fault: FaultBadInstruction, index: compute.index};
    end else begin
      report_q <= watchdog_report;
    end
  end

  assign ports_o = '{
    done: done_q, report: report_q, read_valid: read_valid, reads: reads,
    weights_first: weights_first, write: write, write_beat: write_beat, store_index: store.index
  };

  logic unused_waits;
  assign unused_waits = ^waits;
endmodule
