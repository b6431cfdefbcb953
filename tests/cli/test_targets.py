"""An option that names a file to write never replaces one that the user means to keep."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support.colours import COLOURS, colour_scores
from support.networks import Network


@pytest.fixture(params=["embed -o", "classify --trace", "run -o"])
def writing(request, model, photos):
    """A command line that lacks only the name of the file to write."""
    command, option = request.param.split()
    inputs = (model, "-i", photos) if command == "run" else ("-m", model, photos)
    return command, *inputs, "-d", "emu", option


@pytest.fixture
def compiling(source, photos):
    return "compile", source, "--calibrate", photos, "--preprocess", "unit"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("first.JPG", b"a photo"),
        ("first.mp4", b"a video"),
        ("scan", b"\x89PNG\r\n\x1a\n and the rest"),
        ("clip", b"\0\0\0\x18ftypisom and the rest"),
    ],
)
def test_pictures_and_videos_are_kept(ferry, writing, name, content):
    (ferry.folder / name).write_bytes(content)
    assert f"{name}: is a picture or a video" in ferry.error(*writing, name)
    assert (ferry.folder / name).read_bytes() == content


def test_a_missing_folder_is_found_before_any_result(ferry, writing):
    result = ferry(*writing, "absent/file", status=1)
    assert "absent/file: cannot write" in result.stderr
    assert result.stdout == ""


def test_the_model_is_kept(ferry, writing, model):
    copy = shutil.copy(model, ferry.folder / "m.ferry")
    command = [copy if word == model else word for word in writing]
    assert "model itself" in ferry.error(*command, "m.ferry")
    assert copy.read_bytes() == model.read_bytes()


def test_an_earlier_result_is_replaced_whatever_its_name(ferry, compiling, photos):
    for _ in range(2):
        ferry(*compiling, "-o", "m.ts")
        ferry("embed", "-m", "m.ts", "-d", "emu", photos, "-o", "rows.mov")
    assert len(np.load(ferry.folder / "rows.mov")) == 30


def test_a_mask_replaces_an_older_one(ferry, photos):
    network = Network()
    network.save(ferry.folder / "m.onnx", colour_scores(network))
    for colour in range(2):
        photo = min((photos / COLOURS[colour]).iterdir())
        ferry("run", "m.onnx", "-d", "cpu", "--preprocess", "unit", "-i", photo, "-o", "mask.png")
        assert np.all(np.asarray(Image.open(ferry.folder / "mask.png")) == colour)


def test_a_trace_does_not_pass_for_a_mask(ferry, model, photos):
    picture = ferry.folder / "first.png"
    picture.write_bytes(b"a photo")
    error = ferry.error("run", model, "-d", "emu", "-i", photos, "-o", "y.npy", "--trace", picture)
    assert "first.png: is a picture or a video" in error
    assert picture.read_bytes() == b"a photo"


@pytest.mark.parametrize("option", ["--save-calibration", "--report"])
def test_two_outputs_do_not_share_a_file(ferry, compiling, option):
    (ferry.folder / "here").symlink_to(".")
    assert "is named twice" in ferry.error(*compiling, "-o", "./m.html", option, "here/m.html")
    assert not (ferry.folder / "m.html").exists()


def test_they_may_share_a_device(ferry, compiling):
    result = ferry(*compiling, "-o", os.devnull, "--save-calibration", os.devnull, "--format=json")
    assert json.loads(result.stdout)["table"] == os.devnull


def test_a_named_pipe_gets_the_whole_trace(ferry, model, photos):
    pipe = ferry.folder / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        trace = pool.submit(pipe.read_text)
        ferry("classify", "-m", model, "-d", "emu", photos, "--trace", pipe)
    assert json.loads(trace.result())["traceEvents"]
