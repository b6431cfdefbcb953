// The bursts of a load or store, in the order of their words on the chip. If it is paired, the
// whole walk is made again for the second image.
module ferry_transfer_walker
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  arguments_t arguments_i,
  input  logic       start_i,
  input  transfer_t  op_i,

  output logic   valid_o,
  output burst_t burst_o,
  output piece_t piece_o,
  output logic   image_o,
  input  logic   taken_i,

  output logic idle_o,
  output logic strays_o
);
  buffer_t buffer_q;

  always_ff @(posedge clk_i) begin
    unique case (op_i.region)
      RegionInput: buffer_q <= '{address: arguments_i.input_, bytes: arguments_i.input_bytes};
      RegionOutput: buffer_q <= '{address: arguments_i.output_, bytes: arguments_i.output_bytes};
      default: buffer_q <= '{address: arguments_i.scratch, bytes: arguments_i.scratch_bytes};
    endcase
    if (op_i.opcode == OpcodeLoadTable) begin
      buffer_q <= '{address: arguments_i.constants, bytes: arguments_i.constants_bytes};
    end
  end

  logic walking_q, image_q, burster_idle, steps, last_inner, last_middle, last_outer;
  logic [40:0] offset_q, middle_start_q, outer_start_q, pair_start_q, offset_d;

  assign idle_o = !walking_q && burster_idle;
  assign steps = walking_q && burster_idle;

  // Until it starts, the walk stays at the beginning.
  logic rewinds_loops, rewinds_offsets;
  ferry_local #(.Width(2)) u_rewinds (
    .clk_i, .data_i({2{!walking_q && !start_i}}), .data_o({rewinds_loops, rewinds_offsets})
  );

  struct packed {
    logic outer;
    logic middle;
    logic inner;
  } moves;

  ferry_carries #(.Loops($bits(moves))) u_carries (
    .rewinds_i(rewinds_loops), .steps_i(steps), .lasts_i({last_middle, last_inner}), .moves_o(moves)
  );

  ferry_loop #(.Bits(24)) u_inner (
    .clk_i, .steps_i(op_i.inner.count), .moves_i(moves.inner), .rewinds_i(rewinds_loops),
    .last_o(last_inner)
  );
  ferry_loop #(.Bits(24)) u_middle (
    .clk_i, .steps_i(op_i.middle.count), .moves_i(moves.middle), .rewinds_i(rewinds_loops),
    .last_o(last_middle)
  );
  ferry_loop #(.Bits(24)) u_outer (
    .clk_i, .steps_i(op_i.outer.count), .moves_i(moves.outer), .rewinds_i(rewinds_loops),
    .last_o(last_outer)
  );

  assign offset_d = rewinds_offsets ? 41'(op_i.offset) :
                    !last_inner     ? offset_q + 41'(op_i.inner.stride) :
                    !last_middle    ? middle_start_q + 41'(op_i.middle.stride) :
                    !last_outer     ? outer_start_q + 41'(op_i.outer.stride) : pair_start_q;

  always_ff @(posedge clk_i) begin
    pair_start_q <= 41'(op_i.offset) + 41'(op_i.pair_stride);
    if (moves.inner) offset_q <= offset_d;
    if (moves.middle) middle_start_q <= offset_d;
    if (moves.outer) outer_start_q <= offset_d;
    if (steps) image_o <= image_q;

    if (start_i) begin
      walking_q <= 1'b1;
      image_q <= 1'b0;
    end else if (steps && last_inner && last_middle && last_outer) begin
      walking_q <= op_i.paired && !image_q;
      image_q <= 1'b1;
    end
    if (!rst_ni) walking_q <= 1'b0;
  end

  ferry_burster #(.UnitBytes(Lanes)) u_burster (
    .clk_i, .rst_ni,
    .buffer_i(buffer_q),
    .run_valid_i(walking_q), .run_i({offset_q, op_i.words}), .idle_o(burster_idle),
    .valid_o, .burst_o, .piece_o, .taken_i, .strays_o
  );

  logic unused_fields;
  assign unused_fields = ^{op_i, arguments_i};
endmodule
