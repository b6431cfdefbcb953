"""Pictures of 16 bits and of four channels, from the file to the model's output."""

import numpy as np
import pytest
from PIL import Image
from support.networks import Network


def copier(path, channels, channels_last):
    """Its output is its input, channels first."""
    network = Network()
    if channels_last:
        x = network.op("Transpose", network.input(8, 8, channels), perm=(0, 3, 1, 2))
    else:
        x = network.input(channels, 8, 8)
    weights = network.constant(np.eye(channels)[..., None, None])
    return network.save(path, network.op("Conv", x, weights))


def save_all(folder, pictures):
    folder.mkdir()
    for index, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{index}.png")


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("device", ["cpu", "emu"])
def test_a_narrow_range_of_16_bits_reaches_the_model(ferry, tmp_path, device, channels_last):
    pictures = np.random.default_rng(0).integers(7700, 7931, (5, 8, 8), dtype=np.uint16)
    save_all(tmp_path / "set", pictures)
    command = ("run", copier(tmp_path / "m.onnx", 1, channels_last), "--device", device)
    command += ("--calibrate", "set", "--mean", 7700, "--std", 230)
    command += ("--input", "set/0.png", "--output", "y.npy")
    assert "depth" not in ferry(*command, "--depth", 16).stderr
    assert np.abs(np.load(tmp_path / "y.npy") - (pictures[0] - 7700) / 230).max() < 0.01
    assert ferry(*command).stderr.count("depth was lost") == 1


def test_the_other_depth_gets_one_note(ferry, model, source, photos, tmp_path):
    save_all(tmp_path / "set", np.full((5, 16, 16), 30000, np.uint16))
    assert ferry("classify", "-m", model, "set").stderr.count("--depth 16") == 1
    assert "depth" not in ferry("classify", "-m", model, photos).stderr
    deep = ("classify", "-m", model, "--depth", 16, "--scale", "1/65535")
    assert ferry(*deep, photos).stderr.count("have 8 bits") == 1
    compiled = ferry(
        "compile", source, "--calibrate", "set", "--preprocess", "unit", "-o", "m.ferry"
    )
    assert compiled.stderr.count("depth was lost") == 1


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("device", ["cpu", "emu"])
def test_alpha_reaches_a_model_of_four_channels(ferry, tmp_path, device, channels_last):
    pictures = np.random.default_rng(0).integers(0, 256, (5, 8, 8, 4), dtype=np.uint8)
    save_all(tmp_path / "set", pictures)
    command = ("run", copier(tmp_path / "m.onnx", 4, channels_last), "--device", device)
    command += ("--calibrate", "set", "--preprocess", "unit")
    ferry(*command, "--input", "set/0.png", "--output", "y.npy")
    assert np.abs(np.load(tmp_path / "y.npy") - pictures[0].transpose(2, 0, 1) / 255).max() < 0.01
