// The AXI4-Lite registers of a Vitis kernel with the ap_ctrl_hs protocol.
(* keep_hierarchy = "yes" *)
module ferry_control
  import ferry_isa_pkg::*;
  import ferry_pkg::*;
(
  input  logic clk_i,
  input  logic rst_ni,

  input  logic        aw_valid_i,
  output logic        aw_ready_o,
  input  logic [11:0] aw_address_i,
  input  logic        w_valid_i,
  output logic        w_ready_o,
  input  logic [31:0] w_data_i,
  input  logic [3:0]  w_strobes_i,
  output logic        b_valid_o,
  input  logic        b_ready_i,
  input  logic        ar_valid_i,
  output logic        ar_ready_o,
  input  logic [11:0] ar_address_i,
  output logic        r_valid_o,
  input  logic        r_ready_i,
  output logic [31:0] r_data_o,
  output logic        interrupt_o,

  output logic       started_o,    // Until done_i.
  output arguments_t arguments_o,  // Writes are ignored while a job runs: they could make it stray.
  input  logic       done_i,
  input  report_t    report_i
);
  localparam int ArgumentWords = $bits(arguments_t) / 32;

  logic [ArgumentWords-1:0][31:0] arguments_q = '0;
  logic done_q, global_enable_q;
  logic [1:0] enable_q, status_q;
  assign arguments_o = arguments_q;

  function automatic logic is_at(logic [11:0] address, int offset);
    return int'(address) >> 2 == offset >> 2;
  endfunction

  // ---- Writes: the address, then the data, then the response ----

  logic [11:0] write_address_q;
  logic writes, writes_low_byte;
  assign aw_ready_o = rst_ni && !w_ready_o && !b_valid_o;
  assign writes = w_valid_i && w_ready_o;
  assign writes_low_byte = writes && w_strobes_i[0];

  always_ff @(posedge clk_i) begin
    if (aw_ready_o) write_address_q <= aw_address_i;
    if (!rst_ni) begin
      w_ready_o <= 1'b0;
      b_valid_o <= 1'b0;
    end else begin
      w_ready_o <= (aw_valid_i && aw_ready_o) || (w_ready_o && !w_valid_i);
      b_valid_o <= writes || (b_valid_o && !b_ready_i);
      if (writes && !started_o) begin
        for (int word = 0; word < ArgumentWords; word++) begin
          for (int i = 0; i < 4; i++) begin
            if (is_at(write_address_q, RegArguments + 4 * word) && w_strobes_i[i]) begin
              arguments_q[word][8*i+:8] <= w_data_i[8*i+:8];
            end
          end
        end
      end
    end
  end

  // ---- Reads: the address, a cycle to select, then the data ----

  localparam int Words = RegFaultInstruction / 4 + 1;

  logic [Words-1:0][31:0] words;
  logic [Words-1:0] selects_q;  // At most one bit is set.
  logic reads_q;
  assign ar_ready_o = rst_ni && !reads_q && !r_valid_o;

  always_comb begin
    words = '0;
    words[RegControl/4] = 32'({done_q, !started_o, done_q, started_o});
    words[RegGlobalInterruptEnable/4] = 32'(global_enable_q);
    words[RegInterruptEnable/4] = 32'(enable_q);
    words[RegInterruptStatus/4] = 32'(status_q);
    words[RegArguments/4+:ArgumentWords] = arguments_q;
    words[RegFault/4] = 32'(report_i.fault);
    words[RegFaultInstruction/4] = report_i.index;
  end

  function automatic logic [31:0] selected();
    logic [31:0] word = '0;
    for (int i = 0; i < Words; i++) word |= words[i] & {32{selects_q[i]}};
    return word;
  endfunction

  always_ff @(posedge clk_i) begin
    if (ar_valid_i) for (int i = 0; i < Words; i++) selects_q[i] <= is_at(ar_address_i, 4 * i);
    reads_q <= rst_ni && ar_valid_i && ar_ready_o;
    r_valid_o <= rst_ni && (reads_q || (r_valid_o && !r_ready_i));
    if (reads_q) r_data_o <= selected();
  end

  // ---- Start, done and interrupts. The engine is ready for a job when it is done with one. ----

  logic starts;
  logic [1:0] toggles;
  assign starts = writes_low_byte && is_at(write_address_q, RegControl) && w_data_i[0];
  assign toggles =
      writes_low_byte && is_at(write_address_q, RegInterruptStatus) ? w_data_i[1:0] : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      started_o <= 1'b0;
      done_q <= 1'b0;
      global_enable_q <= 1'b0;
      enable_q <= '0;
      status_q <= '0;
      interrupt_o <= 1'b0;
    end else begin
      started_o <= !done_i && (started_o || starts);
      done_q <= done_i || (done_q && !(reads_q && selects_q[RegControl/4]));
      if (writes_low_byte && is_at(write_address_q, RegGlobalInterruptEnable)) begin
        global_enable_q <= w_data_i[0];
      end
      if (writes_low_byte && is_at(write_address_q, RegInterruptEnable)) enable_q <= w_data_i[1:0];
      status_q <= (status_q ^ toggles) | (done_i ? enable_q : '0);
      interrupt_o <= global_enable_q && status_q != '0;
    end
  end
endmodule
