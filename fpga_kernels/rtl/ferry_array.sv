// The weight-stationary array: a word of codes times a tile of weights, every cycle.
//
// A word climbs the DSP chains one link a cycle. A new tile comes as 16 slices, one for each link,
// and climbs just ahead of the first word that it is for, so passes follow each other with no gap.
module ferry_array
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  localparam int Chains = Lanes / ChainLength
) (
  input  logic clk_i,

  input  logic                        tile_i,   // With slice 0, a cycle before the first word.
  input  logic [8*Chains*Columns-1:0] slice_i,  // Consecutive rows of the tile.
  input  logic [8*Lanes-1:0]          word_i,   // Signed bytes.

  output logic signed [DotBits-1:0] dots_o[Columns]  // ArrayLatency cycles after word_i.
);
  logic [ChainLength-1:0] wave_q;
  logic [ChainLength:0] wave;
  assign wave = {wave_q, tile_i};
  always_ff @(posedge clk_i) wave_q <= wave[ChainLength-1:0];

  logic [7:0] codes[Lanes];

  for (genvar link = 0; link < ChainLength; link++) begin : gen_skew
    localparam int Bits = 8 * Chains;
    logic [Bits-1:0] late;

    if (link == 0) begin : gen_direct
      assign late = word_i[0+:Bits];
    end else begin : gen_delayed
      logic [link-1:0][Bits-1:0] stages_q;
      always_ff @(posedge clk_i) stages_q <= (link * Bits)'({stages_q, word_i[link*Bits+:Bits]});
      assign late = stages_q[link-1];
    end

    for (genvar chain = 0; chain < Chains; chain++) begin : gen_code
      assign codes[link*Chains+chain] = late[8*chain+:8];
    end
  end

  for (genvar column = 0; column < Columns; column += 2) begin : gen_pair
    logic [15:0] weights[Chains];
    for (genvar chain = 0; chain < Chains; chain++) begin : gen_weights
      assign weights[chain] = slice_i[8*(chain*Columns+column)+:16];
    end

    ferry_column_pair #(.Lanes(Lanes)) u_pair (
      .clk_i, .wave_i(wave), .weights_i(weights), .codes_i(codes),
      .lower_o(dots_o[column]), .upper_o(dots_o[column+1])
    );
  end
endmodule
