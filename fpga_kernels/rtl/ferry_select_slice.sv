// One slice of a ferry_select, with its own copy of the choice.
(* keep_hierarchy = "yes" *)
module ferry_select_slice #(
  parameter int Width = 64,
  parameter int Inputs = 2,
  localparam int ChoiceBits = Inputs > 1 ? $clog2(Inputs) : 1
) (
  input  logic clk_i,
  input  logic [ChoiceBits-1:0] choice_i,
  input  logic [Width-1:0]      data_i[Inputs],
  output logic [Width-1:0]      data_o
);
  logic [ChoiceBits-1:0] choice_q;

  always_ff @(posedge clk_i) begin
    data_o <= data_i[Inputs > 1 ? choice_q : '0];
    choice_q <= choice_i;
  end
endmodule
