// One column's copy of the activation tables. It interpolates within a segment, and beyond either
// end stays flat or rises with its input. Unless `enabled_i`, it only delays.
(* use_dsp = "no" *)
module ferry_lookup
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  table_write_t write_i,

  input  logic enabled_i,
  input  logic slot_i,
  input  logic rises_below_i,
  input  logic rises_above_i,

  input  logic [3:0]         enters_i,  // Bit s: stage s holds a pixel in the next cycle.
  input  logic signed [23:0] x_i,
  output logic signed [24:0] y_o        // In stage 4.
);
  localparam int IndexBits = $clog2(TableSegments);
  localparam int InsideBits = IndexBits + SegmentBits;

  logic [3:0] valid;
  ferry_local #(.Width(4)) u_valid (.clk_i, .data_i(enters_i), .data_o(valid));

  logic signed [InsideBits-1:0] nearest;
  ferry_saturate #(24, InsideBits) u_nearest (.value_i(x_i), .value_o(nearest));

  table_segment_t segment;

  ferry_ram #(.Width($bits(table_segment_t)), .Depth(TableSlots * TableSegments)) u_segments (
    .clk_i,
    .write_i(write_i.valid), .write_address_i(write_i.address), .write_data_i(write_i.segment),
    .read_i(valid[0] && enabled_i),
    .read_address_i({slot_i, !nearest[InsideBits-1], nearest[InsideBits-2:SegmentBits]}),
    .read_data_o(segment)
  );

  logic signed [23:0] x_q, beyond_q;
  logic signed [InsideBits-1:0] nearest_q;
  logic [SegmentBits-1:0] fraction_q;
  logic signed [24:0] bases_q[2];

  // The rise is multiplied by two bits of the fraction at a time, since the whole would be too deep.
  localparam int Digits = SegmentBits / 2;
  logic signed [13:0] rise, thrice, parts_q[Digits];
  logic signed [17:0] low_q, high_q;
  assign rise = 14'(segment.rise);
  assign thrice = rise + (rise <<< 1);

  always_ff @(posedge clk_i) begin
    if (valid[3]) begin
      bases_q[1] <= bases_q[0];
      low_q <= 18'(parts_q[0]) + (18'(parts_q[1]) <<< 2) + (18'(parts_q[2]) <<< 4);
      high_q <= 18'(parts_q[3]) + (18'(parts_q[4]) <<< 2);
    end
    if (valid[2]) begin
      bases_q[0] <= 25'(beyond_q) + (enabled_i ? 25'(segment.value) : 25'sd0);
      for (int d = 0; d < Digits; d++) begin
        parts_q[d] <= fraction_q[2*d+1] ? (fraction_q[2*d] ? thrice : rise <<< 1)
                                        : (fraction_q[2*d] ? rise : 14'sd0);
      end
    end
    if (valid[1]) begin
      beyond_q <= x_q - (enabled_i ? 24'(nearest_q) : 24'sd0);
      if (enabled_i && !(x_q < 0 ? rises_below_i : rises_above_i)) beyond_q <= '0;
      fraction_q <= enabled_i ? nearest_q[SegmentBits-1:0] : '0;
    end
    if (valid[0]) begin
      x_q <= x_i;
      nearest_q <= nearest;
    end
  end

  assign y_o = bases_q[1] + ((25'(high_q) + (25'(low_q) >>> 6)) >>> 4);
endmodule
