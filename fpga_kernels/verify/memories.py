"""Compares each of the RTL's memories with the Xilinx primitives that it is written to become."""

from collections.abc import Iterator
from pathlib import Path

from . import unisim
from .workshop import Bug, Outcome, bug, caught, constant

SOURCES = [
    "vendor_memories.sv",
    *(f"ferry_{name}.sv" for name in ("ultra_ram", "ram", "ram_output", "queue_ram")),
]


def cascade(urams: int, parts: int, width: int, latency: int) -> dict[str, int | str]:
    return {
        "Kind": '"ultra"',
        "Depth": 4096 * urams,
        "Parts": parts,
        "Width": width,
        "Latency": latency,
    }


# The latencies are those that ferry_activations and ferry_ring ask for.
CASES: dict[str, dict[str, int | str]] = {
    **{
        f"activation memory, {urams} URAM deep": cascade(
            urams, parts=8, width=64, latency=constant("ActivationLatency") - 2
        )
        for urams in (1, 2, 3, 4)
    },
    **{
        f"weight ring, {urams} URAM deep": cascade(
            urams, parts=1, width=72, latency=constant("ReaderLatency") - 5
        )
        for urams in (2, 4)
    },
    "accumulators and tables": {"Kind": '"block"', "Width": 36, "Depth": 1024},
    "queue in block RAM": {"Kind": '"queue_in_block"', "Width": 72, "Depth": 512},
    "queue in LUTs": {"Kind": '"queue_in_luts"', "Width": 7, "Depth": 64},
}

DIFFERS = "differs from Xilinx's"

# fmt: off
SEEDED = [
    ("activation memory, 4 URAM deep", bug("a port that reads while it writes", "ultra_ram",
        "if (~|b_strobes_q) b_q", "b_q", DIFFERS)),
    ("activation memory, 4 URAM deep", bug("strobes that are ignored", "ultra_ram",
        "if (b_strobes_q[i])", "if (|b_strobes_q)", DIFFERS)),
    ("accumulators and tables", bug("a read that sees the write of its own cycle", "ram",
        "words[write_address_i] <=", "words[write_address_i] =", DIFFERS)),
    ("queue in LUTs", bug("an output that does not hold", "queue_ram",
        "read_clk_i) if (read_i) read_data_o <= words[read_address_i];\n    always",
        "read_clk_i) read_data_o <= words[read_address_i];\n    always", DIFFERS)),
]
# fmt: on
BUGS = [seeded for _, seeded in SEEDED]


def simulate(folder: Path, case: str, seeded: Bug | None = None) -> tuple[bool, str]:
    return unisim.simulate(unisim.prepare(folder, seeded), "memory_bench", CASES[case], SOURCES)


def check(folder: Path, bugs: bool, only: str) -> Iterator[Outcome]:
    for case in CASES:
        if only in case:
            yield Outcome(case, *simulate(folder, case))
    for case, seeded in SEEDED if bugs else []:
        if only in seeded.name:
            _, complaint = simulate(folder, case, seeded)
            yield caught(case, seeded, complaint)
