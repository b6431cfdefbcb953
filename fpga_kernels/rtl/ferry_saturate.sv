// A signed number, or the nearest that has only To bits.
(* keep_hierarchy = "yes" *)
module ferry_saturate #(
  parameter int From = 2,
  parameter int To = 1
) (
  input  logic signed [From-1:0] value_i,
  output logic signed [To-1:0]   value_o
);
  logic fits;
  assign fits = value_i[From-1:To-1] == '0 || value_i[From-1:To-1] == '1;
  assign value_o = fits ? value_i[To-1:0] : {value_i[From-1], {(To - 1) {!value_i[From-1]}}};
endmodule
