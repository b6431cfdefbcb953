// One bank of activation memory: URAM, whose two ports each do one thing a cycle. Port A only
// reads; port B reads, or writes some of a word's bytes.
module ferry_bank #(
  parameter int Bytes = 64,
  parameter int Depth = 4096,
  parameter int Latency = 3
) (
  input  logic clk_i,

  input  logic                     a_read_i,
  input  logic [$clog2(Depth)-1:0] a_address_i,
  output logic [8*Bytes-1:0]       a_data_o,

  input  logic                     b_enable_i,
  input  logic                     b_write_i,
  input  logic [Bytes-1:0]         b_strobes_i,
  input  logic [$clog2(Depth)-1:0] b_address_i,
  input  logic [8*Bytes-1:0]       b_data_i,
  output logic [8*Bytes-1:0]       b_data_o
);
  (* ram_style = "ultra" *) logic [8*Bytes-1:0] words[Depth];
  logic [8*Bytes-1:0] a_q, b_q;

  always_ff @(posedge clk_i) if (a_read_i) a_q <= words[a_address_i];

  always_ff @(posedge clk_i) begin
    if (b_enable_i) begin
      if (b_write_i) begin
        for (int i = 0; i < Bytes; i++) begin
          if (b_strobes_i[i]) words[b_address_i][8*i+:8] <= b_data_i[8*i+:8];
        end
      end else begin
        b_q <= words[b_address_i];
      end
    end
  end

  ferry_ram_output #(.Width(8 * Bytes), .Stages(Latency - 1)) u_a_output (
    .clk_i, .read_i(a_read_i), .data_i(a_q), .data_o(a_data_o)
  );
  ferry_ram_output #(.Width(8 * Bytes), .Stages(Latency - 1)) u_b_output (
    .clk_i, .read_i(b_enable_i && !b_write_i), .data_i(b_q), .data_o(b_data_o)
  );
endmodule
