// Turns the sequencer's taps into codes for the array and the row unit: read from activation memory
// or padding, and centred. A row's neighbouring pixels are consecutive words, so each has a bank.
module ferry_input_reader
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  compute_t op_i,
  input  tap_t     tap_i,

  output access_t            reads_o[RowTaps],
  input  logic [8*Lanes-1:0] words_i[RowTaps],

  // ReaderLatency cycles after tap_i: the first tap's word, or the block's lanes of every tap.
  output logic [8*Lanes-1:0]   word_o,
  output logic [8*Columns-1:0] row_o[RowTaps]
);
  function automatic logic is_within(logic [33:0] coordinate, logic [15:0] extent);
    return coordinate[33:16] == '0 && coordinate[15:0] < extent;
  endfunction

  logic convolves_q, takes_max_q;
  logic [15:0] y_q;
  logic [39:0] row_offset_q;
  word_address_t plane_q[2];

  always_ff @(posedge clk_i) begin
    convolves_q <= op_i.opcode == OpcodeConvolve;
    takes_max_q <= op_i.opcode == OpcodeMaxPool;
    y_q <= tap_i.y[15:0];
    plane_q[0] <= advance(tap_i.plane, tap_i.high ? 25'(op_i.input_.plane_stride) : '0);
    row_offset_q <= 40'(op_i.input_.row_stride) * 40'(y_q);
    plane_q[1] <= plane_q[0];
  end

  logic high;
  taps_t taps;
  position_t position;

  ferry_delay #(.Width(1 + RowTaps + $bits(position_t)), .Cycles(ReaderLatency - 1)) u_tap (
    .clk_i, .rst_ni, .data_i({tap_i.high, tap_i.taps, tap_i.position}),
    .data_o({high, taps, position})
  );

  logic [7:0] padding;
  assign padding = high ? op_i.pad_code[15:8] : op_i.pad_code[7:0];

  for (genvar k = 0; k < RowTaps; k++) begin : gen_tap
    logic [33:0] x;
    logic [1:0] reads_q;
    logic [15:0] x_q;
    logic [39:0] pixel_offset_q;
    assign x = tap_i.x + 34'(k);

    logic [25:0] address;
    logic overflows;
    assign address = 26'(plane_q[1][23:0]) + 26'(row_offset_q[23:0]) + 26'(pixel_offset_q[23:0]);
    assign overflows =
        |{address[25:24], plane_q[1][24], row_offset_q[39:24], pixel_offset_q[39:24]};

    always_ff @(posedge clk_i) begin
      reads_q[0] <= rst_ni && tap_i.valid && tap_i.taps[k] && is_within(tap_i.y, op_i.y.inputs) &&
                    is_within(x, op_i.x.inputs);
      x_q <= x[15:0];
      reads_q[1] <= rst_ni && reads_q[0];
      // The other taps exist only where pixels are a word apart.
      pixel_offset_q <= k == 0 ? 40'(op_i.input_.pixel_stride) * 40'(x_q) : 40'(x_q);
      reads_o[k] <= '{valid: rst_ni && reads_q[1], address: {overflows, address[23:0]}};
    end

    logic was_read;

    ferry_delay #(.Cycles(ActivationLatency)) u_was_read (
      .clk_i, .rst_ni, .data_i(reads_o[k].valid), .data_o(was_read)
    );

    if (k == 0) begin : gen_array
      always_ff @(posedge clk_i) begin
        if (convolves_q) word_o <= (was_read ? words_i[k] : {Lanes{padding}}) ^ {Lanes{8'h80}};
      end
    end

    // A tap that the window lacks gets the code that changes nothing.
    always_ff @(posedge clk_i) begin
      if (!convolves_q) begin
        row_o[k] <= {Columns{8'h80}} ^
            (was_read ? words_i[k][8*Columns*(int'(position)%(Lanes/Columns))+:8*Columns] :
             taps[k]  ? {Columns{padding}} : {Columns{!takes_max_q, 7'b0}});
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^op_i;
endmodule
