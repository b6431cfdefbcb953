// Depthwise convolution and pooling: each column weighs three neighbouring codes of its own channel,
// and gives their sum or the largest. The multipliers are LUTs, since the array has taken the DSPs.
(* use_dsp = "no" *)
module ferry_row_unit
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Columns = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic active_i,
  input  logic weighs_i,  // Otherwise every weight is 1.
  input  logic takes_max_i,

  input  logic                         tile_i,  // With weights_i, a cycle before the first codes.
  input  logic [8*RowTaps*Columns-1:0] weights_i,
  input  logic [8*Columns-1:0]         codes_i[RowTaps],  // Signed bytes.

  output logic signed [DotBits-1:0] dots_o[Columns]  // ArrayLatency cycles after codes_i.
);
  localparam int ResultBits = 17;  // Three products of at most 128 by 127.
  localparam int Wait = ArrayLatency - 3;

  logic [Columns-1:0][ResultBits-1:0] results_q, waited_q;

  for (genvar column = 0; column < Columns; column++) begin : gen_column
    logic signed [7:0] weights_q[RowTaps];
    logic signed [15:0] products_q[RowTaps];

    always_ff @(posedge clk_i) begin
      if (active_i) begin
        automatic logic signed [ResultBits-1:0] sum = '0;
        automatic logic signed [7:0] largest = products_q[0][7:0];
        for (int k = 0; k < RowTaps; k++) begin
          sum += ResultBits'(products_q[k]);
          if ($signed(products_q[k][7:0]) > largest) largest = products_q[k][7:0];
          products_q[k] <= 16'($signed(codes_i[k][8*column+:8])) * 16'(weights_q[k]);
          if (!weighs_i) weights_q[k] <= 8'sd1;
          else if (tile_i) weights_q[k] <= without_minimum(weights_i[8*(k*Columns+column)+:8]);
        end
        results_q[column] <= takes_max_i ? ResultBits'(largest) : sum;
      end
    end

    assign dots_o[column] = DotBits'($signed(waited_q[column]));
  end

  // The results wait for as long as the array's would take, so that one schedule serves both.
  logic [Columns*ResultBits-1:0] waiting_q[1<<$clog2(Wait+1)];
  logic [$clog2(Wait+1)-1:0] write_q, read_q;

  always_ff @(posedge clk_i) begin
    write_q <= rst_ni ? write_q + 1'b1 : $bits(write_q)'(Wait);
    read_q <= rst_ni ? read_q + 1'b1 : '0;
    if (active_i) begin
      waited_q <= waiting_q[read_q];
      waiting_q[write_q] <= results_q;
    end
  end
endmodule
