// A wide multiplexer and its register. The choice comes a cycle before the data, so that each
// slice can have a copy of it.
module ferry_select
  import ferry_pkg::*;
#(
  parameter int Width = 64,
  parameter int Inputs = 2,
  localparam int ChoiceBits = Inputs > 1 ? $clog2(Inputs) : 1
) (
  input  logic clk_i,
  input  logic [ChoiceBits-1:0] choice_i,
  input  logic [Width-1:0]      data_i[Inputs],
  output logic [Width-1:0]      data_o
);
  localparam int Bits = Inputs > 4 ? SliceBits / 2 : SliceBits;  // One LUT chooses among four.

  for (genvar low = 0; low < Width; low += Bits) begin : gen_slice
    logic [Bits-1:0] slices[Inputs];
    for (genvar i = 0; i < Inputs; i++) begin : gen_input
      assign slices[i] = data_i[i][low+:Bits];
    end

    ferry_select_slice #(.Width(Bits), .Inputs(Inputs)) u_slice (
      .clk_i, .choice_i, .data_i(slices), .data_o(data_o[low+:Bits])
    );
  end
endmodule
