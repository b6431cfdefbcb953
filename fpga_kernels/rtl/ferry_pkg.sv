// What the engine's modules share, beyond the instruction set.
//
// Resets are synchronous, as the FPGA's memories and DSPs want them, and reach control state only.
//
// Synthesis merges copies of a register, and saves area by chaining gates until they are as slow as
// the slowest adder nearby. `keep_hierarchy` prevents both, so it marks the copies, and the modules
// that make a decision for many registers.
package ferry_pkg;
  import ferry_isa_pkg::*;

  // Wide data is cut into slices of this many bits, each with its own copy of its controls.
  localparam int SliceBits = 64;

  // An MMCM locks within 100 us, which is under 2 to this power cycles of any bus clock.
  localparam int LockBits = 16;

  // ---- Card memory ----

  localparam int BeatBits = 8 * BeatBytes;

  typedef logic [BeatBits-1:0] beat_t;

  // An instruction's place in its program.
  typedef logic [31:0] index_t;

  typedef struct packed {
    logic [63:0] address;
    logic [63:0] bytes;
  } buffer_t;

  // Consecutive units, which are words or beats, of a buffer.
  typedef struct packed {
    logic [40:0] offset;
    logic [23:0] length;
  } run_t;

  typedef struct packed {
    logic [63:0] address;
    logic [$clog2(BurstBeats)-1:0] last_beat;
  } burst_t;

  // The units of a burst that belong to its run.
  typedef struct packed {
    logic [2:0] first;  // Its place in the first beat.
    logic [6:0] length;
  } piece_t;

  // Who reads card memory.
  localparam int Readers = 3;
  localparam int ReadProgram = 0;
  localparam int ReadLoad = 1;
  localparam int ReadWeights = 2;

  typedef struct packed {
    burst_t burst;
    index_t index;
  } read_request_t;

  // A burst is announced before its first beat.
  typedef struct packed {
    logic announce;
    burst_t burst;
    logic beat;
    logic last;
    logic [BeatBytes-1:0] strobes;
  } write_request_t;

  typedef struct packed {
    fault_e fault;
    index_t index;
  } report_t;

  // All that passes between the core and the supervisor and ports around it, but for the arguments.
  typedef struct packed {
    logic done;
    report_t report;
    logic [Readers-1:0] read_valid;
    read_request_t [Readers-1:0] reads;
    logic weights_first;
    write_request_t write;
    beat_t write_beat;
    index_t store_index;
  } from_core_t;

  typedef struct packed {
    logic [Readers-1:0] read_accepted;
    logic [Readers-1:0] beat_valid;
    beat_t beat;
    logic read_idle;
    logic write_has_room;
    logic write_idle;
  } to_core_t;

  // What the compute queue did with a cycle.
  typedef struct packed {
    logic busy;
    logic awaits_weights;
    logic awaits_transfer;
  } activity_t;

  typedef struct packed {
    logic [47:0] cycles;
    logic [47:0] busy;
    logic [47:0] weights;
    logic [47:0] transfers;
  } counters_t;

  // ---- Activation memory ----

  // The top bit sticks once set, so that an address which overflows stays out of range.
  typedef logic [24:0] word_address_t;

  function automatic word_address_t advance(word_address_t address, word_address_t stride);
    word_address_t sum = {1'b0, address[23:0]} + {1'b0, stride[23:0]};
    return {sum[24] | address[24] | stride[24], sum[23:0]};
  endfunction

  typedef struct packed {
    logic valid;
    word_address_t address;
  } access_t;

  localparam int Banks = 4;  // Of each image's memory. They are interleaved word by word.
  typedef logic [$clog2(Banks)-1:0] bank_t;

  // ---- Loops ----

  // One bit for each loop of a compute instruction.
  typedef struct packed {
    logic column;
    logic row;
    logic image;
    logic slot;  // Counts a chunk's pixels.
    logic word;
    logic column_tap;
    logic row_tap;
    logic block;
  } loops_t;

  // Each takes the loops that are at their last step.
  function automatic logic is_last_pixel(loops_t lasts);
    logic unused_loops = ^lasts;
    return lasts.column && lasts.row && lasts.image;
  endfunction

  function automatic logic is_last_of_pass(loops_t lasts);
    return is_last_pixel(lasts) || lasts.slot;
  endfunction

  function automatic logic is_last_pass(loops_t lasts);
    logic unused_loops = ^lasts;
    return lasts.word && lasts.column_tap && lasts.row_tap;
  endfunction

  // ---- The compute pipeline ----

  localparam int GroupColumns = 8;  // That share a copy of the array's inputs.
  typedef struct packed {
    logic signed [7:0] once;
    logic signed [9:0] thrice;
    logic signed [8:0] negated;
  } multiples_t;

  localparam int DotBits = 21;  // 64 products of two bytes.
  localparam int SumBits = 40;  // MaxProducts products of a wide code and a byte.

  // -128 would overflow the DSP's pre-adder, and counts as -127.
  function automatic logic [7:0] without_minimum(logic [7:0] weight);
    return weight | 8'(weight == 8'h80);
  endfunction

  // The ring is read a line at a time: four of a tile's rows, and at least a beat.
  function automatic int line_bytes(int columns);
    return 4 * columns > BeatBytes ? 4 * columns : BeatBytes;
  endfunction

  typedef struct packed {
    index_t index;
    transfer_t op;
  } transfer_entry_t;

  typedef logic [RowTaps-1:0] taps_t;  // Which of a pass's neighbouring taps the window has.

  // Its op counts passes: input_words is 1 unless it convolves, and with three_taps, x.taps and
  // x.dilation go by threes.
  typedef struct packed {
    index_t index;
    logic [15:0] blocks;
    taps_t last_taps;  // Of the last pass along a row.
    compute_t op;
  } compute_entry_t;

  // All that the weight fetcher needs of a compute instruction.
  typedef struct packed {
    index_t index;
    logic [31:0] weights;
    logic [15:0] blocks;
    logic has_tiles;
    logic one_line;  // Its tiles are the row unit's.
    logic [15:0] row_taps;
    logic [15:0] column_taps;
    logic [15:0] words;
  } stream_t;

  // Which of its word's blocks a block is.
  typedef logic [2:0] position_t;

  // Input words to read, from x on. Outside the input's extent they are padding.
  typedef struct packed {
    logic valid;
    logic high;  // Of a wide code's two bytes.
    taps_t taps;
    position_t position;
    logic signed [33:0] y;
    logic signed [33:0] x;
    word_address_t plane;
  } tap_t;

  // Tells the ring that a pass starts. All zero in other cycles.
  typedef struct packed {
    logic header;  // The first pass of a block.
    logic tile;
    logic fresh;   // The tile has not been read before.
    logic rewind;  // Back to the block's first tile, for another chunk of pixels.
  } pass_t;

  // What every requantiser needs of the instruction.
  typedef struct packed {
    finish_e finish;
    logic wide;
    logic has_residual;
    logic table_slot;
    logic rises_below;
    logic rises_above;
    logic [15:0] residual_zero;
    logic [15:0] low;
    logic [15:0] high;
  } finishing_t;

  // One segment on its way to every column's copy of the activation tables.
  typedef struct packed {
    logic valid;
    logic [$clog2(TableSlots*TableSegments)-1:0] address;
    table_segment_t segment;
  } table_write_t;

  // Travels beside a pixel's word, and tells the columns what to do with its sums.
  typedef struct packed {
    logic valid;
    logic new_block;
    logic first_pass;
    logic last_pass;
    logic frees_header;
    logic frees_tile;
    logic [14:0] slot;
  } pixel_tag_t;

  // Which of a residual code's bytes comes next, and whether that is its last.
  typedef struct packed {
    logic low;
    logic high;
    logic completes;
  } residual_byte_t;

  // What is broadcast to the columns, a cycle before they act on it.
  typedef struct packed {
    logic rst_n;
    logic convolves;
    logic weighs;  // Otherwise the row unit's weights are all 1.
    logic takes_max;
    logic wide_input;
    finishing_t finishing;
    table_write_t table_write;
    logic tile;  // The row unit's.
    pixel_tag_t pixel;
    residual_byte_t residual;
  } column_control_t;

endpackage
