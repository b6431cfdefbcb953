"""What synthesis and verification both need to know about Yosys."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from .design import FlowError, Shape


@functools.cache
def find_yosys() -> Path:
    found = shutil.which(os.environ.get("YOSYS", "yosys"))
    if found:
        manual = subprocess.run([found, "-p", "help read_slang"], capture_output=True, text=True)
        if "--keep-hierarchy" in manual.stdout:
            return Path(found).resolve()
    raise FlowError(
        "this needs a Yosys with read_slang, such as conda-forge's 0.69; Debian's is too old\n"
        "  micromamba create -p ~/yosys -c conda-forge yosys\n"
        "  YOSYS=~/yosys/bin/yosys scripts/synthesize"
    )


def cell_library(yosys: Path) -> Path:
    """The Verilog file that declares Xilinx's primitives."""
    return yosys.parents[1] / "share/yosys/xilinx/cells_xtra.v"


def shape_options(shape: Shape) -> str:
    """For read_slang, to set the top module's parameters."""
    return " ".join(f"-G {name}={value}" for name, value in shape.parameters().items())
