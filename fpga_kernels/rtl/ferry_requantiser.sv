// Turns one column's finished sums into codes, one a cycle. A sum arrives in early stage 0.
//
// There are two multipliers. For a linear finish they work side by side, and each late stage is the
// early stage of the same number. For a product or a table they work in series, with the lookup
// between them, and the late stages come SeriesLatency cycles after the early ones.
//
// The next block's record waits in a shadow register. Each stage takes its own fields from there
// just ahead of that block's first pixel, so blocks too follow each other with no gap.
module ferry_requantiser
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  finishing_t   finishing_i,
  input  table_write_t table_i,

  input  logic     load_i,
  input  requant_t requant_i,

  // Bit s: stage s holds a pixel; and a new block reaches stage s next.
  input  logic [SeriesLatency+1:0]  early_i,
  input  logic [4:0]                early_swap_i,
  input  logic [RequantLatency-1:2] late_i,
  input  logic [RequantLatency-2:2] late_swap_i,

  input  logic signed [SumBits-1:0] sum_i,
  input  logic [15:0]               residual_i,  // In early stage 2.
  output logic [15:0]               code_o       // Stays until the next.
);
  requant_t shadow_q, live_q;

  always_ff @(posedge clk_i) begin
    if (early_swap_i[0]) live_q.bias <= shadow_q.bias;
    if (early_swap_i[1]) live_q.pre_shift <= shadow_q.pre_shift;
    if (early_swap_i[2]) live_q.multiplier <= shadow_q.multiplier;
    if (early_swap_i[4]) live_q.mid_shift <= shadow_q.mid_shift;
    if (late_swap_i[2]) live_q.negative_multiplier <= shadow_q.negative_multiplier;
    if (late_swap_i[2]) live_q.residual_multiplier <= shadow_q.residual_multiplier;
    if (late_swap_i[5]) live_q.post_shift <= shadow_q.post_shift;
    if (late_swap_i[6]) live_q.zero_point <= shadow_q.zero_point;
    if (load_i) shadow_q <= requant_i;
  end

  logic unused_swaps;
  assign unused_swaps = ^{early_swap_i[3], late_swap_i[4:3]};

  // `value`, or the nearest number that has only `bits` bits.
  function automatic logic signed [42:0] saturate(logic signed [42:0] value, int bits);
    logic signed [42:0] excess = value >>> (bits - 1);
    logic signed [42:0] least = -43'sd1 <<< (bits - 1);
    return excess == '0 || excess == '1 ? value : value < 0 ? least : ~least;
  endfunction

  logic signed [SumBits:0] biased_q, shifted_q;
  logic signed [23:0] value_q, real_q;
  logic signed [16:0] factor_q, second_factor_q;
  logic signed [24:0] looked_up, second_value_q;
  logic signed [40:0] product_q, scaled_q;
  logic signed [41:0] second_product_q, total_q;
  logic signed [42:0] halves_q;  // The result, in units of one half.
  logic signed [19:0] rounded_q;

  logic linear;
  logic signed [16:0] residual;
  assign linear = finishing_i.finish == FinishLinear;
  assign residual = 17'(residual_i) - 17'(finishing_i.residual_zero);

  ferry_lookup u_lookup (
    .clk_i, .write_i(table_i),
    .enabled_i(finishing_i.finish == FinishTable), .slot_i(finishing_i.table_slot),
    .rises_below_i(finishing_i.rises_below), .rises_above_i(finishing_i.rises_above),
    .valid_i(early_i[8:6]), .x_i(real_q), .y_o(looked_up)
  );

  always_ff @(posedge clk_i) begin
    if (early_i[0]) biased_q <= (SumBits + 1)'(sum_i) + (SumBits + 1)'(live_q.bias);
    if (early_i[1]) shifted_q <= biased_q >>> live_q.pre_shift;
    if (early_i[2]) begin
      value_q <= 24'(finishing_i.wide ? saturate(43'(shifted_q), 24) : saturate(43'(shifted_q), 16));
      factor_q <= finishing_i.finish == FinishProduct ? residual :
                  linear && shifted_q < 0 ? 17'(live_q.negative_multiplier) : 17'(live_q.multiplier);
    end
    if (early_i[3]) product_q <= 41'(value_q) * 41'(factor_q);
    if (early_i[4]) scaled_q <= product_q >>> live_q.mid_shift;
    if (early_i[5]) real_q <= 24'(saturate(43'(scaled_q), 24));

    if (late_i[2]) begin
      second_value_q <= linear ? 25'(live_q.residual_multiplier) : looked_up;
      second_factor_q <= !linear ? 17'(live_q.negative_multiplier) :
                         finishing_i.has_residual ? residual : '0;
    end
    if (late_i[3]) second_product_q <= 42'(second_value_q) * 42'(second_factor_q);
    if (late_i[4]) total_q <= second_product_q + (linear ? 42'(product_q) : 42'sd0);
    if (late_i[5]) halves_q <= $signed({total_q, 1'b0}) >>> live_q.post_shift;
    // Adding the zero point and a half, then dropping the half's bit, rounds halves up.
    if (late_i[6]) begin
      rounded_q <= (20'(saturate(halves_q, 19)) + $signed({3'b0, live_q.zero_point, 1'b1})) >>> 1;
    end
    if (late_i[7]) begin
      code_o <= rounded_q < $signed(20'(finishing_i.low))  ? finishing_i.low :
                rounded_q > $signed(20'(finishing_i.high)) ? finishing_i.high : 16'(rounded_q);
    end
  end
endmodule
