// A queue's entries, in block RAM or, if they are few and narrow, in LUTs. This is UG901's simple
// dual-port template with two clocks. A word must not be read in the cycle in which it is written.
module ferry_queue_ram #(
  parameter int Width = 1,
  parameter int Depth = 2
) (
  input  logic                     write_clk_i,
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width-1:0]         write_data_i,

  input  logic                     read_clk_i,
  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o  // From the next cycle until the next read's.
);
  // In LUTs, the read's address and enable have a load for each bit of a word.
  if (Depth > 64 || Width > 112) begin : gen_memory
    (* ram_style = "block" *) logic [Width-1:0] words[Depth];
    always_ff @(posedge write_clk_i) if (write_i) words[write_address_i] <= write_data_i;
    always_ff @(posedge read_clk_i) if (read_i) read_data_o <= words[read_address_i];
  end else begin : gen_memory
    (* ram_style = "distributed" *) logic [Width-1:0] words[Depth];
    always_ff @(posedge read_clk_i) if (read_i) read_data_o <= words[read_address_i];
    always_ff @(posedge write_clk_i) if (write_i) words[write_address_i] <= write_data_i;
  end
endmodule
