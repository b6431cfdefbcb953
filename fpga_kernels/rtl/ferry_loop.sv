// A loop counter that knows its last step a cycle ahead, which keeps comparisons out of the paths
// that decide what a loop nest does next. After the last step it starts again.
(* keep_hierarchy = "yes" *)
module ferry_loop #(
  parameter int Bits = 16
) (
  input  logic clk_i,

  input  logic [Bits-1:0] steps_i,
  input  logic            moves_i,
  input  logic            rewinds_i,  // A move goes to the first step.
  output logic            last_o
);
  logic [Bits-1:0] left_q;

  always_ff @(posedge clk_i) begin
    if (moves_i) begin
      left_q <= rewinds_i || last_o ? steps_i : left_q - 1'b1;
      last_o <= rewinds_i || last_o ? steps_i == Bits'(1) : left_q == Bits'(2);
    end
  end
endmodule
