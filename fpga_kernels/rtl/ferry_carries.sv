// Which loops of a nest move in this cycle, innermost first: each whose inner loops are all at
// their last step. A rewind moves them all. Each output is one LUT.
(* keep_hierarchy = "yes" *)
module ferry_carries #(
  parameter int Loops = 2
) (
  input  logic             rewinds_i,
  input  logic             steps_i,
  input  logic [Loops-2:0] lasts_i,
  output logic [Loops-1:0] moves_o
);
  assign moves_o[0] = rewinds_i || steps_i;

  for (genvar i = 1; i < Loops; i++) begin : gen_loop
    assign moves_o[i] = rewinds_i || (steps_i && lasts_i[i-1:0] == '1);
  end
endmodule
