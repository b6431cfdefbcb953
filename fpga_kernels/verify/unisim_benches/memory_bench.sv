// One of the RTL's memories beside Xilinx's primitives, under the same random traffic.
//
// Each bit that ours knows must be the same in theirs, in every cycle. Ours knows only what has been
// written, so the bench also counts the words that it could compare.
`timescale 1ps / 1ps
module memory_bench;
  parameter Kind = "";
  parameter int Width = 1;
  parameter int Depth = 2;
  parameter int Parts = 1;
  parameter int Latency = 1;
  localparam int Cycles = 2000;
  localparam int AddressBits = $clog2(Depth);

  logic clk_i = 1'b0;
  always #1667 clk_i = !clk_i;

  logic read_i = 1'b0, write_i = 1'b0;
  logic [Parts-1:0] strobes = '0;
  logic [AddressBits-1:0] read_address_i = '0, write_address_i = '0;
  logic [Width-1:0] write_data_i = '0;
  wire [2*Width-1:0] ours, theirs;  // The upper half is the second port's, if it can read.

  if (Kind == "ultra") begin : gen_ultra
    wire a_enable_i = read_i, b_enable_i = write_i;
    wire [Parts-1:0] b_strobes_i = strobes;
    wire [AddressBits-1:0] a_address_i = read_address_i, b_address_i = write_address_i;
    wire [Width-1:0] b_data_i = write_data_i;

    ferry_ultra_ram #(Parts, Width / Parts, Depth, Latency) u_ours (
      .a_data_o(ours[0+:Width]), .b_data_o(ours[Width+:Width]), .*
    );
    uram_cascade #(Parts, Width, Depth, Latency) u_theirs (
      .a_data_o(theirs[0+:Width]), .b_data_o(theirs[Width+:Width]), .*
    );
  end else if (Kind == "block") begin : gen_block
    ferry_ram #(Width, Depth) u_ours (.read_data_o(ours[0+:Width]), .*);
    registered_block_ram u_theirs (.read_data_o(theirs[0+:Width]), .*);
  end else begin : gen_queue
    ferry_queue_ram #(Width, Depth) u_ours (
      .write_clk_i(clk_i), .read_clk_i(clk_i), .read_data_o(ours[0+:Width]), .*
    );
    if (Kind == "queue_in_block") begin : gen_block
      two_clock_block_ram u_theirs (.read_data_o(theirs[0+:Width]), .*);
    end else begin : gen_luts
      lut_ram u_theirs (.read_data_o(theirs[0+:Width]), .*);
    end
  end

  // Few enough that reads often meet writes, and such that each address bit tells two of them apart.
  function automatic logic [AddressBits-1:0] draw_address();
    int bit_set = (1 << $urandom % (AddressBits + 1)) % (1 << AddressBits);
    return $urandom % 2 ? bit_set % Depth : Depth - 1 - bit_set % Depth;
  endfunction

  int compared = 0;
  logic [Width-1:0] last_word;

  initial begin
    #200_000;  // Until the global reset is over.
    for (int cycle = 0; cycle < Cycles; cycle++) begin
      @(negedge clk_i);
      for (int i = 0; i < 2 * Width; i++) begin
        if (^ours[i] !== 1'bx && ours[i] !== theirs[i]) begin
          $fatal(1, "cycle %0d: bit %0d differs from Xilinx's", cycle, i);
        end
      end
      if (^ours[0+:Width] !== 1'bx && ours[0+:Width] !== last_word) compared++;
      last_word = ours[0+:Width];

      read_address_i = draw_address();
      write_address_i = draw_address();
      write_i = $urandom % 4 != 0;
      read_i = $urandom % 4 != 0;
      if (Kind != "ultra" && Kind != "block" && read_address_i == write_address_i) read_i = 1'b0;
      strobes = $urandom % 3 == 0 ? '0 : Parts'($urandom | $urandom);
      write_data_i = Width'({$urandom, $urandom, $urandom});
    end
    if (compared < Cycles / 2) $fatal(1, "only %0d words could be compared", compared);
    $display("agreed in %0d cycles, on %0d words", Cycles, compared);
    $finish;
  end
endmodule
