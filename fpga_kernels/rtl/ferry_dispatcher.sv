// Fetches the program, checks each instruction, and deals it to its queue.
module ferry_dispatcher
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Images = 1,
  parameter int InFlight = 8  // Most instructions that are fetched and not yet dealt.
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  buffer_t program_i,
  input  logic    has_room_i,  // Each queue, for all that may be in flight.

  output logic          request_o,
  output read_request_t read_o,
  input  logic          accepted_i,
  input  logic          beat_valid_i,
  input  beat_t         beat_i,

  output logic            load_o,
  output logic            store_o,
  output transfer_entry_t transfer_o,
  output logic            compute_o,
  output compute_entry_t  entry_o,
  output logic            streams_o,  // A copy of compute_o.
  output stream_t         stream_o,

  output logic    dealt_all_o,
  output report_t report_o
);
  localparam int InstructionBeats = ComputeBytes / BeatBytes;
  if (TransferBytes != ComputeBytes || InstructionBeats != 2) begin : gen_check
    $error("Every instruction must be two beats long.");
  end

  // ---- Fetching ----

  index_t total, asked_q, dealt_q;
  logic [$clog2(InFlight):0] in_flight;
  logic wants_q, burster_idle, strays;
  burst_t burst;
  piece_t unused_piece;

  assign total = index_t'(program_i.bytes >> $clog2(ComputeBytes));
  assign in_flight = $bits(in_flight)'(asked_q - dealt_q);

  index_t fetching_q;
  assign read_o = '{burst: burst, index: fetching_q};

  always_ff @(posedge clk_i) begin
    wants_q <= rst_ni && asked_q < total && has_room_i && !in_flight[$clog2(InFlight)];
    if (burster_idle) fetching_q <= asked_q;
    if (!rst_ni) asked_q <= '0;
    else if (wants_q && burster_idle) asked_q <= asked_q + 1'b1;
  end

  ferry_burster #(.UnitBytes(BeatBytes)) u_burster (
    .clk_i, .rst_ni,
    .buffer_i(program_i),
    .run_valid_i(wants_q), .run_i({41'(asked_q) * 41'(InstructionBeats), 24'(InstructionBeats)}),
    .idle_o(burster_idle),
    .valid_o(request_o), .burst_o(burst), .piece_o(unused_piece), .taken_i(accepted_i),
    .strays_o(strays)
  );

  beat_t beat_q, first_beat;
  logic second_beat_q, arrives_q, arrived_q, checked_q;
  logic [8*ComputeBytes-1:0] bits;  // Steady for two cycles or more.

  ferry_hold #(.Width(BeatBits)) u_first_beat (
    .clk_i, .takes_next_i(beat_valid_i && !second_beat_q), .data_i(beat_q), .data_o(first_beat)
  );
  ferry_hold #(.Width($bits(bits))) u_bits (
    .clk_i, .takes_next_i(beat_valid_i && second_beat_q), .data_i({beat_q, first_beat}), .data_o(bits)
  );

  always_ff @(posedge clk_i) begin
    beat_q <= beat_i;
    second_beat_q <= rst_ni && second_beat_q != beat_valid_i;
    arrives_q <= rst_ni && beat_valid_i && second_beat_q;
    arrived_q <= rst_ni && arrives_q;
    checked_q <= rst_ni && arrived_q;
  end

  // ---- Checking ----

  transfer_t transfer;
  compute_t op;
  assign transfer = bits[$bits(transfer_t)-1:0];
  assign op = bits[$bits(compute_t)-1:0];

  logic is_load, is_store, is_compute;

  // It sees the bits a cycle before they are held.
  ferry_checker #(.Lanes(Lanes), .Images(Images)) u_checker (
    .clk_i, .bits_i({beat_q, first_beat}),
    .load_o(is_load), .store_o(is_store), .compute_o(is_compute)
  );

  ferry_local #(.Width(2)) u_computes (
    .clk_i, .data_i({2{rst_ni && arrived_q && is_compute}}), .data_o({compute_o, streams_o})
  );

  logic convolves_q, depthwise_q, writes_input_q;
  logic [15:0] blocks_q, column_passes_q;
  logic [1:0] odd_taps_q;

  // A table, since a divider would be twice as deep as any other logic.
  logic [7:0] passes_for[256];
  logic [1:0] odd_taps_for[256];
  for (genvar taps = 0; taps < 256; taps++) begin : gen_taps
    assign passes_for[taps] = 8'((taps + RowTaps - 1) / RowTaps);
    assign odd_taps_for[taps] = 2'(taps % RowTaps);
  end

  always_ff @(posedge clk_i) begin
    load_o <= rst_ni && arrived_q && is_load;
    store_o <= rst_ni && arrived_q && is_store;
    writes_input_q <= transfer.opcode == OpcodeStore && transfer.region == RegionInput;
    convolves_q <= op.opcode == OpcodeConvolve;
    depthwise_q <= op.opcode == OpcodeDepthwise;
    column_passes_q <= op.three_taps ? 16'(passes_for[op.x.taps[7:0]]) : op.x.taps;
    odd_taps_q <= odd_taps_for[op.x.taps[7:0]];
    blocks_q <= 16'((17'(op.channels) + 17'(op.first_lane[$clog2(Columns)-1:0]) + 17'(Columns - 1))
                    >> $clog2(Columns));
  end

  // ---- Dealing ----

  assign transfer_o = '{index: dealt_q, op: transfer};
  assign stream_o = '{
    index: dealt_q, weights: op.weights, blocks: blocks_q,
    has_tiles: convolves_q || depthwise_q, one_line: depthwise_q,
    row_taps: op.y.taps, column_taps: column_passes_q, words: entry_o.op.input_words
  };

  always_comb begin
    entry_o = '{index: dealt_q, blocks: blocks_q, last_taps: taps_t'(1), op: op};
    entry_o.op.x.taps = column_passes_q;
    if (!convolves_q) entry_o.op.input_words = 16'd1;
    if (op.three_taps) begin
      entry_o.op.x.dilation = 16'(RowTaps);
      entry_o.last_taps = odd_taps_q == '0 ? '1 : ~({RowTaps{1'b1}} << odd_taps_q);
    end
  end

  logic deals;
  assign deals = load_o || store_o || compute_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) dealt_q <= '0;
    else if (deals) dealt_q <= dealt_q + 1'b1;
    dealt_all_o <= rst_ni && dealt_q >= total;

    report_o <= '{fault: FaultNone, index: dealt_q};
    if (strays) report_o.fault <= FaultStrayAccess;
    if (checked_q && !deals) begin
      report_o.fault <= writes_input_q ? FaultStrayAccess : FaultBadInstruction;
    end
  end

  logic unused_bits;
  assign unused_bits = ^bits;
endmodule
