// The narrowest array, with ports that plain Verilog can drive.
module array_slice
  import ferry_pkg::*;
#(
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic fast_clk_i,

  input  logic                     tile_i,
  input  logic [63:0]              slice_i,
  input  logic [Images-1:0][127:0] words_i,
  output logic [Images-1:0][7:0][DotBits-1:0] dots_o
);
  logic [127:0] words[Images];
  logic signed [DotBits-1:0] dots[8][Images];

  for (genvar image = 0; image < Images; image++) begin : gen_image
    assign words[image] = words_i[image];
    for (genvar column = 0; column < 8; column++) begin : gen_column
      assign dots_o[image][column] = dots[column][image];
    end
  end

  ferry_array #(.Lanes(16), .Columns(8), .Images(Images)) u_array (
    .clk_i, .fast_clk_i, .tile_i, .slice_i, .words_i(words), .dots_o(dots)
  );
endmodule
