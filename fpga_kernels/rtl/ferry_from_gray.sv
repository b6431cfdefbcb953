// A count, from its Gray code.
(* keep_hierarchy = "yes" *)
module ferry_from_gray #(
  parameter int Width = 1
) (
  input  logic [Width-1:0] gray_i,
  output logic [Width-1:0] count_o
);
  for (genvar i = 0; i < Width; i++) begin : gen_bit
    assign count_o[i] = ^gray_i[Width-1:i];
  end
endmodule
