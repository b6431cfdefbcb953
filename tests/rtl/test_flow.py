"""scripts/build-xclbin with stand-ins for AMD's tools, and the analysis of netlists.

The stand-ins show that our side is consistent. They cannot show that Vivado and Vitis accept it.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "fpga_kernels"))

from flow import netlist  # noqa: E402

# What v++ links has a bitstream and no stamp. Relabelling the one section gives such a file.
LINKER = f"""#!{sys.executable}
import struct, sys
image = bytearray(open("unlinked.xclbin", "rb").read())
for section in range(struct.unpack_from("<I", image, 448)[0]):
    if struct.unpack_from("<I", image, 456 + 40 * section) == (16,):
        struct.pack_into("<I", image, 456 + 40 * section, 0)
open(sys.argv[sys.argv.index("--output") + 1], "wb").write(image)
"""


@pytest.fixture
def build_xclbin(build, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    succeed = "#!/bin/sh\n"
    for name in ["vivado", "v++", "platforminfo", "emconfigutil"]:
        (tools / name).write_text(LINKER if name == "v++" else succeed)
        (tools / name).chmod(0o755)

    def run(*arguments, status=0):
        path = os.pathsep.join([str(tools), str(build / "bin"), "/usr/bin", "/bin"])
        result = subprocess.run(
            [SOURCE / "scripts/build-xclbin", *arguments, "--work", tmp_path / "work"],
            env={"PATH": path, "XDG_DATA_HOME": str(tmp_path / "data")},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return run


def top_parameters(work):
    text = (work / "rtl/ferry_engine.v").read_text()
    return [int(value) for value in re.findall(r"parameter integer \w+ = (\d+)", text)]


@pytest.mark.parametrize("card", ["u200", "u250", "u50", "u280"])
def test_each_card_is_linked_as_described_and_installed(build_xclbin, ferry, tmp_path, card):
    build_xclbin(card)
    description = json.loads((SOURCE / f"xclbin/{card}.json").read_text())
    settings = (tmp_path / "work/link.cfg").read_text().splitlines()
    assert f"platform={description['platform']}" in settings
    assert f"nk=ferry_engine:{len(description['units'])}" in settings
    for number, unit in enumerate(description["units"], start=1):
        assert f"slr=ferry_engine_{number}:{unit['slr']}" in settings
        assert f"sp=ferry_engine_{number}.m_axi_gmem:{unit['bank']}" in settings
    assert top_parameters(tmp_path / "work") == list(description["shape"].values())

    installed = tmp_path / f"data/ferry/overlays/{card}.xclbin"
    assert "ferry_engine_1" in ferry("inspect", installed).stdout


def test_a_small_first_build_at_a_lower_clock(build_xclbin, tmp_path):
    build_xclbin("u200", "--small", "--frequency", "200")
    settings = (tmp_path / "work/link.cfg").read_text().splitlines()
    assert {"kernel_frequency=200", "nk=ferry_engine:1"} <= set(settings)
    assert top_parameters(tmp_path / "work")[:2] == [16, 16]
    assert (tmp_path / "data/ferry/overlays/u200-small.xclbin").exists()


def test_an_unknown_platform_gets_one_unit_that_vitis_places(build_xclbin, tmp_path):
    build_xclbin("xilinx_u55c_gen3x16_xdma_3_202210_1")
    settings = (tmp_path / "work/link.cfg").read_text()
    assert "platform=xilinx_u55c_gen3x16_xdma_3_202210_1\n" in settings
    assert settings.endswith("nk=ferry_engine:1\n")


def test_a_simulation_is_not_installed(build_xclbin, tmp_path):
    assert "--target hw_emu" in build_xclbin("u50", "--target", "hw_emu")
    assert (tmp_path / "work/u50.xclbin").exists()
    assert not (tmp_path / "data").exists()


def test_check_names_what_is_missing(build_xclbin, tmp_path):
    assert "is installed" in build_xclbin("u250", "--check")
    (tmp_path / "tools/vivado").unlink()
    (tmp_path / "tools/platforminfo").write_text("#!/bin/sh\nexit 1\n")
    message = build_xclbin("u250", "--check", status=1)
    assert "vivado: install Vitis" in message
    assert "xilinx_u250_gen3x16_xdma_4_1_202210_1: install" in message
    assert not (tmp_path / "work").exists()


def test_a_failed_link_installs_nothing(build_xclbin, tmp_path):
    (tmp_path / "tools/v++").write_text("#!/bin/sh\nexit 1\n")
    assert "v++ failed" in build_xclbin("u250", status=1)
    assert not list(tmp_path.glob("data/**/*.xclbin"))


def test_a_mistyped_card_lists_the_choices(build_xclbin):
    assert "u200, u250, u280, u50" in build_xclbin("u25O", status=1)


def test_the_kernel_xml_names_the_packaged_core_and_its_pins():
    kernel = ElementTree.parse(SOURCE / "fpga_kernels/vitis/kernel.xml").find("kernel")
    vendor, library, name, version = kernel.get("vlnv").split(":")
    script = (SOURCE / "fpga_kernels/vitis/package.tcl").read_text()
    assert f"-vendor {vendor} -library {library}" in script
    assert f"set kernel {name}\n" in script
    assert f"set_property version {version} " in script
    top = (SOURCE / "fpga_kernels/rtl/ferry_engine.v").read_text()
    for port in kernel.iter("port"):
        assert re.search(rf"\[{int(port.get('dataWidth')) - 1}:0\] +{port.get('name')}_rdata", top)


def cell(kind, inputs, outputs):
    directions = dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output")
    return {"type": kind, "port_directions": directions, "connections": inputs | outputs}


def module(cells, **ports):
    return {"attributes": {}, "netnames": {}, "cells": dict(enumerate(cells)), "ports": ports}


def test_depth_runs_through_modules_and_counts_a_carry_chain_once():
    carry = {"S": [3] * 4, "DI": ["0"] * 4, "CYINIT": ["0"]}
    modules = {
        "inner": module(
            [cell("LUT2", {"I0": [1]}, {"O": [2]})],
            a={"direction": "input", "bits": [1]},
            y={"direction": "output", "bits": [2]},
        ),
        "top": module(
            [
                cell("FDRE", {"D": [12]}, {"Q": [1]}),
                cell("inner", {"a": [1]}, {"y": [2]}),
                cell("inner", {"a": [2]}, {"y": [3]}),
                cell("CARRY4", carry | {"CI": ["0"]}, {"CO": [4, 5, 6, 7]}),
                cell("CARRY4", carry | {"CI": [7]}, {"O": [8, 9, 10, 11]}),
                cell("LUT1", {"I0": [9]}, {"O": [12]}),
                cell("LDCE", {"D": [1]}, {"Q": [13]}),
            ]
        ),
    }
    deepest = max(path.depth for path in netlist.Timing(modules, "top").paths())
    assert (deepest.levels, deepest.carry_bits) == (4, 6)
    used = netlist.resources(netlist.count_cells(modules, "top"))
    assert (used["LUT"], used["FF"], used["latch"]) == (3, 1, 1)
