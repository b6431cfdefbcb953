"""Builds an overlay for a card: packages the engine in Vivado, links it in Vitis, and stamps it.

This takes some hours. It has been checked against AMD's documents, but never run with AMD's tools.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from . import design
from .design import TOP, FlowError, Overlay

SMALL = "small"
MODEST = "u50"  # The overlay whose unit is likeliest to fit a card that we do not know.
STAMPER = "ferry-xclbin"


@dataclass(frozen=True)
class Build:
    overlay: Overlay
    placed: bool  # Whether its units' SLRs and banks are those of its platform.
    target: str
    folder: Path
    output: Path


def choose_overlay(card: str, small: bool) -> tuple[Overlay, bool]:
    """The overlay to build for `card`, and whether its placement holds there."""
    if card.endswith(f"-{SMALL}"):
        card, small = card.removesuffix(f"-{SMALL}"), True
    names, placed = design.overlay_names(), True
    if card.lower() in names:
        overlay = design.read_overlay(card.lower())
    elif "_" not in card and not card.endswith(".xpfm") or card.endswith(".json"):
        overlay = design.read_overlay(card)
    else:
        name = Path(card).name.removesuffix(".xpfm")
        known = [word for word in name.split("_") if word in names]
        overlay, placed = design.read_overlay(known[0] if known else MODEST), bool(known)
        platform = str(Path(card).resolve()) if card.endswith(".xpfm") else card
        units = overlay.units if placed else overlay.units[:1]
        overlay = replace(overlay, name=name, platform=platform, units=units)
    if small:
        shape = design.read_overlay(SMALL).shape
        name = f"{overlay.name}-{SMALL}"
        overlay = replace(overlay, name=name, shape=shape, units=overlay.units[:1])
    return overlay, placed


def find_stamper() -> str | None:
    folders = [str(design.ROOT / "build/bin"), os.environ.get("PATH", "")]
    return shutil.which(STAMPER, path=os.pathsep.join(folders))


def missing(build: Build) -> list[str]:
    """What must be installed first, a line each."""
    tools = ["vivado", "v++", "platforminfo"] + ["emconfigutil"] * (build.target == "hw_emu")
    absent = [tool for tool in tools if not shutil.which(tool)]
    problems = []
    if absent:
        problems.append(f"{', '.join(absent)}: install Vitis, and source its settings64.sh")
    platform = build.overlay.platform
    if "platforminfo" not in absent:
        known = subprocess.run(["platforminfo", "--platform", platform], capture_output=True)
        if known.returncode != 0:
            problems.append(
                f"{platform}: install the card's development platform (AMD's -dev package),"
                " or name its folder in PLATFORM_REPO_PATHS"
            )
    if not find_stamper():
        problems.append(f"{STAMPER}: build Ferry first, with scripts/run --version")
    if re.search(r"\s", str(build.folder)):
        problems.append(f"{build.folder}: Vitis cannot work in a path with spaces; give --work")
    return problems


def link_settings(build: Build) -> str:
    overlay = build.overlay
    lines = [
        f"platform={overlay.platform}",
        f"kernel_frequency={overlay.clock_mhz}",
        "",
        "[connectivity]",
        f"nk={TOP}:{len(overlay.units)}",  # Vitis numbers them from 1.
    ]
    for number, unit in enumerate(overlay.units if build.placed else [], start=1):
        lines += [f"slr={TOP}_{number}:{unit.slr}", f"sp={TOP}_{number}.m_axi_gmem:{unit.bank}"]
    return "\n".join(lines) + "\n"


def write_inputs(build: Build) -> None:
    overlay, folder = build.overlay, build.folder
    shutil.copytree(design.RTL, folder / "rtl", dirs_exist_ok=True)
    shutil.copytree(design.ROOT / "fpga_kernels/vitis", folder, dirs_exist_ok=True)
    (folder / "link.cfg").write_text(link_settings(build))

    top = folder / f"rtl/{TOP}.v"
    text = top.read_text()
    for name, value in overlay.shape.parameters().items():
        text = re.sub(rf"(parameter integer {name} = )\d+", rf"\g<1>{value}", text)
    top.write_text(text)

    description = json.loads(overlay.file.read_bytes())
    description["platform"] = Path(overlay.platform).name.removesuffix(".xpfm")
    description["clock_mhz"] = overlay.clock_mhz
    description["shape"] = vars(overlay.shape)
    description["units"] = description["units"][: len(overlay.units)]
    (folder / "overlay").mkdir(exist_ok=True)
    (folder / f"overlay/{overlay.name}.json").write_text(json.dumps(description, indent=2))


def commands(build: Build) -> list[list[str]]:
    stamper, description = find_stamper() or STAMPER, f"overlay/{build.overlay.name}.json"
    link = f"v++ --link --target {build.target} --config link.cfg --output linked.xclbin {TOP}.xo"
    emulate = [["emconfigutil", "--platform", build.overlay.platform]] * (build.target == "hw_emu")
    return [
        # Refuses a bad description now, and not after hours.
        [stamper, "make", description, "unlinked.xclbin"],
        ["vivado", "-mode", "batch", "-source", "package.tcl"],
        link.split(),
        *emulate,
        [stamper, "stamp", description, "linked.xclbin", str(build.output)],
    ]


def default_output(name: str, target: str, folder: Path) -> Path:
    """One for a card goes where Ferry looks. A simulation must not be found there by mistake."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return (data / "ferry/overlays" if target == "hw" else folder) / f"{name}.xclbin"


def run(build: Build, dry: bool) -> None:
    write_inputs(build)
    print(f"cd {shlex.quote(str(build.folder))}")
    if not dry:
        build.output.parent.mkdir(parents=True, exist_ok=True)
    for command in commands(build):
        print(shlex.join(command), flush=True)
        if not dry and subprocess.run(command, cwd=build.folder).returncode != 0:
            raise FlowError(f"{Path(command[0]).name} failed; its logs are in {build.folder}")
    if not dry:
        emulation = f"XCL_EMULATION_MODE=hw_emu EMCONFIG_PATH={build.folder} "
        print(f"Built {build.output}. Test it with:")
        print(f"  {emulation * (build.target == 'hw_emu')}ferry doctor --overlay {build.output}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/build-xclbin", description=__doc__)
    parser.add_argument(
        "card",
        help=f"one of {', '.join(design.overlay_names())}; a description like those in xclbin/; or"
        " a platform's name or .xpfm file. A card that is none of these gets one 64x32 unit",
    )
    parser.add_argument("--small", action="store_true", help="one small unit, for a first build")
    parser.add_argument("--frequency", type=int, metavar="MHZ", help="default: the description's")
    parser.add_argument("--target", choices=["hw", "hw_emu"], default="hw")
    parser.add_argument("--check", action="store_true", help="only say whether all is installed")
    parser.add_argument("--dry-run", action="store_true", help="write the inputs; run nothing")
    parser.add_argument("--work", type=Path, help="default: build/vitis/NAME-TARGET")
    parser.add_argument("-o", "--output", type=Path, help="default: where Ferry looks for it")
    options = parser.parse_args()
    if options.frequency is not None and not 60 <= options.frequency <= 500:
        parser.error("--frequency is in MHz, from 60 to 500")
    return options


def main() -> int:
    options = parse_options()
    try:
        overlay, placed = choose_overlay(options.card, options.small)
        overlay = replace(overlay, clock_mhz=options.frequency or overlay.clock_mhz)
        folder = options.work or design.ROOT / f"build/vitis/{overlay.name}-{options.target}"
        output = options.output or default_output(overlay.name, options.target, folder)
        build = Build(overlay, placed, options.target, folder.resolve(), output.resolve())
        if problems := missing(build) if options.check or not options.dry_run else []:
            raise FlowError("\n  ".join([f"cannot build {overlay.name} yet:", *problems]))
        if options.check:
            print(f"All that {overlay.name} needs is installed.")
        else:
            run(build, options.dry_run)
    except (FlowError, OSError) as error:
        print(f"build-xclbin: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
