"""Maps each overlay's engine with Yosys, and compares each unit with its SLR.

Fails on a latch, on logic deeper than 8 levels, and on a unit that takes more than 80% of its SLR's
DSPs, URAM or block RAM, or more than 50% of its LUTs. Nothing is placed or routed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import design, netlist
from .cards import SLRS
from .design import FlowError, Overlay, Shape

MOST_LEVELS = 8
MOST_SHARE = {"LUT": 0.5, "DSP": 0.8, "BRAM": 0.8, "URAM": 0.8}

# Every column has the same ones of these, so each is mapped once.
REPEATED = {
    "ferry_column_pair": "u_array.gen_pair[0].u_pair",
    "ferry_accumulator": "gen_column[0].u_accumulator",
    "ferry_requantiser": "gen_column[0].u_requantiser",
}


@dataclass(frozen=True)
class Result:
    resources: dict[str, float]
    paths: list[netlist.Path]  # The deepest first.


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


def commands(shape: Shape) -> list[str]:
    parameters = " ".join(f"-G {name}={value}" for name, value in shape.parameters().items())
    script = [
        f"read_slang --keep-hierarchy --top {design.TOP} {parameters} -F rtl/engine.f"
        " -v primitives.v --blackboxed-module DSP48E2"
    ]
    for module, instance in REPEATED.items():
        # read_slang makes a module for each instance.
        first = f"{module}${design.TOP}.u_kernel.u_core.u_compute.{instance}"
        script += [
            f"rename {first} {module}",
            f"chtype -set {module} t:{module}$*",
            f"setattr -mod -set keep_hierarchy 1 {module}",
        ]
    return [
        *script,
        # Yosys does not know Vivado's attribute, but gives no DSP to what it has made adders of.
        *(f"{step} A:use_dsp=no" for step in ("opt_expr", "wreduce", "alumacc")),
        f"synth_xilinx -family xcup -top {design.TOP} -flatten -uram -nowidelut -noiopad -noclkbuf",
        "check -assert",
        "opt_clean -purge",
        "write_json netlist.json",
    ]


def synthesize(yosys: Path, shape: Shape, folder: Path) -> Result:
    # Yosys's scripts cannot quote paths, so what they name is put beside them.
    shutil.copytree(design.RTL, folder / "rtl", dirs_exist_ok=True)
    shutil.copy(yosys.parents[1] / "share/yosys/xilinx/cells_xtra.v", folder / "primitives.v")
    (folder / "map.ys").write_text("\n".join(commands(shape)) + "\n")
    if subprocess.run([yosys, "-ql", "log", "map.ys"], cwd=folder, capture_output=True).returncode:
        raise FlowError(f"Yosys failed: see {folder / 'log'}")

    modules = json.loads((folder / "netlist.json").read_bytes())["modules"]
    paths = sorted(netlist.Timing(modules, design.TOP).paths(), reverse=True)
    return Result(netlist.resources(netlist.count_cells(modules, design.TOP)), paths)


def report(overlay: Overlay, result: Result, paths: int) -> bool:
    """Prints how the overlay's units fit, and says whether they do."""
    used, shape = result.resources, overlay.shape
    print(f"{overlay.name}: {shape.lanes}x{shape.columns},", end=" ")
    print(", ".join(f"{count:,g} {name}" for name, count in used.items()))
    fits = used["latch"] == 0 and result.paths[0].depth.levels <= MOST_LEVELS

    deepest: dict[str, netlist.Depth] = {}
    for path in result.paths:
        deepest.setdefault(path.end, path.depth)
    for end, depth in list(deepest.items())[:paths]:
        print(f"  {depth.levels} levels, {depth.carry_bits} carry bits: {depth.start} -> {end}")

    for unit in overlay.units:
        slr = SLRS.get(overlay.platform, {}).get(unit.slr)
        if slr is None:
            raise FlowError(f"the size of {unit.slr} of {overlay.platform} is not known")
        shares = {name: used[name] / slr[name] for name in MOST_SHARE}
        over = [name for name, share in shares.items() if share > MOST_SHARE[name]]
        verdict = f"too much {' and '.join(over)}" if over else "fits"
        listed = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(f"  {unit.slr}: {listed}: {verdict}", flush=True)
        fits = fits and not over
    return fits


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/synthesize", description=__doc__)
    parser.add_argument("overlays", nargs="*", help="names in xclbin/, or files; default: all")
    parser.add_argument("--paths", type=int, default=1, help="how many deep paths to show")
    options = parser.parse_args()
    try:
        overlays = [design.read_overlay(it) for it in options.overlays or design.overlay_names()]
        yosys = find_yosys()
        results: dict[Shape, Result] = {}
        verdicts = []
        for overlay in overlays:
            if overlay.shape not in results:
                folder = design.ROOT / "build/synthesis" / overlay.name
                results[overlay.shape] = synthesize(yosys, overlay.shape, folder)
            verdicts.append(report(overlay, results[overlay.shape], options.paths))
    except FlowError as error:
        print(f"synthesize: {error}", file=sys.stderr)
        return 1
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
