// Turns one column's finished sums into codes, one a cycle. A sum arrives in stage 0.
//
// The next block's record waits in a shadow register. Each stage takes its own fields from there
// just ahead of that block's first pixel, so blocks too follow each other with no gap.
module ferry_requantiser
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  logic        wide_i,
  input  logic        adds_residual_i,
  input  logic [15:0] residual_zero_i,
  input  logic [15:0] low_i,
  input  logic [15:0] high_i,

  input  logic     load_i,
  input  requant_t requant_i,

  input  logic [RequantLatency-1:0] valid_i,  // Bit s: stage s holds a pixel.
  input  logic [RequantLatency-2:0] swap_i,   // Bit s: a new block reaches stage s next.

  input  logic signed [SumBits-1:0] sum_i,
  input  logic [15:0]               residual_i,  // In stage 2.
  output logic [15:0]               code_o       // Stays until the next.
);
  requant_t shadow_q, live_q;

  always_ff @(posedge clk_i) begin
    if (swap_i[0]) live_q.bias <= shadow_q.bias;
    if (swap_i[1]) live_q.pre_shift <= shadow_q.pre_shift;
    if (swap_i[2]) live_q.multiplier <= shadow_q.multiplier;
    if (swap_i[2]) live_q.negative_multiplier <= shadow_q.negative_multiplier;
    if (swap_i[3]) live_q.residual_multiplier <= shadow_q.residual_multiplier;
    if (swap_i[5]) live_q.post_shift <= shadow_q.post_shift;
    if (swap_i[6]) live_q.zero_point <= shadow_q.zero_point;
    if (load_i) shadow_q <= requant_i;
  end

  logic unused_swap;
  assign unused_swap = swap_i[4];

  // `value`, or the nearest number that has only `bits` bits.
  function automatic logic signed [42:0] saturate(logic signed [42:0] value, int bits);
    logic signed [42:0] excess = value >>> (bits - 1);
    logic signed [42:0] least = -43'sd1 <<< (bits - 1);
    return excess == '0 || excess == '1 ? value : value < 0 ? least : ~least;
  endfunction

  logic signed [SumBits:0] biased_q, shifted_q;
  logic signed [23:0] value_q;
  logic signed [15:0] multiplier_q;
  logic signed [16:0] residual_q;
  logic signed [39:0] product_q;
  logic signed [40:0] residual_product_q;
  logic signed [41:0] total_q;
  logic signed [42:0] halves_q;  // The result, in units of one half.
  logic signed [19:0] rounded_q;

  always_ff @(posedge clk_i) begin
    if (valid_i[0]) biased_q <= (SumBits + 1)'(sum_i) + (SumBits + 1)'(live_q.bias);
    if (valid_i[1]) shifted_q <= biased_q >>> live_q.pre_shift;
    if (valid_i[2]) begin
      value_q <= 24'(wide_i ? saturate(43'(shifted_q), 24) : saturate(43'(shifted_q), 16));
      multiplier_q <= shifted_q < 0 ? live_q.negative_multiplier : live_q.multiplier;
      residual_q <= adds_residual_i ? 17'(residual_i) - 17'(residual_zero_i) : '0;
    end
    if (valid_i[3]) begin
      product_q <= 40'(value_q) * 40'(multiplier_q);
      residual_product_q <= 41'(live_q.residual_multiplier) * 41'(residual_q);
    end
    if (valid_i[4]) total_q <= 42'(product_q) + 42'(residual_product_q);
    if (valid_i[5]) halves_q <= $signed({total_q, 1'b0}) >>> live_q.post_shift;
    // Adding the zero point and a half, then dropping the half's bit, rounds halves up.
    if (valid_i[6]) begin
      rounded_q <= (20'(saturate(halves_q, 19)) + $signed({3'b0, live_q.zero_point, 1'b1})) >>> 1;
    end
    if (valid_i[7]) begin
      code_o <= rounded_q < $signed(20'(low_i))  ? low_i :
                rounded_q > $signed(20'(high_i)) ? high_i : 16'(rounded_q);
    end
  end
endmodule
