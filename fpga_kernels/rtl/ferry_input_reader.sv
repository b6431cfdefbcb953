// Turns the sequencer's taps into words for the array: read from activation memory or padding,
// and centred.
module ferry_input_reader
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  compute_t op_i,
  input  tap_t     tap_i,

  output access_t            read_o,
  input  logic [8*Lanes-1:0] word_i,

  output logic [8*Lanes-1:0] word_o  // ReaderLatency cycles after tap_i.
);
  function automatic logic is_within(logic [33:0] coordinate, logic [15:0] extent);
    return coordinate[33:16] == '0 && coordinate[15:0] < extent;
  endfunction

  logic [1:0] reads_q;
  logic [15:0] y_q, x_q;
  logic [39:0] row_offset_q, pixel_offset_q;
  word_address_t plane_q[2];

  logic [25:0] address;
  logic overflows;
  assign address = 26'(plane_q[1][23:0]) + 26'(row_offset_q[23:0]) + 26'(pixel_offset_q[23:0]);
  assign overflows = |{address[25:24], plane_q[1][24], row_offset_q[39:24], pixel_offset_q[39:24]};

  always_ff @(posedge clk_i) begin
    reads_q[0] <= rst_ni && tap_i.valid && is_within(tap_i.y, op_i.y.inputs) &&
                  is_within(tap_i.x, op_i.x.inputs);
    y_q <= tap_i.y[15:0];
    x_q <= tap_i.x[15:0];
    plane_q[0] <= advance(tap_i.plane, tap_i.high ? 25'(op_i.input_.plane_stride) : '0);

    reads_q[1] <= rst_ni && reads_q[0];
    row_offset_q <= 40'(op_i.input_.row_stride) * 40'(y_q);
    pixel_offset_q <= 40'(op_i.input_.pixel_stride) * 40'(x_q);
    plane_q[1] <= plane_q[0];

    read_o <= '{valid: rst_ni && reads_q[1], address: {overflows, address[23:0]}};
  end

  logic was_read, high;

  ferry_delay #(.Cycles(ActivationLatency)) u_was_read (
    .clk_i, .rst_ni, .data_i(read_o.valid), .data_o(was_read)
  );
  ferry_delay #(.Cycles(ReaderLatency - 1)) u_high (
    .clk_i, .rst_ni, .data_i(tap_i.high), .data_o(high)
  );

  logic [7:0] padding;
  assign padding = high ? op_i.pad_code[15:8] : op_i.pad_code[7:0];

  always_ff @(posedge clk_i) word_o <= (was_read ? word_i : {Lanes{padding}}) ^ {Lanes{8'h80}};

  logic unused_fields;
  assign unused_fields = ^op_i;
endmodule
