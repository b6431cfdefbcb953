"""Counts the cells and finds the deepest logic in a netlist that Yosys mapped to UltraScale+."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .design import FlowError

Json = dict[str, Any]
Bit = int | str  # A net's number, or a constant.

# The LUTs that a cell takes, and those of its inputs that reach its outputs within a cycle.
LOGIC = {f"LUT{inputs}": 1 for inputs in range(1, 7)} | {"INV": 1}
LUT_MEMORIES = {
    "SRL16E": (1, "A"),
    "SRLC32E": (1, "A"),
    "RAM32M": (4, "ADDR"),
    "RAM64M": (4, "ADDR"),
    "RAM32M16": (8, "ADDR"),
    "RAM64M8": (8, "ADDR"),
}
CLOCKED = ("FD", "LD", "RAMB", "URAM")


@dataclass(frozen=True, order=True)
class Depth:
    """Of a path from a register. Entering a carry chain counts as a level, like a LUT."""

    levels: int = 0
    carry_bits: int = 0
    start: str = ""


@dataclass(frozen=True, order=True)
class Path:
    depth: Depth
    end: str


def count_cells(modules: Json, name: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for kind, count in Counter(cell["type"] for cell in modules[name]["cells"].values()).items():
        inside = count_cells(modules, kind) if is_design(modules, kind) else {kind: 1}
        total.update({primitive: each * count for primitive, each in inside.items()})
    return total


def resources(cells: Counter[str]) -> dict[str, float]:
    luts = LOGIC | {kind: size for kind, (size, _) in LUT_MEMORIES.items()}
    return {
        "LUT": sum(size * cells[kind] for kind, size in luts.items()),
        "FF": sum(count for kind, count in cells.items() if kind.startswith("FD")),
        "DSP": cells["DSP48E2"],
        "BRAM": cells["RAMB36E2"] + cells["RAMB18E2"] / 2,
        "URAM": cells["URAM288"],
        "latch": sum(count for kind, count in cells.items() if kind.startswith("LD")),
    }


def is_design(modules: Json, kind: str) -> bool:
    return kind in modules and "blackbox" not in modules[kind]["attributes"]


def pins(cell: Json, direction: str) -> Iterator[tuple[str, list[Bit]]]:
    for port, bits in cell["connections"].items():
        if cell["port_directions"][port] == direction:
            yield port, bits


class Timing:
    """The paths of one instance of a module. Paths run on through the modules inside it."""

    def __init__(self, modules: Json, name: str, parent: "Timing | None" = None, cell: Any = None):
        self.modules, self.module, self.parent, self.cell = modules, modules[name], parent, cell
        self.depths: dict[Bit, Depth] = {}
        self.drivers = {
            bit: (cell_name, port, index)
            for cell_name, each in self.module["cells"].items()
            for port, bits in pins(each, "output")
            for index, bit in enumerate(bits)
        }
        self.inputs = {
            bit: (port, index)
            for port, entry in self.module["ports"].items()
            if entry["direction"] == "input"
            for index, bit in enumerate(entry["bits"])
        }
        self.names = {
            bit: net
            for net in sorted(self.module["netnames"], key=lambda net: ("$" in net, len(net)))[::-1]
            for bit in self.module["netnames"][net]["bits"]
        }
        self.children = {
            cell_name: Timing(modules, each["type"], self, each)
            for cell_name, each in self.module["cells"].items()
            if is_design(modules, each["type"])
        }

    def paths(self) -> Iterator[Path]:
        """The deepest path into each register, memory and output."""
        for child in self.children.values():
            yield from child.paths()
        for name, cell in self.module["cells"].items():
            if name not in self.children and (is_clocked(cell) or cell["type"] in LUT_MEMORIES):
                depth = self.deepest([bit for _, bits in pins(cell, "input") for bit in bits])
                outputs = [bit for _, bits in pins(cell, "output") for bit in bits]
                yield Path(depth, self.names.get(outputs[0], name) if outputs else name)
        if self.parent is None:
            for port, entry in self.module["ports"].items():
                yield Path(self.deepest(entry["bits"]), port)

    def deepest(self, bits: list[Bit]) -> Depth:
        return max((self.depth(bit) for bit in bits if isinstance(bit, int)), default=Depth())

    def depth(self, bit: Bit) -> Depth:
        if bit not in self.depths:
            self.depths[bit] = self.trace(bit)
        return self.depths[bit]

    def trace(self, bit: Bit) -> Depth:
        if bit in self.inputs and self.parent is not None:
            port, index = self.inputs[bit]
            return self.parent.deepest([self.cell["connections"][port][index]])
        origin = Depth(start=self.names.get(bit, ""))
        if bit not in self.drivers:
            return origin
        name, port, index = self.drivers[bit]
        if name in self.children:
            child = self.children[name]
            return child.deepest([child.module["ports"][port]["bits"][index]])

        cell = self.module["cells"][name]
        kind, wires = cell["type"], cell["connections"]
        if is_clocked(cell):
            return origin
        if kind == "CARRY4":
            entering = deeper(self.deepest(wires["S"][: index + 1] + wires["DI"][: index + 1]))
            depth = max(entering, self.deepest(wires["CI"] + wires["CYINIT"]))
            return replace(depth, carry_bits=depth.carry_bits + index + 1)
        through = LUT_MEMORIES[kind][1] if kind in LUT_MEMORIES else ""
        inputs = [it for pin, bits in pins(cell, "input") if pin.startswith(through) for it in bits]
        if kind in LOGIC or kind in LUT_MEMORIES:
            return deeper(self.deepest(inputs))
        if kind == "DSP48E2":
            return self.deepest(inputs)
        raise FlowError(f"the netlist has a {kind}, whose timing is not known")


def deeper(depth: Depth) -> Depth:
    return replace(depth, levels=depth.levels + 1)


def is_clocked(cell: Json) -> bool:
    """Yosys infers a DSP as a bare multiplier, with its registers outside."""
    if cell["type"] == "DSP48E2":
        return int(cell["parameters"]["PREG"], 2) != 0
    return bool(cell["type"].startswith(CLOCKED))
