"""`ferry classify` on a camera, through libavdevice. camera.cpp stands in for the driver."""

import json
import re
import signal
import subprocess

import numpy as np
import pytest
from support.videos import coloured, encode

COLOURS = np.random.default_rng(0).integers(0, 3, 12).tolist()
ENCODINGS = {
    "YUYV": ("-c:v", "rawvideo", "-pix_fmt", "yuyv422"),
    "MJPG": ("-c:v", "mjpeg", "-pix_fmt", "yuvj422p"),
}


@pytest.fixture
def plug_in(ferry, build, tmp_path):
    def plug(kind):
        (tmp_path / "frames").mkdir()
        options = (*ENCODINGS.get(kind, ()), "-f", "image2", "-start_number", 0)
        encode(tmp_path / "frames/%d", coloured(COLOURS), *options)
        (tmp_path / "camera").symlink_to("/dev/zero")
        (tmp_path / "driver.so").symlink_to(build / "tests/stand_in_camera.so")
        # A sanitizer's runtime has to be loaded before all else.
        needed = subprocess.check_output(["ldd", tmp_path / "driver.so"], text=True)
        ferry.environment |= {
            "LD_PRELOAD": " ".join([*re.findall(r"/\S*lib[at]san\S*", needed), "./driver.so"]),
            "CAMERA": str(tmp_path / "camera"),
            "CAMERA_FRAMES": str(tmp_path / "frames"),
            "CAMERA_FORMAT": f"{kind} 64 48",
        }
        return tmp_path / "camera"

    return plug


def frames_of(stdout):
    """The numbers of the frames, each of which must have its own colour and time."""
    lines = [line for line in map(json.loads, stdout.splitlines()) if "top" in line]
    numbers = [line["frame"] for line in lines]
    assert [line["top"][0]["index"] for line in lines] == [COLOURS[n % 12] for n in numbers]
    assert [line["seconds"] for line in lines] == pytest.approx(np.array(numbers) / 50)
    return numbers


@pytest.mark.parametrize("kind", ENCODINGS)
def test_frames_come_until_it_is_unplugged(ferry, model, plug_in, kind):
    camera = plug_in(kind)
    result = ferry("classify", "-m", model, "--format", "json", camera, status=1)
    assert frames_of(result.stdout)[-1] == 11
    assert "broke off: No such device" in json.loads(result.stdout.splitlines()[-1])["error"]


def test_ctrl_c_ends_it_in_good_order(ferry, model, plug_in, tmp_path):
    camera = plug_in("YUYV")
    for number in range(12, 3000):
        (tmp_path / f"frames/{number}").symlink_to(str(number % 12))
    with ferry.start("classify", "-m", model, "--format", "json", camera) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert frames_of(first + process.stdout.read())
        assert process.wait() == 0


def test_a_format_that_ffmpeg_lacks_is_an_error(ferry, model, plug_in):
    camera = plug_in("ODD1")
    assert f"{camera}: cannot open" in ferry.error("classify", "-m", model, camera)
