"""Real ResNet-50 on the shipped shape, in Verilator. Cycle counts are the same on any machine."""

import os

import numpy as np
import pytest
from support.networks import noise


@pytest.fixture
def shared_ferry(ferry):
    """Uses the caller's cache, where the lockstep tests have left the simulator."""
    ferry.environment = dict(os.environ)
    return ferry


def test_the_rtl_gives_the_emulators_logits(shared_ferry):
    picture = noise(1, 1, 3, 224, 224)
    expected = shared_ferry.infer("resnet50", picture, "--device", "emu", "--batch", 1)
    logits = shared_ferry.infer("resnet50", picture, "--device", "rtl")
    assert len(np.unique(expected)) > 900
    assert logits.tobytes() == expected.tobytes()


@pytest.mark.parametrize(("batch", "claimed"), [(1, 95.4), (4, 97.4)], ids=["batch1", "batch4"])
def test_the_readmes_utilisation_and_its_estimate(shared_ferry, batch, claimed):
    measured = shared_ferry.json("bench", "resnet50", "--device", "rtl", "--batch", batch)
    cycles = measured["cycles_per_image"]
    assert measured["macs_per_cycle"] == 4096
    utilisation = 4_087_136_256 / 4096 / cycles
    assert round(100 * utilisation, 1) >= claimed
    assert measured["utilisation"] == pytest.approx(utilisation)

    parts = "useful", "padding_and_pooling", "weights", "transfers", "other"
    assert sum(measured["cycles"][it] for it in parts) == pytest.approx(cycles, abs=len(parts))
    estimated = shared_ferry.json("inspect", "resnet50", "--batch", batch)["estimated_cycles"]
    assert estimated == pytest.approx(cycles, rel=0.03)


def test_without_verilator_the_message_says_what_to_install(ferry, tmp_path):
    ferry.environment["PATH"] = str(tmp_path)
    assert "apt install verilator" in ferry.error("bench", "resnet50", "--device", "rtl")
