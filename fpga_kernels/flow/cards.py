"""What each platform leaves to the user, by SLR. `platforminfo -p NAME` gives your own figures."""


def slr(luts: int, brams: int, urams: int, dsps: int) -> dict[str, int]:
    return {"LUT": luts, "BRAM": brams, "URAM": urams, "DSP": dsps}


SLRS = {
    "xilinx_u200_gen3x16_xdma_2_202110_1": {
        "SLR0": slr(388_000, 720, 320, 2280),
        "SLR1": slr(205_000, 420, 160, 1320),
        "SLR2": slr(385_000, 720, 320, 2280),
    },
    "xilinx_u250_gen3x16_xdma_4_1_202210_1": {
        "SLR0": slr(420_000, 668, 312, 3032),
        "SLR1": slr(205_000, 384, 128, 1536),
        "SLR2": slr(407_000, 660, 308, 2994),
        "SLR3": slr(424_000, 672, 320, 3072),
    },
    "xilinx_u280_gen3x16_xdma_1_202211_1": {
        "SLR0": slr(381_000, 576, 320, 2736),
        "SLR1": slr(381_000, 576, 320, 2880),
        "SLR2": slr(381_000, 576, 320, 2880),
    },
    "xilinx_u50_gen3x16_xdma_5_202210_1": {
        "SLR0": slr(370_000, 564, 304, 2592),
        "SLR1": slr(370_000, 564, 304, 2760),
    },
}
