"""Counts how often the lockstep tests' random programs reach each of the RTL's cover points.

The bugs are for the assertions beside those points. One build holds them all, each behind a switch.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .workshop import Edit, Outcome, bug, caught, install, run

TESTS = "Lockstep.NarrowShape*"

COUNTING = [
    Edit("../verilator/options.f", "--assert", "--assert --coverage-user"),
    Edit(
        "../verilator/model.cpp", "#include <array>", "#include <verilated_cov.h>\n#include <array>"
    ),
    Edit(
        "../verilator/model.cpp",
        "~PinnedModel() override {",
        "~PinnedModel() override { static int models; context_.coveragep()->write("
        '(std::to_string(models++) + ".coverage").c_str());',
    ),
    Edit(
        "ferry_pkg.sv",
        "endpackage",
        'int seeded = $c32("std::atoi(std::getenv(\\"FERRY_SEEDED\\"))");\nendpackage',
    ),
]

# fmt: off
BUGS = [
    bug("a pass that does not wait for its weights", "pacer",
        "(rested_q && has_weights)", "(rested_q && (has_weights || BUG))", "TakesOnlyWeights"),
    bug("passes that follow too soon", "sequencer",
        "rest_q <= 5'd1)", "(rest_q <= 5'd1 || BUG))", "RestsBetweenPasses"),
    bug("a chunk that is too long", "sequencer",
        "slot_q == 15'(Accumulators - 2)", "slot_q == 15'(Accumulators - 2 + int'(BUG))",
        "SlotExists"),
    bug("a queue that does not wait", "queue",
        "met_q <= counts_i", "met_q <= BUG || counts_i", "StartsOnlyWhenWaitsAreMet"),
]
# fmt: on


def read_counts(folder: Path) -> Counter[str]:
    """By instance and name. Verilator writes each point as pairs of a key and a value."""
    counts: Counter[str] = Counter()
    for file in folder.glob("*.coverage"):
        for point, count in re.findall(r"^C '(.*)' (\d+)$", file.read_text(), re.MULTILINE):
            keys = dict(re.findall("\x01([^\x02]*)\x02([^\x01]*)", point))
            path = keys["h"].removesuffix("." + keys["o"]).split(".")
            instance = path[-1].removeprefix("u_").replace("*", "load_or_store")  # Twins merge.
            counts[f"{instance} {keys['o']}"] += int(count)
        file.unlink()
    return counts


def check(folder: Path, bugs: bool, only: str) -> Iterator[Outcome]:
    switched = [
        replace(it.edit, new=it.edit.new.replace("BUG", f"(ferry_pkg::seeded == {number})"))
        for number, it in enumerate(BUGS, start=1)
    ]
    tests = install(folder, "tests/rtl_test", [*COUNTING, *switched])

    def complaint(seeded: int) -> str:
        settings = {"FERRY_SEEDED": str(seeded), "FERRY_CACHE": str(folder / "cache")}
        text = run(folder, tests, f"--gtest_filter={TESTS}", may_fail=True, **settings)
        failed = re.search(r"Assertion failed in \S*\.(\w+)", text)
        return failed[1] if failed else "" if "[  FAILED  ]" not in text else text[-1000:]

    found = complaint(0)
    yield Outcome(TESTS, not found, found or "no assertion fails")
    counts = read_counts(folder)
    for point, count in sorted(counts.items()) or [("cover points", 0)]:
        if only in point:
            yield Outcome(point, count > 0, f"{count:,} cycles")
    for number, seeded in enumerate(BUGS if bugs else [], start=1):
        if only in seeded.name:
            yield caught("assertions", seeded, complaint(number))
    read_counts(folder)
