// A memory with one port that writes and one that reads.
module ferry_ram #(
  parameter int Width = 1,
  parameter int Depth = 2,
  parameter int Latency = 2,  // 2 for a block RAM's output register; more for cascaded URAMs.
  parameter bit Ultra = 1'b0
) (
  input  logic clk_i,

  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width-1:0]         write_data_i,

  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o
);
  logic [Width-1:0] read_q;

  // Tools differ in whether an attribute may name a parameter, so each style is spelled out.
  if (Ultra) begin : gen_ultra
    (* ram_style = "ultra" *) logic [Width-1:0] words[Depth];
    always_ff @(posedge clk_i) begin
      if (write_i) words[write_address_i] <= write_data_i;
      if (read_i) read_q <= words[read_address_i];
    end
  end else begin : gen_block
    (* ram_style = "block" *) logic [Width-1:0] words[Depth];
    always_ff @(posedge clk_i) begin
      if (write_i) words[write_address_i] <= write_data_i;
      if (read_i) read_q <= words[read_address_i];
    end
  end

  ferry_ram_output #(.Width(Width), .Stages(Latency - 1)) u_output (
    .clk_i, .read_i, .data_i(read_q), .data_o(read_data_o)
  );
endmodule
