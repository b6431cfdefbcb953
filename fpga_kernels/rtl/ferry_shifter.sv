// Shifts a signed number right, and gives the nearest that has To bits, or 8 fewer with `narrow_i`.
//
// The longest steps come first, so each later one carries only the bits that can still reach the
// result. The last step shares its LUTs with the saturation.
module ferry_shifter #(
  parameter int From = 32,
  parameter int To = 16
) (
  input  logic clk_i,

  input  logic                   valid_i,
  input  logic signed [From-1:0] value_i,
  input  logic [4:0]             shift_i,
  input  logic                   narrow_i,
  output logic signed [To-1:0]   value_o  // A cycle later.
);
  logic sign;
  logic [To+6:0] coarse;

  assign sign = value_i[From-1];
  assign coarse = (To + 7)'(value_i >>> {shift_i[4:3], 3'b0});

  // The result fits if all that each step leaves above it is a copy of the sign.
  logic [From-1:0] differs;
  logic [3:0] coarse_loses;
  logic [15:0] top, lost_bits;

  assign differs = value_i ^ {From{sign}};
  for (genvar step = 0; step < 4; step++) begin : gen_step
    assign coarse_loses[step] = |(differs >> To + 7 + 8 * step);
  end
  assign top = coarse[To+6-:16] ^ {16{sign}};
  assign lost_bits = (narrow_i ? 16'hFFFF : 16'hFF00) << shift_i[2:0];

  logic [To:0] fine_q;
  logic odd_q, sign_q, middle_q;
  logic [8:0] loses_q;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      fine_q <= (To + 1)'(coarse >> {shift_i[2:1], 1'b0});
      odd_q <= shift_i[0];
      loses_q[8] <= coarse_loses[shift_i[4:3]];
      for (int i = 0; i < 8; i++) loses_q[i] <= |(top[2*i+:2] & lost_bits[2*i+:2]);
      sign_q <= sign;
      middle_q <= sign == narrow_i;
    end
  end

  assign value_o = |loses_q ? {sign_q, {8{middle_q}}, {(To - 9) {!sign_q}}} :
                   odd_q    ? fine_q[To:1] : fine_q[To-1:0];
endmodule
