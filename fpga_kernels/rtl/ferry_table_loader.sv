// Takes a load's words apart into the segments of an activation table, one a cycle.
module ferry_table_loader
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  access_t            load_i,
  input  logic [8*Lanes-1:0] word_i,  // Steady until granted_o.
  output logic               granted_o,
  output logic               strays_o,

  output table_write_t write_o
);
  localparam int WordSegments = Lanes / TableSegmentBytes;
  localparam int Words = TableSlots * TableSegments / WordSegments;
  localparam int HalfBits = $bits(table_segment_t) / 2;
  typedef logic [$clog2(WordSegments)-1:0] place_t;

  place_t place_q, place_d;
  logic is_inside;
  assign is_inside = load_i.address < word_address_t'(Words);
  assign place_d = rst_ni ? place_q + place_t'(load_i.valid) : '0;

  logic [1:0][HalfBits-1:0] segment;

  for (genvar half = 0; half < 2; half++) begin : gen_half
    place_t place;
    ferry_local #(.Width($bits(place_t))) u_place (.clk_i, .data_i(place_d), .data_o(place));
    assign segment[half] = word_i[HalfBits*int'({place, 1'(half)})+:HalfBits];
  end

  always_ff @(posedge clk_i) begin
    place_q <= place_d;
    granted_o <= rst_ni && place_q == ~place_t'(1);
    strays_o <= rst_ni && load_i.valid && !is_inside;
    write_o <= '{
      valid: rst_ni && load_i.valid && is_inside,
      address: {load_i.address[$clog2(Words)-1:0], place_q},
      segment: segment
    };
  end
endmodule
