// Two of the array's columns: a chain of DSPs for every 16 lanes, and the sum of the chains.
// Lane l is link l / Chains of chain l % Chains, and runs that many DSP cycles behind lane 0.
module ferry_column_pair
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Images = 1,
  localparam int Chains = Lanes / ChainLength
) (
  input  logic clk_i,
  input  logic fast_clk_i,

  input  logic [ChainLength-1:0] load_i,
  input  logic [ChainLength-1:0] swap_i,
  input  logic [15:0]            weights_i[Chains],  // A cycle before load_i.
  input  logic [8*Chains-1:0]    codes_i[ChainLength],

  output logic signed [DotBits-1:0] lower_o[Images],
  output logic signed [DotBits-1:0] upper_o[Images]
);
  localparam int HalfBits = 19;
  // The lower weight's sign goes to 20 pins of each DSP, so only this many share a copy of it.
  localparam int SignLinks = 4;
  localparam int Signs = ChainLength / SignLinks;

  logic [2*HalfBits-1:0] sums[Chains][Images];

  for (genvar chain = 0; chain < Chains; chain++) begin : gen_chain
    logic [7:0] upper_q;
    logic [6:0] lower_q;
    logic [Signs-1:0] signs;

    always_ff @(posedge clk_i) begin
      upper_q <= weights_i[chain][15:8];
      lower_q <= weights_i[chain][6:0];
    end

    ferry_local #(.Width(Signs)) u_signs (
      .clk_i, .data_i({Signs{weights_i[chain][7]}}), .data_o(signs)
    );

    for (genvar link = 0; link < ChainLength; link++) begin : gen_link
      logic [47:0] sum_before, sum;
      if (link == 0) begin : gen_first
        assign sum_before = '0;
      end else begin : gen_later
        assign sum_before = gen_link[link-1].sum;
      end

      ferry_dsp #(.First(link == 0), .Last(link == ChainLength - 1)) u_dsp (
        .clk_i(fast_clk_i),
        .load_i(load_i[link]), .swap_i(swap_i[link]),
        .upper_i(upper_q), .lower_i({signs[link/SignLinks], lower_q}),
        .code_i(codes_i[link][8*chain+:8]), .sum_i(sum_before), .sum_o(sum)
      );
    end

    logic [2*HalfBits-1:0] top;
    logic [47-2*HalfBits:0] unused_sign;
    assign {unused_sign, top} = gen_link[ChainLength-1].sum;

    if (Images == 1) begin : gen_single
      assign sums[chain][0] = top;
    end else begin : gen_double
      ferry_halves #(.Width(2 * HalfBits)) u_sums (
        .clk_i, .fast_clk_i, .data_i(top), .data_o(sums[chain])
      );
    end
  end

  for (genvar image = 0; image < Images; image++) begin : gen_image
    logic signed [HalfBits-1:0] lower_q[Chains], upper_q[Chains];
    logic signed [DotBits-1:0] lower_d, upper_d;

    for (genvar chain = 0; chain < Chains; chain++) begin : gen_chain
      logic [HalfBits-1:0] lower, upper;
      assign {upper, lower} = sums[chain][image];

      // A negative lower sum has borrowed one from the upper.
      always_ff @(posedge clk_i) begin
        lower_q[chain] <= lower;
        upper_q[chain] <= upper + HalfBits'(lower[HalfBits-1]);
      end
    end

    always_comb begin
      lower_d = '0;
      upper_d = '0;
      for (int chain = 0; chain < Chains; chain++) begin
        lower_d += DotBits'(lower_q[chain]);
        upper_d += DotBits'(upper_q[chain]);
      end
    end

    always_ff @(posedge clk_i) begin
      lower_o[image] <= lower_d;
      upper_o[image] <= upper_d;
    end
  end
endmodule
