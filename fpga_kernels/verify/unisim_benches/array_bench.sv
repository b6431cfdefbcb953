// The array on Xilinx's DSP48E2s, beside the array on our model of them, and both against plain dot
// products. The clocks come from ferry_clocks, on Xilinx's MMCM and buffers.
`timescale 1ps / 1ps
module array_bench;
  parameter int Images = 1;
  parameter int HalfPeriod = 1667;
  parameter int ArrayLatency = 0;
  localparam int Cycles = 320;
  localparam int DotBits = 21;

  logic reference = 1'b0, reset = 1'b1;
  wire clk, doubled, locked, fast_clk;
  always #HalfPeriod reference = !reference;
  initial #200_000 reset = 1'b0;

  ferry_clocks u_clocks (
    .reference_i(reference), .reset_i(reset), .bus_clk_i(1'b0),
    .clk_o(clk), .fast_clk_o(doubled), .locked_o(locked)
  );
  assign fast_clk = Images == 2 ? doubled : clk;

  logic tile = 1'b0;
  logic [63:0] slice;
  logic [Images*128-1:0] words;
  wire [Images*8*DotBits-1:0] theirs, ours;

  vendor_array u_theirs (
    .clk_i(clk), .fast_clk_i(fast_clk), .tile_i(tile), .slice_i(slice), .words_i(words), .dots_o(theirs)
  );
  model_array u_ours (
    .clk_i(clk), .fast_clk_i(fast_clk), .tile_i(tile), .slice_i(slice), .words_i(words), .dots_o(ours)
  );

  // Every third tile and its codes are extremes, which is where packed sums could run together.
  logic extreme;
  function automatic logic [7:0] draw(logic [7:0] least);
    logic [7:0] value = extreme ? ($urandom % 8 == 0 ? 8'd127 : least) : 8'($urandom);
    return value == 8'h80 ? least : value;
  endfunction

  logic signed [7:0] live[128], next[128];
  logic [Images*8*DotBits-1:0] expected[Cycles], dots;
  int link, pass_length, sum;
  time started;

  initial begin
    wait (locked);
    repeat (40) @(negedge clk);
    started = $time;
    link = 0;
    pass_length = 0;
    extreme = 1'b0;

    for (int cycle = 0; cycle < Cycles; cycle++) begin
      if (cycle > ArrayLatency) begin
        if (ours !== expected[cycle-ArrayLatency]) $fatal(1, "cycle %0d: a sum is wrong", cycle);
        if (theirs !== ours) $fatal(1, "cycle %0d: the model differs from Xilinx's", cycle);
      end

      // A tile is for the words from the cycle after its first slice on.
      if (tile) for (int i = 0; i < 128; i++) live[i] = next[i];
      tile = link == pass_length;
      if (tile) begin
        link = 0;
        pass_length = 16 + ($urandom % 2) * ($urandom % 5);
        extreme = $urandom % 3 == 0;
        for (int i = 0; i < 128; i++) next[i] = draw(8'h81);
      end
      for (int column = 0; column < 8; column++) slice[8*column+:8] = next[(8*link+column)%128];
      link++;

      for (int i = 0; i < 16 * Images; i++) words[8*i+:8] = draw(8'h80);
      for (int i = 0; i < 8 * Images; i++) begin
        sum = 0;
        for (int lane = 0; lane < 16; lane++) begin
          sum += $signed(words[8*(i/8*16+lane)+:8]) * live[8*lane+i%8];
        end
        dots[DotBits*i+:DotBits] = DotBits'(sum);
      end
      expected[cycle] = dots;
      @(negedge clk);
    end
    $display("agreed in %0d cycles of %0d ps", Cycles - ArrayLatency - 1, ($time - started) / Cycles);
    $finish;
  end

  initial #100_000_000 $fatal(1, "the MMCM did not lock");
endmodule
