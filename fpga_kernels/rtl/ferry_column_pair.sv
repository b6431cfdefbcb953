// Two of the array's columns: a chain of DSPs for every 16 lanes, and the sum of the chains.
// Lane l is link l / Chains of chain l % Chains, and runs that many cycles behind lane 0.
module ferry_column_pair
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  localparam int Chains = Lanes / ChainLength
) (
  input  logic clk_i,

  input  logic [ChainLength:0] wave_i,  // Bit k loads link k's weights, and swaps link k - 1's.
  input  logic [15:0]          weights_i[Chains],
  input  logic [7:0]           codes_i[Lanes],

  output logic signed [DotBits-1:0] lower_o,
  output logic signed [DotBits-1:0] upper_o
);
  logic signed [18:0] lower_q[Chains], upper_q[Chains];

  for (genvar chain = 0; chain < Chains; chain++) begin : gen_chain
    for (genvar link = 0; link < ChainLength; link++) begin : gen_link
      logic [47:0] sum_before, sum;
      if (link == 0) begin : gen_first
        assign sum_before = '0;
      end else begin : gen_later
        assign sum_before = gen_link[link-1].sum;
      end

      ferry_dsp #(.First(link == 0), .Last(link == ChainLength - 1)) u_dsp (
        .clk_i,
        .load_i(wave_i[link]), .swap_i(wave_i[link+1]),
        .upper_i(weights_i[chain][15:8]), .lower_i(weights_i[chain][7:0]),
        .code_i(codes_i[link*Chains+chain]), .sum_i(sum_before), .sum_o(sum)
      );
    end

    logic [18:0] lower, upper;
    logic [9:0] unused_sign;
    assign {unused_sign, upper, lower} = gen_link[ChainLength-1].sum;

    // A negative lower sum has borrowed one from the upper.
    always_ff @(posedge clk_i) begin
      lower_q[chain] <= lower;
      upper_q[chain] <= upper + 19'(lower[18]);
    end
  end

  logic signed [DotBits-1:0] lower_d, upper_d;

  always_comb begin
    lower_d = '0;
    upper_d = '0;
    for (int chain = 0; chain < Chains; chain++) begin
      lower_d += DotBits'(lower_q[chain]);
      upper_d += DotBits'(upper_q[chain]);
    end
  end

  always_ff @(posedge clk_i) begin
    lower_o <= lower_d;
    upper_o <= upper_d;
  end
endmodule
