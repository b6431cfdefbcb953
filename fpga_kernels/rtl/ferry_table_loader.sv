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

  logic [$clog2(WordSegments)-1:0] segment_q;
  logic is_inside;
  assign is_inside = load_i.address < word_address_t'(Words);
  assign granted_o = load_i.valid && segment_q == '1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) segment_q <= '0;
    else if (load_i.valid) segment_q <= segment_q + 1'b1;
    strays_o <= rst_ni && load_i.valid && !is_inside;
    write_o <= '{
      valid: rst_ni && load_i.valid && is_inside,
      address: {load_i.address[$clog2(Words)-1:0], segment_q},
      segment: word_i[$bits(table_segment_t)*segment_q+:$bits(table_segment_t)]
    };
  end
endmodule
