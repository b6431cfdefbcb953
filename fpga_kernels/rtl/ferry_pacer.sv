`include "ferry_assert.svh"

// Decides in each cycle whether the sequencer issues a pixel, and which of its loops then move.
//
// This is the only place where the compute pipeline waits. Whatever is issued runs to the end.
(* keep_hierarchy = "yes" *)
module ferry_pacer
  import ferry_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,

  // The instruction.
  input  logic start_i,
  input  logic weighs_i,
  input  logic has_residual_i,
  input  logic wide_input_i,
  input  logic wide_output_i,

  // What the ring holds that has not been read yet.
  input  logic has_header_i,
  input  logic has_tile_i,
  input  logic has_both_i,

  input  logic [2:1] residuals_i,  // Bit n: n pixels' codes are read and unclaimed, or more.

  input  logic rested_next_i,  // The last pass lets another start in the next cycle.

  input  loops_t lasts_i,
  output loops_t moves_o,  // All of them while it is idle.
  output logic   first_pixel_next_o,
  output logic   running_o,

  // What it did in the last cycle. The tag's slot is the sequencer's to fill in.
  output logic       started_pass_o,
  output logic       reads_o,
  output logic       high_o,
  output logic       claimed_residual_o,
  output pass_t      pass_o,
  output pixel_tag_t tag_o,
  output logic       awaits_weights_o
);
  logic idle_q;
  logic second_q;  // The second cycle of a pixel that reads or writes wide codes.
  logic first_pixel_q, first_pass_q, first_chunk_q;
  logic rested_q, feeds_first_pass_q, feeds_later_pass_q, residual_ready_q;

  logic last_pixel, last_pass, ends_pass, new_block, has_weights, takes_two;
  assign last_pixel = is_last_pixel(lasts_i);
  assign last_pass = is_last_pass(lasts_i);
  assign ends_pass = is_last_of_pass(lasts_i);
  assign new_block = first_pass_q && first_chunk_q;
  assign has_weights = !first_chunk_q || (first_pass_q ? feeds_first_pass_q : feeds_later_pass_q);
  assign takes_two = wide_input_i || (wide_output_i && last_pass);

  logic pixel_starts, pass_starts, pixel_ends, pass_ends, chunk_ends, block_ends, claims_residual;
  assign pixel_starts = running_o && !second_q && (!last_pass || residual_ready_q) &&
                        (!first_pixel_q || (rested_q && has_weights));
  assign pass_starts = pixel_starts && first_pixel_q;
  assign pixel_ends = second_q || (pixel_starts && !takes_two);
  assign pass_ends = pixel_ends && ends_pass;
  assign chunk_ends = pass_ends && last_pass;
  assign block_ends = chunk_ends && last_pixel;
  assign claims_residual = pixel_starts && last_pass && has_residual_i;

  // A chunk of one pixel has saved no place to go back to, and stays where it is.
  function automatic logic axis_moves(logic carried);
    return pixel_ends && (ends_pass && !last_pass ? !first_pixel_q : carried);
  endfunction

  loops_t steps;
  assign steps = '{
    column: axis_moves(1'b1),
    row: axis_moves(lasts_i.column),
    image: axis_moves(lasts_i.column && lasts_i.row),
    slot: pixel_ends,
    word: pass_ends,
    column_tap: pass_ends && lasts_i.word,
    row_tap: pass_ends && lasts_i.word && lasts_i.column_tap,
    block: block_ends
  };
  assign moves_o = steps | {$bits(loops_t) {idle_q}};
  assign first_pixel_next_o = idle_q || (pixel_ends ? ends_pass : first_pixel_q);

  always_ff @(posedge clk_i) begin
    running_o <= rst_ni && (start_i || (running_o && !(block_ends && lasts_i.block)));
    second_q <= rst_ni && pixel_starts && takes_two;
    rested_q <= !pass_starts && rested_next_i;

    idle_q <= !running_o && !start_i;
    first_pixel_q <= first_pixel_next_o;
    if (moves_o.word) first_pass_q <= idle_q || last_pass;
    if (idle_q || chunk_ends) first_chunk_q <= idle_q || last_pixel;

    feeds_first_pass_q <= weighs_i ? has_both_i : has_header_i;
    feeds_later_pass_q <= !weighs_i || has_tile_i;
    residual_ready_q <= !has_residual_i || (claims_residual ? residuals_i[2] : residuals_i[1]);
  end

  always_ff @(posedge clk_i) begin
    started_pass_o <= pass_starts;
    reads_o <= rst_ni && (pixel_starts || (second_q && wide_input_i));
    high_o <= second_q;
    claimed_residual_o <= claims_residual;
    pass_o <= '{
      header: pass_starts && new_block,
      tile: pass_starts && weighs_i,
      fresh: pass_starts && weighs_i && first_chunk_q,
      rewind: pass_starts && first_pass_q && !first_chunk_q
    };
    tag_o <= '{
      valid: wide_input_i ? second_q : pixel_starts,
      new_block: pass_starts && new_block,
      first_pass: first_pass_q,
      last_pass: last_pass,
      frees_header: pixel_ends && last_pixel && first_pass_q,
      frees_tile: pixel_ends && last_pixel && weighs_i,
      slot: '0
    };
    awaits_weights_o <= running_o && first_pixel_q && !second_q && !has_weights;
  end

  `FERRY_ASSERT(StartsOnlyWhenIdle, start_i |-> idle_q && !second_q)
  `FERRY_ASSERT(TakesOnlyWeightsThatAreThere, pass_starts && new_block |-> has_header_i)
  `FERRY_ASSERT(ClaimsOnlyResidualsThatAreThere, claims_residual |-> residuals_i[1])

  `FERRY_COVER(PassesWithNoGap, pass_starts && $past(pass_ends))
  `FERRY_COVER(BlocksWithNoGap, pass_starts && $past(block_ends))
  `FERRY_COVER(ShortPassRests, running_o && first_pixel_q && !second_q && !rested_q)
  `FERRY_COVER(OnePixelPass, pass_starts && pass_ends)
  `FERRY_COVER(AnotherChunk, chunk_ends && !last_pixel)
  `FERRY_COVER(LastPixelFillsItsChunk, pass_ends && last_pixel && lasts_i.slot)
  `FERRY_COVER(ChunkSpansImages, pixel_ends && !pass_ends && lasts_i.column && lasts_i.row)
  `FERRY_COVER(AwaitsAHeader, awaits_weights_o && first_pass_q)
  `FERRY_COVER(AwaitsATile, awaits_weights_o && !first_pass_q)
  `FERRY_COVER(AwaitsAResidual, running_o && !first_pixel_q && last_pass && !residual_ready_q)
  `FERRY_COVER(WideInAndOut, second_q && wide_input_i && wide_output_i && last_pass)
  `FERRY_COVER(WideOutOnly, second_q && !wide_input_i)
endmodule
