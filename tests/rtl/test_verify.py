"""scripts/verify is run by hand. This notices when the RTL has moved on without it."""

import sys

import pytest
from support.command import SOURCE

sys.path.insert(0, str(SOURCE / "fpga_kernels"))

from verify import coverage, memories, primitives, proofs, simulation  # noqa: E402
from verify.workshop import copy_rtl  # noqa: E402

BUGS = [bug for check in (coverage, memories, primitives, simulation) for bug in check.BUGS]
BUGS += [bug for it in proofs.PROOFS for bug in it.bugs]


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: f"{bug.edit.file}: {bug.name}")
def test_each_seeded_bug_has_its_place(bug, tmp_path):
    seeded = copy_rtl(tmp_path, [bug.edit]) / bug.edit.file
    assert seeded.read_text() != (SOURCE / "fpga_kernels/rtl" / bug.edit.file).read_text()
