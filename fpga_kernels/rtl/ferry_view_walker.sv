// The words of an output or residual view, in the order in which the columns finish them: block by
// block, pixel by pixel, and low bytes before high.
module ferry_view_walker
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        start_i,
  input  compute_t    op_i,
  input  view_t       view_i,
  input  logic [15:0] blocks_i,

  output access_t   word_o,
  output logic      high_o,
  output position_t position_o,
  output logic      first_block_o,
  output logic      last_block_o,
  input  logic      next_i
);
  localparam position_t LastPosition = position_t'(Lanes / Columns - 1);

  count_t column_q, row_q, image_q, block_q;
  logic valid_q;
  word_address_t address_q;
  // Where the current pixel, row, image and word of channels start.
  word_address_t pixel_start_q, row_start_q, image_start_q, plane_start_q;

  assign word_o = '{valid: valid_q, address: address_q};
  assign last_block_o = block_q.last;

  logic pixel_ends, row_ends, image_ends, block_ends;
  assign pixel_ends = high_o || !view_i.wide;
  assign row_ends = pixel_ends && column_q.last;
  assign image_ends = row_ends && row_q.last;
  assign block_ends = image_ends && image_q.last;

  word_address_t block_stride, address_d;
  assign block_stride = position_o == LastPosition ? 25'(view_i.plane_stride) << view_i.wide : '0;
  assign address_d = block_ends ? advance(plane_start_q, block_stride) :
                     image_ends ? advance(image_start_q, 25'(view_i.image_stride)) :
                     row_ends   ? advance(row_start_q, 25'(view_i.row_stride)) :
                     pixel_ends ? advance(pixel_start_q, 25'(view_i.pixel_stride)) :
                                  advance(pixel_start_q, 25'(view_i.plane_stride));

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
      high_o <= 1'b0;
    end else begin
      valid_q <= start_i || (valid_q && !(next_i && block_ends && block_q.last));
      if (next_i) high_o <= !pixel_ends;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      {address_q, pixel_start_q, row_start_q, image_start_q, plane_start_q} <=
          {5{25'(view_i.address)}};
      column_q <= count_from(24'(op_i.x.outputs));
      row_q <= count_from(24'(op_i.y.outputs));
      image_q <= count_from(24'(op_i.images));
      block_q <= count_from(24'(blocks_i));
      position_o <= position_t'(op_i.first_lane >> $clog2(Columns)) & LastPosition;
      first_block_o <= 1'b1;
    end else if (next_i) begin
      address_q <= address_d;
      if (pixel_ends) begin
        pixel_start_q <= address_d;
        column_q <= count_on(column_q, 24'(op_i.x.outputs));
      end
      if (row_ends) begin
        row_start_q <= address_d;
        row_q <= count_on(row_q, 24'(op_i.y.outputs));
      end
      if (image_ends) begin
        image_start_q <= address_d;
        image_q <= count_on(image_q, 24'(op_i.images));
      end
      if (block_ends) begin
        plane_start_q <= address_d;
        block_q <= count_on(block_q, 24'(blocks_i));
        position_o <= (position_o + 1'b1) & LastPosition;
        first_block_o <= 1'b0;
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^op_i;
endmodule
