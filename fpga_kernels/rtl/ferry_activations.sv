// Activation memory: for each image, four banks, interleaved word by word, for five users.
//
// The images' memories share one arbiter and one address. The compute pipeline uses them all at
// once, and a load or store uses one.
module ferry_activations
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Words = 65536,
  parameter int Images = 1
) (
  input  logic clk_i,

  // A word that is read comes ActivationLatency cycles after its grant, and for one cycle.
  input  access_t            inputs_i[RowTaps],
  output logic [8*Lanes-1:0] input_words_o[Images][RowTaps],

  input  access_t            output_i,
  input  logic [Lanes-1:0]   output_strobes_i,
  input  logic [8*Lanes-1:0] output_words_i[Images],

  input  access_t            residual_i,
  output logic               residual_granted_o,
  output logic [8*Lanes-1:0] residual_words_o[Images],

  input  access_t            load_i,
  input  logic               load_image_i,
  output logic               load_granted_o,
  input  logic [8*Lanes-1:0] load_word_i,

  input  access_t            store_i,
  input  logic               store_image_i,
  output logic               store_granted_o,
  output logic [8*Lanes-1:0] store_word_o,

  // An access past the last word. It is granted like any other, but does nothing.
  output logic compute_strays_o,
  output logic load_strays_o,
  output logic store_strays_o
);
  localparam int BankBits = $bits(bank_t);
  localparam int Depth = (Words + Banks - 1) / Banks;
  typedef logic [8*Lanes-1:0] word_t;

  logic [Banks-1:0] writes_output, writes_load, a_enables, b_enables;
  logic [Banks-1:0][$clog2(Depth)-1:0] a_rows, b_rows;
  logic [RowTaps+1:0] compute_strays;
  assign compute_strays_o = compute_strays != '0;

  ferry_arbiter #(.Words(Words)) u_arbiter (
    .clk_i, .inputs_i, .output_i, .residual_i, .load_i, .store_i,
    .residual_granted_o, .load_granted_o, .store_granted_o,
    .writes_output_o(writes_output), .writes_load_o(writes_load),
    .a_enables_o(a_enables), .a_rows_o(a_rows), .b_enables_o(b_enables), .b_rows_o(b_rows),
    .compute_strays_o(compute_strays), .load_strays_o, .store_strays_o
  );

  word_t load_word_q, output_words_q[Images];
  logic [Lanes-1:0] output_strobes_q;

  always_ff @(posedge clk_i) begin
    load_word_q <= load_word_i;
    output_words_q <= output_words_i;
    output_strobes_q <= output_strobes_i;
  end

  // ---- The banks ----

  word_t a_words[Images][Banks], b_words[Images][Banks], all_b_words[Images*Banks];

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    for (genvar image = 0; image < Images; image++) begin : gen_image
      logic takes_output, takes_load;
      logic [Lanes-1:0] strobes;
      word_t offered[2], written, a_word, b_word;
      assign offered = '{load_word_q, output_words_q[image]};
      assign a_words[image][i] = a_word;
      assign b_words[image][i] = b_word;
      assign all_b_words[image*Banks+i] = b_word;

      ferry_local #(.Width(2)) u_writer (
        .clk_i, .data_i({writes_output[i], writes_load[i] && load_image_i == 1'(image)}),
        .data_o({takes_output, takes_load})
      );
      assign strobes = takes_output ? output_strobes_q : {Lanes{takes_load}};

      ferry_select #(.Width(8 * Lanes)) u_written (
        .clk_i, .choice_i(writes_output[i]), .data_i(offered), .data_o(written)
      );

      for (genvar low = 0; low < 8 * Lanes; low += SliceBits) begin : gen_slice
        ferry_ultra_ram #(
          .Parts(SliceBits / 8), .Depth(Depth), .Latency(ActivationLatency - 2)
        ) u_ram (
          .clk_i,
          .a_enable_i(a_enables[i]), .a_address_i(a_rows[i]), .a_data_o(a_word[low+:SliceBits]),
          .b_enable_i(b_enables[i]), .b_strobes_i(strobes[low/8+:SliceBits/8]),
          .b_address_i(b_rows[i]), .b_data_i(written[low+:SliceBits]),
          .b_data_o(b_word[low+:SliceBits])
        );
      end
    end
  end

  // ---- Each reader's word ----

  for (genvar k = 0; k < RowTaps; k++) begin : gen_input
    bank_t bank;

    ferry_shift #(.Width(BankBits), .Cycles(ActivationLatency - 2)) u_bank (
      .clk_i, .data_i(bank_t'(inputs_i[k].address)), .data_o(bank)
    );

    for (genvar image = 0; image < Images; image++) begin : gen_image
      ferry_select #(.Width(8 * Lanes), .Inputs(Banks)) u_word (
        .clk_i, .choice_i(bank), .data_i(a_words[image]), .data_o(input_words_o[image][k])
      );
    end
  end

  localparam int StoreBits = $clog2(Images * Banks);
  bank_t residual_bank;
  logic [StoreBits-1:0] store_bank;

  ferry_shift #(.Width(BankBits + StoreBits), .Cycles(ActivationLatency - 2)) u_banks (
    .clk_i,
    .data_i({bank_t'(residual_i.address), StoreBits'({store_image_i, bank_t'(store_i.address)})}),
    .data_o({residual_bank, store_bank})
  );

  for (genvar image = 0; image < Images; image++) begin : gen_residual
    ferry_select #(.Width(8 * Lanes), .Inputs(Banks)) u_word (
      .clk_i, .choice_i(residual_bank), .data_i(b_words[image]), .data_o(residual_words_o[image])
    );
  end

  ferry_select #(.Width(8 * Lanes), .Inputs(Images * Banks)) u_store_word (
    .clk_i, .choice_i(store_bank), .data_i(all_b_words), .data_o(store_word_o)
  );
endmodule
