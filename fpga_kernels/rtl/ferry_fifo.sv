`include "ferry_assert.svh"

// A queue in block or distributed RAM, whose oldest entry waits in the RAM's output register. An
// entry shows two cycles after it is pushed.
module ferry_fifo #(
  parameter int Width = 1,
  parameter int Depth = 2   // A power of two.
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic             push_i,
  input  logic [Width-1:0] data_i,

  output logic             valid_o,
  output logic [Width-1:0] data_o,
  input  logic             pop_i,

  output logic [$clog2(Depth):0] level_o  // Pushed and not yet popped.
);
  localparam int IndexBits = $clog2(Depth);
  typedef logic [IndexBits:0] level_t;

  level_t written_q, read_q;

  logic stores, read;
  assign stores = level_o[IndexBits:1] != '0 || (level_o[0] && !valid_o);
  assign read = stores && (!valid_o || pop_i);

  ferry_queue_ram #(.Width(Width), .Depth(Depth)) u_ram (
    .write_clk_i(clk_i), .write_i(push_i), .write_address_i(IndexBits'(written_q)),
    .write_data_i(data_i),
    .read_clk_i(clk_i), .read_i(read), .read_address_i(IndexBits'(read_q)), .read_data_o(data_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      written_q <= '0;
      read_q <= '0;
      valid_o <= 1'b0;
      level_o <= '0;
    end else begin
      if (push_i) written_q <= written_q + 1'b1;
      if (read) read_q <= read_q + 1'b1;
      valid_o <= read || (valid_o && !pop_i);
      if (push_i != pop_i) level_o <= push_i ? level_o + 1'b1 : level_o - 1'b1;
    end
  end

  `FERRY_ASSERT(NoOverflow, push_i |-> level_o != level_t'(Depth))
  `FERRY_ASSERT(NoUnderflow, pop_i |-> valid_o)
endmodule
