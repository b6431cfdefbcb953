// Cuts runs into AXI bursts. Every address that reaches card memory, but for the status block's,
// is made here, from a run that has been checked against its buffer.
module ferry_burster
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int UnitBytes = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  buffer_t buffer_i,

  input  logic run_valid_i,
  input  run_t run_i,
  output logic idle_o,  // Takes a run.

  output logic   valid_o,
  output burst_t burst_o,
  output piece_t piece_o,
  input  logic   taken_i,

  output logic strays_o  // Until reset.
);
  localparam int UnitBits = $clog2(UnitBytes);
  localparam int BeatUnits = BeatBytes / UnitBytes;
  localparam int BurstUnits = BurstBeats * BeatUnits;
  localparam int ByteBits = $clog2(BeatBytes);

  typedef enum logic [2:0] {Idle, Check, Cut, Offer, Stray} state_e;
  state_e state_q;

  assign idle_o = state_q == Idle;
  assign valid_o = state_q == Offer;
  assign strays_o = state_q == Stray;

  // In whole beats, since a burst reads whole beats. Ignoring the size's top bits can only shrink
  // the buffer, and keeps the offsets that pass the check far from overflowing.
  logic [41:0] size;
  assign size = 42'(40'(buffer_i.bytes >> UnitBits)) & -42'(BeatUnits);

  logic [63-UnitBits:0] unit_q;
  logic [41:0] end_q;
  logic [23:0] left_q;
  logic [6:0] length_q, room, length_d, first, last;
  logic final_q;

  // A subtraction's borrow takes fewer levels of logic than a comparison this wide.
  logic overruns;
  logic [41:0] unused_spare;
  assign {overruns, unused_spare} = 43'(size) - 43'(end_q);

  assign room = 7'(BurstUnits) - (7'(unit_q) & 7'(BurstUnits - 1));
  assign length_d = left_q <= 24'(room) ? 7'(left_q) : room;
  assign first = 7'(unit_q) & 7'(BeatUnits - 1);
  assign last = first + length_q - 1'b1;

  assign piece_o = '{first: 3'(first), length: length_q};
  assign burst_o = '{
    address: {unit_q[63-UnitBits:ByteBits-UnitBits], ByteBits'(0)},
    last_beat: 4'(last >> $clog2(BeatUnits))
  };

  always_ff @(posedge clk_i) begin
    end_q <= 42'(run_i.offset) + 42'(run_i.length);
    unique case (state_q)
      Idle: begin
        unit_q <= buffer_i.address[63:UnitBits] + (64 - UnitBits)'(run_i.offset);
        left_q <= run_i.length;
        if (run_valid_i) state_q <= Check;
      end
      Check: state_q <= overruns ? Stray : Cut;
      Cut: begin
        length_q <= length_d;
        final_q <= left_q <= 24'(room);
        state_q <= Offer;
      end
      Offer: begin
        if (taken_i) begin
          unit_q <= unit_q + (64 - UnitBits)'(length_q);
          left_q <= left_q - 24'(length_q);
          state_q <= final_q ? Idle : Cut;
        end
      end
      default: state_q <= Stray;
    endcase
    if (!rst_ni) state_q <= Idle;
  end

  logic unused_bits;
  assign unused_bits = ^buffer_i.address[UnitBits-1:0];
endmodule
