`include "ferry_assert.svh"

// A queue between two unrelated clocks. Each side sees the other's count in Gray code, late but
// never wrong. The oldest entry waits in the RAM's output register, as in ferry_fifo.
//
// A side that is reset makes its count jump. So each side must be idle from before the other's
// reset, and may go on only three of its own cycles after both have been reset.
module ferry_async_fifo #(
  parameter int Width = 1,
  parameter int Depth = 2   // A power of two.
) (
  input  logic                   write_clk_i,
  input  logic                   write_rst_ni,
  input  logic                   push_i,
  input  logic [Width-1:0]       data_i,
  output logic [$clog2(Depth):0] level_o,  // At least what the RAM holds. At Depth, it is full.

  input  logic             read_clk_i,
  input  logic             read_rst_ni,
  output logic             valid_o,
  output logic [Width-1:0] data_o,
  input  logic             pop_i
);
  localparam int IndexBits = $clog2(Depth);
  typedef logic [IndexBits:0] count_t;

  function automatic count_t to_gray(count_t count);
    return count ^ (count >> 1);
  endfunction

  count_t written_q, written_gray_q, read_q, read_gray_q;

  // ---- The writer's side ----

  count_t seen_read_gray, seen_read, seen_read_q;
  assign level_o = written_q - seen_read_q;

  ferry_synchroniser #(.Width(IndexBits + 1)) u_read (
    .clk_i(write_clk_i), .data_i(read_gray_q), .data_o(seen_read_gray)
  );
  ferry_from_gray #(.Width(IndexBits + 1)) u_count (.gray_i(seen_read_gray), .count_o(seen_read));

  always_ff @(posedge write_clk_i) begin
    seen_read_q <= seen_read;
    if (!write_rst_ni) begin
      written_q <= '0;
      written_gray_q <= '0;
    end else if (push_i) begin
      written_q <= written_q + 1'b1;
      written_gray_q <= to_gray(written_q + 1'b1);
    end
  end

  // ---- The reader's side ----

  count_t seen_written_gray;
  logic read;
  assign read = seen_written_gray != read_gray_q && (!valid_o || pop_i);

  ferry_synchroniser #(.Width(IndexBits + 1)) u_written (
    .clk_i(read_clk_i), .data_i(written_gray_q), .data_o(seen_written_gray)
  );

  ferry_queue_ram #(.Width(Width), .Depth(Depth)) u_ram (
    .write_clk_i, .write_i(push_i), .write_address_i(IndexBits'(written_q)), .write_data_i(data_i),
    .read_clk_i, .read_i(read), .read_address_i(IndexBits'(read_q)), .read_data_o(data_o)
  );

  always_ff @(posedge read_clk_i) begin
    if (!read_rst_ni) begin
      read_q <= '0;
      read_gray_q <= '0;
      valid_o <= 1'b0;
    end else begin
      if (read) begin
        read_q <= read_q + 1'b1;
        read_gray_q <= to_gray(read_q + 1'b1);
      end
      valid_o <= read || (valid_o && !pop_i);
    end
  end

  `FERRY_ASSERT_ON(write_clk_i, write_rst_ni, NoOverflow, !push_i || !level_o[IndexBits])
  `FERRY_ASSERT_ON(read_clk_i, read_rst_ni, NoUnderflow, !pop_i || valid_o)
endmodule
