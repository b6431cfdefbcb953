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


def test_utilisation_and_its_estimate(shared_ferry):
    measured = shared_ferry.json("bench", "resnet50", "--device", "rtl")
    assert measured["macs_per_cycle"] == 4096
    assert 4.087e9 / 4096 / measured["cycles_per_image"] >= 0.85
    estimated = shared_ferry.json("inspect", "resnet50", "--batch", 1)["estimated_cycles"]
    assert estimated == pytest.approx(measured["cycles_per_image"], rel=0.03)


def test_without_verilator_the_message_says_what_to_install(ferry, tmp_path):
    ferry.environment["PATH"] = str(tmp_path)
    assert "apt install verilator" in ferry.error("bench", "resnet50", "--device", "rtl")
