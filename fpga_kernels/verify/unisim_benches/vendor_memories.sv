// What the RTL's memories are meant to become: Xilinx's primitives, with their own output registers
// and cascades turned on. Each has the ports of the module that it stands for.
`timescale 1ps / 1ps

// For ferry_ultra_ram. Reads and writes enter at the first URAM, and words leave at the last.
module uram_cascade #(
  parameter int Parts = 8,
  parameter int Width = 64,
  parameter int Depth = 4096,
  parameter int Latency = 7
) (
  input  logic                     clk_i,
  input  logic                     a_enable_i,
  input  logic [$clog2(Depth)-1:0] a_address_i,
  output logic [Width-1:0]         a_data_o,
  input  logic                     b_enable_i,
  input  logic [Parts-1:0]         b_strobes_i,
  input  logic [$clog2(Depth)-1:0] b_address_i,
  input  logic [Width-1:0]         b_data_i,
  output logic [Width-1:0]         b_data_o
);
  localparam int Urams = Depth / 4096;
  // The controls' register, the array, its output register, and one between each two URAMs.
  localparam int SpareStages = Latency - 3 - (Urams - 1);

  logic a_enable_q = 1'b0, b_enable_q = 1'b0;
  logic [8:0] strobes_q;
  logic [22:0] a_address_q, b_address_q;

  always @(posedge clk_i) begin
    {a_enable_q, b_enable_q} <= {a_enable_i, b_enable_i};
    a_address_q <= a_address_i;
    b_address_q <= b_address_i;
    strobes_q <= Parts == 1 ? {9{b_strobes_i}} : b_strobes_i;
  end

  // Entry n goes into URAM n. The first takes nothing from the cascade.
  wire [22:0] a_address[Urams+1], b_address[Urams+1];
  wire [8:0] a_strobes[Urams+1], b_strobes[Urams+1];
  wire [71:0] a_in[Urams+1], b_in[Urams+1], a_out[Urams+1], b_out[Urams+1];
  wire [Urams:0] a_enable, b_enable, a_reads, b_reads, a_writes, b_writes;
  wire [Urams:0] a_corrected, b_corrected, a_corrupt, b_corrupt;
  wire [71:0] a_words[Urams], b_words[Urams];
  assign {a_address[0], a_strobes[0], a_in[0], a_out[0]} = '0;
  assign {b_address[0], b_strobes[0], b_in[0], b_out[0]} = '0;
  assign {a_enable[0], a_reads[0], a_writes[0], a_corrected[0], a_corrupt[0]} = '0;
  assign {b_enable[0], b_reads[0], b_writes[0], b_corrected[0], b_corrupt[0]} = '0;

  for (genvar n = 0; n < Urams; n++) begin : gen_uram
    localparam Order = Urams == 1 ? "NONE" : n == 0 ? "FIRST" : n < Urams - 1 ? "MIDDLE" : "LAST";
    localparam bit First = n == 0;
    localparam Registered = First ? "FALSE" : "TRUE";
    localparam logic [10:0] Mask = '1 << $clog2(Urams);

    URAM288 #(
      .BWE_MODE_A("PARITY_INDEPENDENT"), .BWE_MODE_B("PARITY_INDEPENDENT"),
      .CASCADE_ORDER_A(Order), .CASCADE_ORDER_B(Order),
      .REG_CAS_A(Registered), .REG_CAS_B(Registered),
      .SELF_ADDR_A(n), .SELF_ADDR_B(n), .SELF_MASK_A(Mask), .SELF_MASK_B(Mask),
      .OREG_A("TRUE"), .OREG_B("TRUE")
    ) u_uram (
      .CLK(clk_i), .SLEEP(1'b0), .RST_A(1'b0), .RST_B(1'b0),
      .EN_A(First && a_enable_q), .RDB_WR_A(1'b0), .ADDR_A(a_address_q), .DOUT_A(a_words[n]),
      .EN_B(First && b_enable_q), .RDB_WR_B(|strobes_q), .ADDR_B(b_address_q), .DOUT_B(b_words[n]),
      .BWE_A(9'b0), .DIN_A(72'b0), .BWE_B(strobes_q), .DIN_B(72'(b_data_i)),

      .CAS_IN_ADDR_A(a_address[n]), .CAS_OUT_ADDR_A(a_address[n+1]),
      .CAS_IN_ADDR_B(b_address[n]), .CAS_OUT_ADDR_B(b_address[n+1]),
      .CAS_IN_BWE_A(a_strobes[n]), .CAS_OUT_BWE_A(a_strobes[n+1]),
      .CAS_IN_BWE_B(b_strobes[n]), .CAS_OUT_BWE_B(b_strobes[n+1]),
      .CAS_IN_DIN_A(a_in[n]), .CAS_OUT_DIN_A(a_in[n+1]),
      .CAS_IN_DIN_B(b_in[n]), .CAS_OUT_DIN_B(b_in[n+1]),
      .CAS_IN_DOUT_A(a_out[n]), .CAS_OUT_DOUT_A(a_out[n+1]),
      .CAS_IN_DOUT_B(b_out[n]), .CAS_OUT_DOUT_B(b_out[n+1]),
      .CAS_IN_EN_A(a_enable[n]), .CAS_OUT_EN_A(a_enable[n+1]),
      .CAS_IN_EN_B(b_enable[n]), .CAS_OUT_EN_B(b_enable[n+1]),
      .CAS_IN_RDACCESS_A(a_reads[n]), .CAS_OUT_RDACCESS_A(a_reads[n+1]),
      .CAS_IN_RDACCESS_B(b_reads[n]), .CAS_OUT_RDACCESS_B(b_reads[n+1]),
      .CAS_IN_SBITERR_A(a_corrected[n]), .CAS_OUT_SBITERR_A(a_corrected[n+1]),
      .CAS_IN_SBITERR_B(b_corrected[n]), .CAS_OUT_SBITERR_B(b_corrected[n+1]),
      .CAS_IN_DBITERR_A(a_corrupt[n]), .CAS_OUT_DBITERR_A(a_corrupt[n+1]),
      .CAS_IN_DBITERR_B(b_corrupt[n]), .CAS_OUT_DBITERR_B(b_corrupt[n+1]),
      .CAS_IN_RDB_WR_A(a_writes[n]), .CAS_OUT_RDB_WR_A(a_writes[n+1]),
      .CAS_IN_RDB_WR_B(b_writes[n]), .CAS_OUT_RDB_WR_B(b_writes[n+1])
    );
  end

  // What is left of the latency is spent in the fabric.
  logic [2*Width*(SpareStages+1)-1:0] stages_q;
  wire [2*Width*(SpareStages+2)-1:0] stages =
      {stages_q, b_words[Urams-1][Width-1:0], a_words[Urams-1][Width-1:0]};
  always @(posedge clk_i) stages_q <= stages;
  assign {b_data_o, a_data_o} = stages[2*Width*SpareStages+:2*Width];
endmodule

// For ferry_ram.
module registered_block_ram (
  input  logic        clk_i,
  input  logic        write_i,
  input  logic [9:0]  write_address_i,
  input  logic [35:0] write_data_i,
  input  logic        read_i,
  input  logic [9:0]  read_address_i,
  output wire  [35:0] read_data_o
);
  logic read_q = 1'b0;
  always @(posedge clk_i) read_q <= read_i;

  RAMB36E2 #(
    .CLOCK_DOMAINS("COMMON"), .DOA_REG(1), .READ_WIDTH_A(36), .WRITE_WIDTH_B(36),
    .WRITE_MODE_A("READ_FIRST"), .WRITE_MODE_B("READ_FIRST")
  ) u_ram (
    .CLKARDCLK(clk_i), .ENARDEN(read_i), .REGCEAREGCE(read_q), .WEA(4'b0),
    .ADDRARDADDR({read_address_i, 5'b0}),
    .DOUTADOUT(read_data_o[31:0]), .DOUTPADOUTP(read_data_o[35:32]),
    .CLKBWRCLK(clk_i), .ENBWREN(write_i), .WEBWE(8'h0F), .ADDRBWRADDR({write_address_i, 5'b0}),
    .DINBDIN(write_data_i[31:0]), .DINPBDINP(write_data_i[35:32])
  );
endmodule

// For a deep ferry_queue_ram. Its ports are set up as if their clocks were unrelated.
module two_clock_block_ram (
  input  logic        clk_i,
  input  logic        write_i,
  input  logic [8:0]  write_address_i,
  input  logic [71:0] write_data_i,
  input  logic        read_i,
  input  logic [8:0]  read_address_i,
  output wire  [71:0] read_data_o
);
  RAMB36E2 #(
    .CLOCK_DOMAINS("INDEPENDENT"), .DOA_REG(0), .DOB_REG(0), .READ_WIDTH_A(72), .WRITE_WIDTH_B(72)
  ) u_ram (
    .CLKARDCLK(clk_i), .ENARDEN(read_i), .WEA(4'b0), .ADDRARDADDR({read_address_i, 6'b0}),
    .DOUTADOUT(read_data_o[31:0]), .DOUTBDOUT(read_data_o[63:32]),
    .DOUTPADOUTP(read_data_o[67:64]), .DOUTPBDOUTP(read_data_o[71:68]),
    .CLKBWRCLK(clk_i), .ENBWREN(write_i), .WEBWE(8'hFF), .ADDRBWRADDR({write_address_i, 6'b0}),
    .DINADIN(write_data_i[31:0]), .DINBDIN(write_data_i[63:32]),
    .DINPADINP(write_data_i[67:64]), .DINPBDINP(write_data_i[71:68])
  );
endmodule

// For a shallow ferry_queue_ram. Seven of the primitive's LUTs read, and the eighth takes the
// address that all of them write.
module lut_ram (
  input  logic       clk_i,
  input  logic       write_i,
  input  logic [5:0] write_address_i,
  input  logic [6:0] write_data_i,
  input  logic       read_i,
  input  logic [5:0] read_address_i,
  output wire  [6:0] read_data_o
);
  wire [6:0] word;

  RAM64M8 u_ram (
    .WCLK(clk_i), .WE(write_i), .ADDRH(write_address_i), .DIH(1'b0),
    .ADDRA(read_address_i), .DIA(write_data_i[0]), .DOA(word[0]),
    .ADDRB(read_address_i), .DIB(write_data_i[1]), .DOB(word[1]),
    .ADDRC(read_address_i), .DIC(write_data_i[2]), .DOC(word[2]),
    .ADDRD(read_address_i), .DID(write_data_i[3]), .DOD(word[3]),
    .ADDRE(read_address_i), .DIE(write_data_i[4]), .DOE(word[4]),
    .ADDRF(read_address_i), .DIF(write_data_i[5]), .DOF(word[5]),
    .ADDRG(read_address_i), .DIG(write_data_i[6]), .DOG(word[6])
  );
  FDRE u_word[6:0] (.C(clk_i), .CE(read_i), .R(1'b0), .D(word), .Q(read_data_o));
endmodule
