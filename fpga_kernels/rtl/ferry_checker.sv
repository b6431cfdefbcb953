// Says which queue an instruction is for, or none if its fields make no sense.
(* keep_hierarchy = "yes" *)
module ferry_checker
  import ferry_isa_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic [8*ComputeBytes-1:0] bits_i,

  // A cycle later.
  output logic load_o,
  output logic store_o,
  output logic compute_o
);
  transfer_t transfer;
  compute_t op;
  assign transfer = bits_i[$bits(transfer_t)-1:0];
  assign op = bits_i[$bits(compute_t)-1:0];

  function automatic logic is_sound(axis_t axis);
    logic unused_fields = ^axis;
    return axis.inputs != '0 && axis.outputs != '0 && axis.taps != '0;
  endfunction

  logic by_lane;
  assign by_lane =
      op.opcode == OpcodeDepthwise || op.opcode == OpcodeSumPool || op.opcode == OpcodeMaxPool;

  // Each bit is a rule that the instruction keeps.
  logic loads_q, stores_q;
  logic [5:0] transfer_rules_q;
  logic [9:0] compute_rules_q;

  always_ff @(posedge clk_i) begin
    loads_q <= transfer.opcode == OpcodeLoad || transfer.opcode == OpcodeLoadTable;
    stores_q <= transfer.opcode == OpcodeStore && transfer.region != RegionInput;
    transfer_rules_q <= {
      transfer.region <= RegionScratch,
      transfer.words != '0,
      transfer.inner.count != '0,
      transfer.middle.count != '0,
      transfer.outer.count != '0,
      !transfer.paired || (Images == 2 && transfer.opcode != OpcodeLoadTable)
    };
    compute_rules_q <= {
      by_lane || (op.opcode == OpcodeConvolve && op.input_words != '0 && op.group_blocks != '0),
      is_sound(op.y),
      is_sound(op.x),
      op.images != '0 && op.channels != '0,
      op.first_lane < 8'(Lanes) && (!op.paired || Images == 2),
      op.low <= op.high,
      op.output_.wide || op.high[15:8] == '0,
      op.finish == FinishLinear || op.finish == (op.has_residual ? FinishProduct : FinishTable),
      !op.three_taps || (by_lane && !(op.opcode == OpcodeMaxPool && op.input_.wide)),
      !op.three_taps ||
          (op.x.dilation == 16'd1 && op.input_.pixel_stride == 24'd1 && op.x.taps[15:8] == '0)
    };
  end

  assign load_o = loads_q && transfer_rules_q == '1;
  assign store_o = stores_q && transfer_rules_q == '1;
  assign compute_o = compute_rules_q == '1;

  logic unused_bits;
  assign unused_bits = ^{bits_i, transfer, op};
endmodule
