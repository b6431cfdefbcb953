// Turns the sequencer's taps into codes for the array and the row unit: read from activation memory
// or padding, and centred. A row's neighbouring pixels are consecutive words, so each has a bank.
module ferry_input_reader
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Columns = 64,
  parameter int Images = 1
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  compute_t op_i,
  input  tap_t     tap_i,

  output access_t            reads_o[RowTaps],
  input  logic [8*Lanes-1:0] words_i[Images][RowTaps],

  // ReaderLatency cycles after tap_i: the first tap's word, or the block's lanes of every tap.
  output logic [8*Lanes-1:0]   words_o[Images],
  output logic [8*Columns-1:0] rows_o[Images][RowTaps]
);
  localparam int Positions = Lanes / Columns;
  localparam int PositionBits = $clog2(Positions + 1);

  // A coordinate is compared with its extent in two steps. This is the first: any bit that is set
  // says that it is negative, or past 16 bits.
  function automatic logic [1:0] excess(logic [33:16] upper);
    return {upper[33:25] != '0, upper[24:16] != '0};
  endfunction

  logic convolves_q, takes_max_q;
  logic [15:0] y_q;
  logic [1:0] y_excess_q;
  logic y_inside_q;
  logic [39:0] row_offset_q;
  word_address_t plane_q[2];

  always_ff @(posedge clk_i) begin
    convolves_q <= op_i.opcode == OpcodeConvolve;
    takes_max_q <= op_i.opcode == OpcodeMaxPool;
    y_q <= tap_i.y[15:0];
    y_excess_q <= excess(tap_i.y[33:16]);
    y_inside_q <= y_excess_q == '0 && y_q < op_i.y.inputs;
    plane_q[0] <= advance(tap_i.plane, tap_i.high ? 25'(op_i.input_.plane_stride) : '0);
    row_offset_q <= 40'(op_i.input_.row_stride) * 40'(y_q);
    plane_q[1] <= plane_q[0];
  end

  // These, and `was_read`, come a cycle before the words.
  logic high;
  taps_t taps;
  position_t position;

  ferry_shift #(.Width(1 + RowTaps + $bits(position_t)), .Cycles(ReaderLatency - 2)) u_tap (
    .clk_i, .data_i({tap_i.high, tap_i.taps, tap_i.position}), .data_o({high, taps, position})
  );

  logic [7:0] padding;
  assign padding = high ? op_i.pad_code[15:8] : op_i.pad_code[7:0];

  for (genvar k = 0; k < RowTaps; k++) begin : gen_tap
    logic [33:0] x;
    logic [1:0] reads_q, x_excess_q;
    logic [15:0] x_q;
    logic [39:0] pixel_offset_q;
    assign x = tap_i.x + 34'(k);

    logic [25:0] address;
    logic overflows;
    assign address = 26'(plane_q[1][23:0]) + 26'(row_offset_q[23:0]) + 26'(pixel_offset_q[23:0]);
    assign overflows =
        |{address[25:24], plane_q[1][24], row_offset_q[39:24], pixel_offset_q[39:24]};

    always_ff @(posedge clk_i) begin
      reads_q[0] <= rst_ni && tap_i.valid && tap_i.taps[k];
      x_q <= x[15:0];
      x_excess_q <= excess(x[33:16]);
      reads_q[1] <= rst_ni && reads_q[0] && x_excess_q == '0 && x_q < op_i.x.inputs;
      // The other taps exist only where pixels are a word apart.
      pixel_offset_q <= k == 0 ? 40'(op_i.input_.pixel_stride) * 40'(x_q) : 40'(x_q);
      reads_o[k] <= '{
        valid: rst_ni && reads_q[1] && y_inside_q, address: {overflows, address[23:0]}
      };
    end

    logic was_read;

    ferry_shift #(.Cycles(ActivationLatency - 1)) u_was_read (
      .clk_i, .data_i(reads_o[k].valid), .data_o(was_read)
    );

    // A tap that the window lacks gets the code that changes nothing.
    logic [7:0] stand_in;
    assign stand_in = taps[k] ? padding : {!takes_max_q, 7'b0};

    // The array and the row unit each see a constant while the other works, which saves power.
    for (genvar image = 0; image < Images; image++) begin : gen_image
      logic [7:0] filler;
      logic [8*Lanes-1:0] centred;
      logic [8*Columns-1:0] blocks[Positions+1];

      ferry_local #(.Width(8)) u_filler (.clk_i, .data_i(stand_in ^ 8'h80), .data_o(filler));

      assign centred = words_i[image][k] ^ {Lanes{8'h80}};
      for (genvar i = 0; i < Positions; i++) begin : gen_block
        assign blocks[i] = centred[8*Columns*i+:8*Columns];
      end
      assign blocks[Positions] = {Columns{filler}};

      ferry_select #(.Width(8 * Columns), .Inputs(Positions + 1)) u_row (
        .clk_i,
        .choice_i(PositionBits'(was_read && !convolves_q ? int'(position) % Positions : Positions)),
        .data_i(blocks), .data_o(rows_o[image][k])
      );

      if (k == 0) begin : gen_array
        logic [8*Lanes-1:0] words[2];
        assign words = '{{Lanes{filler}}, centred};

        ferry_select #(.Width(8 * Lanes)) u_word (
          .clk_i, .choice_i(was_read && convolves_q), .data_i(words), .data_o(words_o[image])
        );
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^op_i;
endmodule
