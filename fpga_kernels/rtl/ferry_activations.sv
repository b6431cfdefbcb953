// Activation memory: four banks, interleaved word by word, for five users.
//
// The input, a run of up to three words, has port A of every bank to itself, and the output
// comes first on port B, so the compute pipeline never stalls. The residual, loads and stores
// follow, in that order. Two users that walk consecutive words collide at most once: the loser then
// trails by a bank.
module ferry_activations
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Lanes = 64,
  parameter int Words = 65536
) (
  input  logic clk_i,
  input  logic rst_ni,

  input  access_t            inputs_i[RowTaps],
  output logic [8*Lanes-1:0] input_words_o[RowTaps],

  input  access_t            output_i,
  input  logic [Lanes-1:0]   output_strobes_i,
  input  logic [8*Lanes-1:0] output_word_i,

  input  access_t            residual_i,
  output logic               residual_granted_o,
  output logic [8*Lanes-1:0] residual_word_o,

  input  access_t            load_i,
  output logic               load_granted_o,
  input  logic [8*Lanes-1:0] load_word_i,

  input  access_t            store_i,
  output logic               store_granted_o,
  output logic [8*Lanes-1:0] store_word_o,

  // An access past the last word. It is granted like any other, but does nothing.
  output logic compute_strays_o,
  output logic load_strays_o,
  output logic store_strays_o
);
  localparam int Banks = 4;
  localparam int BankBits = $clog2(Banks);
  localparam int Depth = (Words + Banks - 1) / Banks;
  localparam int RowBits = $clog2(Depth);

  typedef logic [Banks-1:0] banks_t;

  function automatic banks_t bank_of(access_t access);
    return banks_t'(access.valid) << BankBits'(access.address);
  endfunction

  function automatic logic [RowBits-1:0] row_of(word_address_t address);
    return RowBits'(address >> BankBits);
  endfunction

  function automatic logic strays(access_t access);
    return access.valid && access.address >= word_address_t'(Words);
  endfunction

  // The bank that each user gets in this cycle, if any.
  banks_t for_output, for_residual, for_load, for_store;
  assign for_output = bank_of(output_i);
  assign for_residual = bank_of(residual_i) & ~for_output;
  assign for_load = bank_of(load_i) & ~(for_output | bank_of(residual_i));
  assign for_store = bank_of(store_i) & ~(for_output | bank_of(residual_i) | bank_of(load_i));

  assign residual_granted_o = |for_residual;
  assign load_granted_o = |for_load;
  assign store_granted_o = |for_store;

  taps_t input_strays;

  always_ff @(posedge clk_i) begin
    compute_strays_o <= input_strays != '0 || strays(output_i) || strays(residual_i);
    load_strays_o <= strays(load_i);
    store_strays_o <= strays(store_i);
  end

  logic [8*Lanes-1:0] a_words[Banks], b_words[Banks];

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic a_read_q, b_enable_q, b_write_q;
    logic [RowBits-1:0] a_row_q, b_row_q;
    logic [Lanes-1:0] strobes_q;
    logic [8*Lanes-1:0] word_q;

    access_t a_access, b_access;

    always_comb begin
      a_access = '0;
      for (int k = 0; k < RowTaps; k++) begin
        if (inputs_i[k].valid && BankBits'(inputs_i[k].address) == BankBits'(i)) begin
          a_access = inputs_i[k];
        end
      end
    end

    assign b_access = for_output[i]   ? output_i :
                      for_residual[i] ? residual_i :
                      for_load[i]     ? load_i : store_i;

    always_ff @(posedge clk_i) begin
      a_read_q <= a_access.valid && !strays(a_access);
      a_row_q <= row_of(a_access.address);
      b_enable_q <= (for_output[i] && !strays(output_i)) || (for_load[i] && !strays(load_i)) ||
                    (for_residual[i] && !strays(residual_i)) || (for_store[i] && !strays(store_i));
      b_write_q <= for_output[i] || for_load[i];
      b_row_q <= row_of(b_access.address);
      if (for_output[i]) begin
        strobes_q <= output_strobes_i;
        word_q <= output_word_i;
      end else if (for_load[i]) begin
        strobes_q <= '1;
        word_q <= load_word_i;
      end
    end

    logic unused_valid;
    assign unused_valid = b_access.valid;

    ferry_bank #(.Bytes(Lanes), .Depth(Depth), .Latency(ActivationLatency - 2)) u_bank (
      .clk_i,
      .a_read_i(a_read_q), .a_address_i(a_row_q), .a_data_o(a_words[i]),
      .b_enable_i(b_enable_q), .b_write_i(b_write_q), .b_strobes_i(strobes_q),
      .b_address_i(b_row_q), .b_data_i(word_q), .b_data_o(b_words[i])
    );
  end

  typedef struct packed {
    logic valid;
    logic [BankBits-1:0] bank;
  } read_t;

  for (genvar k = 0; k < RowTaps; k++) begin : gen_input
    read_t read;
    assign input_strays[k] = strays(inputs_i[k]);

    ferry_delay #(.Width($bits(read_t)), .Cycles(ActivationLatency - 1)) u_read (
      .clk_i, .rst_ni, .data_i({inputs_i[k].valid, BankBits'(inputs_i[k].address)}), .data_o(read)
    );

    always_ff @(posedge clk_i) if (read.valid) input_words_o[k] <= a_words[read.bank];
  end

  read_t residual_read, store_read;

  ferry_delay #(.Width(2 * $bits(read_t)), .Cycles(ActivationLatency - 1)) u_reads (
    .clk_i, .rst_ni,
    .data_i({residual_granted_o, BankBits'(residual_i.address),
             store_granted_o, BankBits'(store_i.address)}),
    .data_o({residual_read, store_read})
  );

  always_ff @(posedge clk_i) begin
    if (residual_read.valid) residual_word_o <= b_words[residual_read.bank];
    if (store_read.valid) store_word_o <= b_words[store_read.bank];
  end
endmodule
