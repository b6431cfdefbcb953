// Gives the ports of activation memory's banks to its five users.
//
// The input, a run of up to three words, has port A of every bank to itself, and the output
// comes first on port B, so the compute pipeline never stalls. The residual, loads and stores
// follow, in that order. Two users that walk consecutive words collide at most once: the loser then
// trails by a bank.
(* keep_hierarchy = "yes" *)
module ferry_arbiter
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
#(
  parameter int Words = 65536,
  localparam int RowBits = $clog2((Words + Banks - 1) / Banks)
) (
  input  logic clk_i,

  input  access_t inputs_i[RowTaps],
  input  access_t output_i,
  input  access_t residual_i,
  input  access_t load_i,
  input  access_t store_i,

  output logic             residual_granted_o,
  output logic             load_granted_o,
  output logic             store_granted_o,
  output logic [Banks-1:0] writes_output_o,
  output logic [Banks-1:0] writes_load_o,

  // The rest come a cycle later.
  output logic [Banks-1:0]              a_enables_o,
  output logic [Banks-1:0][RowBits-1:0] a_rows_o,
  output logic [Banks-1:0]              b_enables_o,
  output logic [Banks-1:0][RowBits-1:0] b_rows_o,

  // An access past the last word. It is granted like any other, but does nothing.
  output logic [RowTaps+1:0] compute_strays_o,
  output logic               load_strays_o,
  output logic               store_strays_o
);
  localparam int AddressBits = $clog2(Words + 1);
  localparam int ZeroBits = $clog2(Words & -Words);  // Those that Words ends in.
  typedef logic [AddressBits-1:ZeroBits] coarse_t;

  // An idle user's address may be unknown, and must not make the result so.
  function automatic logic wants(access_t access, bank_t bank);
    logic unused_row = ^access;
    return access.valid && bank_t'(access.address) == bank;
  endfunction

  function automatic logic [RowBits-1:0] row_of(word_address_t address);
    return RowBits'(address >> $bits(bank_t));
  endfunction

  // Compares only the bits that matter, which needs no carry chain.
  function automatic logic is_outside(word_address_t address);
    return address >> AddressBits != '0 ||
           coarse_t'(address >> ZeroBits) >= coarse_t'(Words >> ZeroBits);
  endfunction

  function automatic logic strays(access_t access);
    return access.valid && is_outside(access.address);
  endfunction

  bank_t residual_bank, load_bank, store_bank;
  assign residual_bank = bank_t'(residual_i.address);
  assign load_bank = bank_t'(load_i.address);
  assign store_bank = bank_t'(store_i.address);

  assign residual_granted_o = residual_i.valid && !wants(output_i, residual_bank);
  assign load_granted_o =
      load_i.valid && !wants(output_i, load_bank) && !wants(residual_i, load_bank);
  assign store_granted_o = store_i.valid && !wants(output_i, store_bank) &&
                           !wants(residual_i, store_bank) && !wants(load_i, store_bank);

  always_ff @(posedge clk_i) begin
    for (int k = 0; k < RowTaps; k++) compute_strays_o[k] <= strays(inputs_i[k]);
    compute_strays_o[RowTaps+:2] <= {strays(output_i), strays(residual_i)};
    load_strays_o <= strays(load_i);
    store_strays_o <= strays(store_i);
  end

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    localparam bank_t Bank = bank_t'(i);
    logic for_output, for_residual, for_load, a_enable;
    logic [RowBits-1:0] a_row;

    assign for_output = wants(output_i, Bank);
    assign for_residual = wants(residual_i, Bank);
    assign for_load = wants(load_i, Bank);
    assign writes_output_o[i] = for_output;
    assign writes_load_o[i] = for_load && !for_output && !for_residual;

    always_comb begin
      {a_enable, a_row} = '0;
      for (int k = 0; k < RowTaps; k++) begin
        if (wants(inputs_i[k], Bank)) begin
          {a_enable, a_row} = {!is_outside(inputs_i[k].address), row_of(inputs_i[k].address)};
        end
      end
    end

    always_ff @(posedge clk_i) begin
      a_enables_o[i] <= a_enable;
      a_rows_o[i] <= a_row;
      b_enables_o[i] <= for_output   ? !is_outside(output_i.address) :
                        for_residual ? !is_outside(residual_i.address) :
                        for_load     ? !is_outside(load_i.address) :
                                       wants(store_i, Bank) && !is_outside(store_i.address);
      b_rows_o[i] <= row_of(for_output   ? output_i.address :
                            for_residual ? residual_i.address :
                            for_load     ? load_i.address : store_i.address);
    end
  end
endmodule
