// Depthwise convolution and pooling, for one column of one image: it weighs three neighbouring codes
// of its channel, and gives their sum or the largest. The multipliers are LUTs, since the array has
// taken the DSPs.
(* use_dsp = "no" *)
module ferry_row_unit
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  logic active_i,
  input  logic takes_max_i,

  input  logic signed [7:0] codes_i[RowTaps],
  input  multiples_t        weights_i[RowTaps],  // Two cycles after the codes.

  output logic signed [DotBits-1:0] dot_o  // ArrayLatency cycles after codes_i.
);
  localparam int ResultBits = 17;  // Three products of at most 128 by 127.
  // The result waits for as long as the array's would take, so that one schedule serves both.
  localparam int Stages = ArrayLatency - 5;
  localparam int Digits = 4;  // Of a code, two bits each. A whole product would be too deep.

  struct packed {
    logic sums;
    logic [1:0] parts;  // Each for two digits.
    logic codes;
  } active;

  ferry_local #(.Width($bits(active))) u_active (
    .clk_i, .data_i({$bits(active) {active_i}}), .data_o(active)
  );

  logic signed [7:0] arrived_q[RowTaps], codes_q[RowTaps], larger_q, third_q, largest_q[2];
  logic signed [9:0] parts_q[Digits][RowTaps];
  logic signed [11:0] digit_sums_q[Digits];
  logic signed [14:0] low_q, high_q;
  logic [Stages-1:0][ResultBits-1:0] results_q;

  always_ff @(posedge clk_i) begin
    if (active.sums) begin
      automatic logic [ResultBits-1:0] sum = ResultBits'(low_q) + (ResultBits'(high_q) <<< 4);
      results_q <= {results_q[Stages-2:0], takes_max_i ? ResultBits'(largest_q[1]) : sum};

      low_q <= 15'(digit_sums_q[0]) + (15'(digit_sums_q[1]) <<< 2);
      high_q <= 15'(digit_sums_q[2]) + (15'(digit_sums_q[3]) <<< 2);
      for (int d = 0; d < Digits; d++) begin
        digit_sums_q[d] <= 12'(parts_q[d][0]) + 12'(parts_q[d][1]) + 12'(parts_q[d][2]);
      end
    end

    for (int d = 0; d < Digits; d++) begin
      if (active.parts[d/2]) begin
        for (int k = 0; k < RowTaps; k++) begin
          automatic logic signed [9:0] once = 10'(weights_i[k].once);
          automatic logic signed [9:0] negated = 10'(weights_i[k].negated);
          // The top digit holds the sign.
          unique case (codes_q[k][2*d+:2])
            2'd0: parts_q[d][k] <= '0;
            2'd1: parts_q[d][k] <= once;
            2'd2: parts_q[d][k] <= (d == Digits - 1 ? negated : once) <<< 1;
            2'd3: parts_q[d][k] <= d == Digits - 1 ? negated : weights_i[k].thrice;
          endcase
        end
      end
    end

    if (active.codes) begin
      largest_q[1] <= largest_q[0];
      largest_q[0] <= larger_q > third_q ? larger_q : third_q;
      larger_q <= codes_q[0] > codes_q[1] ? codes_q[0] : codes_q[1];
      third_q <= codes_q[2];
      codes_q <= arrived_q;
      arrived_q <= codes_i;
    end
  end

  assign dot_o = DotBits'($signed(results_q[Stages-1]));
endmodule
