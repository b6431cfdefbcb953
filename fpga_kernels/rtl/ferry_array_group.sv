// Eight of the array's columns, with their own copy of all that is broadcast to them. A code's last
// register thus drives four DSPs.
(* keep_hierarchy = "yes" *)
module ferry_array_group
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Images = 1,
  localparam int Chains = Lanes / ChainLength
) (
  input  logic clk_i,
  input  logic fast_clk_i,  // The DSPs'. With one image, it is clk_i.

  input  logic [ChainLength:0]      wave_i,  // Bit k: the weights are link k's.
  input  logic [8*GroupColumns-1:0] weights_i[Chains],
  input  logic [8*Chains-1:0]       codes_i[ChainLength][Images],

  output logic signed [DotBits-1:0] dots_o[GroupColumns][Images]
);
  logic [ChainLength:0] wave_q;
  logic [8*Chains-1:0] codes_q[ChainLength][Images];

  always_ff @(posedge clk_i) begin
    wave_q <= wave_i;
    codes_q <= codes_i;
  end

  // What the DSPs see.
  logic [ChainLength-1:0] load, swap;
  logic [8*Chains-1:0] codes[ChainLength];

  if (Images == 1) begin : gen_single
    assign load = wave_q[ChainLength-1:0];
    assign swap = wave_q[ChainLength:1];
    for (genvar link = 0; link < ChainLength; link++) begin : gen_link
      assign codes[link] = codes_q[link][0];
    end
  end else begin : gen_double
    logic [ChainLength-1:0] second_half;
    ferry_phase #(.Copies(ChainLength)) u_phase (.clk_i, .fast_clk_i, .second_half_o(second_half));

    // Weights load at the end of their fabric cycle, so their paths have two fast cycles. The swap
    // sets out when half the links are loaded, and catches up with the loading at the top.
    always_ff @(posedge fast_clk_i) begin
      load <= wave_q[ChainLength-1:0] & ~second_half;
      swap <= {swap[ChainLength-2:0], load[ChainLength/2]};
    end

    for (genvar link = 0; link < ChainLength; link++) begin : gen_link
      always_ff @(posedge fast_clk_i) codes[link] <= codes_q[link][second_half[link]];
    end

    logic unused_wave;
    assign unused_wave = wave_q[ChainLength];
  end

  for (genvar pair = 0; pair < GroupColumns / 2; pair++) begin : gen_pair
    logic [15:0] weights[Chains];
    for (genvar chain = 0; chain < Chains; chain++) begin : gen_weights
      assign weights[chain] = weights_i[chain][16*pair+:16];
    end

    ferry_column_pair #(.Lanes(Lanes), .Images(Images)) u_pair (
      .clk_i, .fast_clk_i, .load_i(load), .swap_i(swap), .weights_i(weights), .codes_i(codes),
      .lower_o(dots_o[2*pair]), .upper_o(dots_o[2*pair+1])
    );
  end
endmodule
