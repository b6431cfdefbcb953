// Delays control signals. Reset empties it.
module ferry_delay #(
  parameter int Width = 1,
  parameter int Cycles = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);
  logic [Width-1:0] stages_q[Cycles];

  always_ff @(posedge clk_i) begin
    stages_q[0] <= rst_ni ? data_i : '0;
    for (int i = 1; i < Cycles; i++) stages_q[i] <= rst_ni ? stages_q[i-1] : '0;
  end

  assign data_o = stages_q[Cycles-1];
endmodule
