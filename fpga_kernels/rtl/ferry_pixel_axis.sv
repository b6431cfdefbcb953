// The sequencer's place among the columns, rows or images of its output. Every pass over a chunk
// starts at the same pixel, so this is a ferry_loop that can also go back to a saved step.
(* keep_hierarchy = "yes" *)
module ferry_pixel_axis
  import ferry_pkg::*;
(
  input  logic clk_i,

  input  logic [15:0] steps_i,
  input  logic [23:0] stride_i,

  input  logic   saves_next_i,  // The next cycle's place is the chunk's first.
  input  logic   moves_i,
  input  logic   rewinds_i,     // A move goes to the first step.
  input  loops_t lasts_i,

  output logic          last_o,
  output word_address_t offset_o  // The step times the stride.
);
  typedef struct packed {
    logic [15:0] left;
    logic last;
    word_address_t offset;
  } place_t;

  place_t place_q, saved_q, first, following;
  logic saves_q, goes_back;

  assign first = '{left: steps_i, last: steps_i == 16'd1, offset: '0};
  assign following = '{
    left: place_q.left - 1'b1, last: place_q.left == 16'd2,
    offset: advance(place_q.offset, 25'(stride_i))
  };
  assign goes_back = is_last_of_pass(lasts_i) && !is_last_pass(lasts_i);

  always_ff @(posedge clk_i) begin
    saves_q <= saves_next_i;
    if (saves_q) saved_q <= place_q;
    if (moves_i) begin
      place_q <= rewinds_i || (place_q.last && !goes_back) ? first :
                 goes_back                                 ? saved_q : following;
    end
  end

  assign last_o = place_q.last;
  assign offset_o = place_q.offset;
endmodule
