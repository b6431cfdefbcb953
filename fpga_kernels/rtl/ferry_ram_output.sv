// The registers after a memory's read port, which synthesis moves into the RAMs and their cascade.
module ferry_ram_output #(
  parameter int Width = 1,
  parameter int Stages = 1
) (
  input  logic clk_i,
  input  logic read_i,  // A cycle before data_i.
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);
  logic [Stages-1:0] moves_q;
  always_ff @(posedge clk_i) moves_q <= Stages'({moves_q, read_i});

  for (genvar i = 0; i < Stages; i++) begin : gen_stage
    logic [Width-1:0] data_q;
    if (i == 0) begin : gen_first
      always_ff @(posedge clk_i) if (moves_q[i]) data_q <= data_i;
    end else begin : gen_later
      always_ff @(posedge clk_i) if (moves_q[i]) data_q <= gen_stage[i-1].data_q;
    end
  end

  assign data_o = gen_stage[Stages-1].data_q;
endmodule
