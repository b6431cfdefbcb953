// Turns one column's finished sums into codes, one a cycle for each image. A sum arrives in early
// stage 0.
//
// There are two multipliers, which the images share. For a linear finish they work side by side, and
// each late stage is the early stage of the same number. For a product or a table they work in
// series, with the lookup between them, and the late stages come SeriesLatency cycles after the
// early ones.
//
// The next block's record waits in a shadow register. Each stage takes its own fields from there
// just ahead of that block's first pixel, so blocks too follow each other with no gap.
module ferry_requantiser
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic fast_clk_i,

  input  finishing_t   finishing_i,
  input  table_write_t table_i,

  input  logic     load_i,
  input  requant_t requant_i,

  input  logic                      finishes_i,  // These two come a cycle before sums_i.
  input  logic                      new_block_i,
  input  logic signed [SumBits-1:0] sums_i[Images],

  output logic                    takes_residual_o,  // A cycle before it needs them.
  input  logic [Images-1:0][15:0] residuals_i,

  output logic       valid_o,
  output logic [7:0] bytes_o[Images]  // The codes' low bytes, and a cycle later their high ones.
);
  // ---- Stages ----

  logic linear_q;
  // Bit s: stage s holds a pixel. Only a series goes on past early stage 3.
  logic [SeriesLatency:0] early_q;
  logic [RequantLatency:0] late_q;
  // Bit s: a new block reaches stage s next.
  logic [SeriesLatency:1] early_swaps_q;
  logic [RequantLatency-2:1] late_swaps_q;

  always_ff @(posedge clk_i) begin
    linear_q <= finishing_i.finish == FinishLinear;
    early_q <= {early_q[SeriesLatency-1:4], early_q[3] && !linear_q, early_q[2:0], finishes_i};
    late_q <= {late_q[RequantLatency-1:0], linear_q ? finishes_i : early_q[SeriesLatency-1]};
    early_swaps_q <= {early_swaps_q[SeriesLatency-1:1], new_block_i};
    late_swaps_q <= {late_swaps_q[RequantLatency-3:1],
                     linear_q ? new_block_i : early_swaps_q[SeriesLatency]};
  end

  assign takes_residual_o = early_q[1] && finishing_i.has_residual;
  assign valid_o = late_q[RequantLatency];

  requant_t shadow_q, live_q;

  always_ff @(posedge clk_i) begin
    if (new_block_i) live_q.bias <= shadow_q.bias;
    if (early_swaps_q[1]) live_q.pre_shift <= shadow_q.pre_shift;
    if (early_swaps_q[2]) live_q.multiplier <= shadow_q.multiplier;
    if (early_swaps_q[6]) live_q.mid_shift <= shadow_q.mid_shift;
    if (late_swaps_q[2]) live_q.negative_multiplier <= shadow_q.negative_multiplier;
    if (late_swaps_q[2]) live_q.residual_multiplier <= shadow_q.residual_multiplier;
    if (late_swaps_q[7]) live_q.post_shift <= shadow_q.post_shift;
    if (late_swaps_q[8]) live_q.zero_point <= shadow_q.zero_point;
    if (load_i) shadow_q <= requant_i;
  end

  // ---- The multipliers, which are stages 3 to 5 ----

  logic signed [23:0] values_q[Images];
  logic signed [24:0] second_values_q[Images];
  logic signed [16:0] factors_q[Images], second_factors_q[Images];
  logic [40:0] products[Images];
  logic [41:0] second_products[Images];

  ferry_multiplier #(.Images(Images), .ValueBits(24)) u_first (
    .clk_i, .fast_clk_i, .values_i(values_q), .factors_i(factors_q), .products_o(products)
  );
  ferry_multiplier #(.Images(Images), .ValueBits(25)) u_second (
    .clk_i, .fast_clk_i,
    .values_i(second_values_q), .factors_i(second_factors_q), .products_o(second_products)
  );

  // ---- The other stages ----

  for (genvar i = 0; i < Images; i++) begin : gen_image
    logic signed [SumBits:0] biased_q;
    logic signed [40:0] product;
    logic signed [24:0] looked_up;
    logic signed [41:0] total_q;
    logic signed [19:0] rounded_q;
    logic signed [16:0] residual;
    logic [15:0] code_q;

    logic linear, looks_up;
    ferry_local #(.Width(2)) u_finish (
      .clk_i, .data_i({finishing_i.finish == FinishLinear, finishing_i.finish == FinishTable}),
      .data_o({linear, looks_up})
    );

    assign product = products[i];
    assign residual = 17'(residuals_i[i]) - 17'(finishing_i.residual_zero);
    assign bytes_o[i] = code_q[7:0];

    logic signed [23:0] shifted, scaled;
    logic signed [18:0] halves;  // The result, in units of one half.

    ferry_shifter #(.From(SumBits + 1), .To(24)) u_pre_shift (
      .clk_i, .valid_i(early_q[1]), .value_i(biased_q), .shift_i(live_q.pre_shift),
      .narrow_i(!finishing_i.wide), .value_o(shifted)
    );
    ferry_shifter #(.From(41), .To(24)) u_mid_shift (
      .clk_i, .valid_i(early_q[6]), .value_i(product), .shift_i(live_q.mid_shift),
      .narrow_i(1'b0), .value_o(scaled)
    );
    ferry_shifter #(.From(43), .To(19)) u_post_shift (
      .clk_i, .valid_i(late_q[7]), .value_i({total_q, 1'b0}), .shift_i(live_q.post_shift),
      .narrow_i(1'b0), .value_o(halves)
    );

    ferry_lookup u_lookup (
      .clk_i, .write_i(table_i),
      .enabled_i(looks_up), .slot_i(finishing_i.table_slot),
      .rises_below_i(finishing_i.rises_below), .rises_above_i(finishing_i.rises_above),
      .enters_i(early_q[9:6]), .x_i(scaled), .y_o(looked_up)
    );

    always_ff @(posedge clk_i) begin
      if (early_q[0]) biased_q <= (SumBits + 1)'(sums_i[i]) + (SumBits + 1)'(live_q.bias);
      if (early_q[2]) begin
        values_q[i] <= shifted;
        factors_q[i] <= finishing_i.finish == FinishProduct ? residual :
                        linear && shifted < 0 ? 17'(live_q.negative_multiplier)
                                              : 17'(live_q.multiplier);
      end

      if (late_q[2]) begin
        second_values_q[i] <= linear ? 25'(live_q.residual_multiplier) : looked_up;
        second_factors_q[i] <= !linear ? 17'(live_q.negative_multiplier) :
                               finishing_i.has_residual ? residual : '0;
      end
      if (late_q[6]) total_q <= $signed(second_products[i]) + (linear ? 42'(product) : 42'sd0);
      // Adding the zero point and a half, then dropping the half's bit, rounds halves up.
      if (late_q[8]) rounded_q <= (20'(halves) + $signed({3'b0, live_q.zero_point, 1'b1})) >>> 1;
      if (late_q[9]) begin
        code_q <= rounded_q < $signed(20'(finishing_i.low))  ? finishing_i.low :
                  rounded_q > $signed(20'(finishing_i.high)) ? finishing_i.high : 16'(rounded_q);
      end else begin
        code_q[7:0] <= code_q[15:8];
      end
    end
  end
endmodule
