// The words of an output or residual view, in the order in which the columns finish them: block by
// block, pixel by pixel, and low bytes before high.
(* keep_hierarchy = "yes" *)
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
  input  logic        pauses_i,  // No word is offered in the next cycle.

  output access_t   word_o,
  output logic      high_o,
  output position_t position_o,
  output logic      first_block_o,
  output logic      last_block_o,
  input  logic      next_i
);
  localparam position_t LastPosition = position_t'(Lanes / Columns - 1);

  logic last_word, last_column, last_row, last_image;
  logic walking_q, walking_d, offers_q;
  word_address_t address_q;
  // Where the current pixel, row, image and word of channels start.
  word_address_t pixel_start_q, row_start_q, image_start_q, plane_start_q;

  assign word_o = '{valid: offers_q, address: address_q};

  struct packed {
    logic block;
    logic image;
    logic row;
    logic column;
    logic word;
  } moves;

  ferry_carries #(.Loops($bits(moves))) u_carries (
    .rewinds_i(start_i), .steps_i(next_i),
    .lasts_i({last_image, last_row, last_column, last_word}), .moves_o(moves)
  );

  ferry_loop u_column (
    .clk_i, .steps_i(op_i.x.outputs), .moves_i(moves.column), .rewinds_i(start_i),
    .last_o(last_column)
  );
  ferry_loop u_row (
    .clk_i, .steps_i(op_i.y.outputs), .moves_i(moves.row), .rewinds_i(start_i), .last_o(last_row)
  );
  ferry_loop u_image (
    .clk_i, .steps_i(op_i.images), .moves_i(moves.image), .rewinds_i(start_i), .last_o(last_image)
  );
  ferry_loop u_block (
    .clk_i, .steps_i(blocks_i), .moves_i(moves.block), .rewinds_i(start_i), .last_o(last_block_o)
  );

  word_address_t block_stride_q, address_d;
  position_t position_d;
  assign position_d = LastPosition & (start_i ? position_t'(op_i.first_lane >> $clog2(Columns))
                                              : position_o + 1'b1);
  assign walking_d = rst_ni && (moves.block ? start_i || !last_block_o : walking_q);

  // Which loop takes the next step.
  typedef enum logic [1:0] {Pixels, Rows, Images, Blocks} loop_e;
  loop_e loop;
  word_address_t following[4];

  assign loop = !last_word || !last_column ? Pixels :
                !last_row                  ? Rows :
                !last_image                ? Images : Blocks;
  assign following = '{
    advance(pixel_start_q, {1'b0, last_word ? view_i.pixel_stride : view_i.plane_stride}),
    advance(row_start_q, 25'(view_i.row_stride)),
    advance(image_start_q, 25'(view_i.image_stride)),
    advance(plane_start_q, block_stride_q)
  };
  assign address_d = start_i ? 25'(view_i.address) : following[loop];

  always_ff @(posedge clk_i) begin
    walking_q <= walking_d;
    offers_q <= walking_d && !pauses_i;
    if (!rst_ni) high_o <= 1'b0;
    else if (next_i) high_o <= !last_word;

    if (moves.word) begin
      address_q <= address_d;
      last_word <= !(view_i.wide && (start_i || last_word));
    end
    if (moves.column) pixel_start_q <= address_d;
    if (moves.row) row_start_q <= address_d;
    if (moves.image) image_start_q <= address_d;
    if (moves.block) begin
      plane_start_q <= address_d;
      position_o <= position_d;
      block_stride_q <= position_d == LastPosition ? 25'(view_i.plane_stride) << view_i.wide : '0;
      first_block_o <= start_i;
    end
  end

  logic unused_fields;
  assign unused_fields = ^op_i;
endmodule
