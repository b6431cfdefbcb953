"""What the tests in this folder share: the command, and what release 0.1 recorded."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ.get("FERRY_BUILD", SOURCE / "build")).resolve()
RECORDED = HERE / "recorded"
PICTURE = RECORDED / "picture.png"
CLASSIFIER = RECORDED / "classifier/auto.ferry"
LABELS = ["ferry", "färja", "フェリー", 'boat, "small"']


class Command:
    """The ferry command, working in `folder`, with a cache of its own and no network."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "FERRY_CACHE": str(folder / "cache"),
            "HF_HUB_OFFLINE": "1",
        }

    @contextmanager
    def start(self, *arguments):
        with subprocess.Popen(
            [BUILD / "bin/ferry", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def __call__(self, *arguments, status=0):
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate(timeout=300)
        assert process.returncode == status, (arguments, stderr)
        return stdout

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--format", "json", status=status))

    def run(self, model, inputs, outputs, *options):
        """`inputs` has a file for each name. Gives an array for each name in `outputs`."""
        files = {name: self.folder / f"output{i}.npy" for i, name in enumerate(outputs)}
        for file in files.values():
            file.unlink(missing_ok=True)
        arguments = [f"--input={name}={file}" for name, file in inputs.items()]
        arguments += [f"--output={name}={file}" for name, file in files.items()]
        self("run", model, "--device", "emu", *arguments, *options)
        return {name: np.load(file) for name, file in files.items()}

    def layers(self, model):
        """Each layer's name, operator and side, and the width in which its result is stored."""
        rows = self.json("inspect", model, "--device", "emu")["layers"]
        return [f"{it['name']} {it['op']} {it['placement']} {it.get('bits', '-')}" for it in rows]


def assert_close(got, expected, name=""):
    """For what float layers give: the order of OpenBLAS's sums and libm's last place may vary."""
    assert np.shape(got) == np.shape(expected), name
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5, err_msg=name)


def softmax(logits):
    powers = np.exp(np.float64(logits))
    return powers / powers.sum()


def write_photos(folder):
    """Parts of the picture in a subfolder for each class, and a mask for each in ../masks."""
    picture = Image.open(PICTURE)
    for index in range(20):
        place = Path(str(index % len(LABELS)), f"{index}.png")
        part = picture.crop((index, index // 2, index + 16, index // 2 + 12))
        mask = Image.fromarray(np.asarray(part)[..., 0] % 3)
        for image, file in ((part, folder / place), (mask, folder.with_name("masks") / place)):
            file.parent.mkdir(parents=True, exist_ok=True)
            image.save(file)
    return folder


def key_types(value, path=""):
    """Every key in a JSON value with the type of what it holds, as in {"top[].label": "str"}."""
    types = {path: "number" if type(value) in (int, float) else type(value).__name__}
    if isinstance(value, list):
        for item in value:
            types |= key_types(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            types |= key_types(item, f"{path}.{key}" if path else key)
    return types


def json_commands(folder):
    """By name: the arguments of a command that prints JSON, and its exit status."""
    photos = write_photos(folder / "photos")
    source, batch = RECORDED / "classifier/source.onnx", RECORDED / "classifier/x.npy"
    table = "--calibrate", RECORDED / "classifier/auto.table"
    fitting = "--calibrate", photos, "--preprocess", "unit", "--labels", photos
    segmenter = "--model", RECORDED / "segmenter/int8.ferry", "--masks", folder / "masks"
    emu = "--device", "emu"
    return {
        "classify": (["classify", *emu, "--model", CLASSIFIER, PICTURE], 0),
        "classify, failing": (["classify", *emu, "--model", CLASSIFIER, "missing.png"], 1),
        # This also leaves an entry for `cache list`.
        "run": (["run", source, *table, *emu, "-i", batch, "-o", "y.npy"], 0),
        "compile": (["compile", source, *fitting, "-o", "m.ferry", "--save-calibration", "t"], 0),
        "inspect": (["inspect", CLASSIFIER], 0),
        "inspect --disassemble": (["inspect", CLASSIFIER, "--disassemble"], 0),
        "inspect xclbin": (["inspect", next((BUILD / "share").rglob("small.xclbin"))], 0),
        "eval": (["eval", *emu, "--model", CLASSIFIER, photos], 0),
        "eval --masks": (["eval", *emu, *segmenter, photos], 0),
        "compare": (["compare", source, batch, *table, *emu], 0),
        "compare --against": (["compare", CLASSIFIER, batch, *emu, "--against", "emu"], 0),
        "bench": (["bench", CLASSIFIER, *emu, "--seconds", 0.05], 0),
        "models": (["models"], 0),
        "cache list": (["cache", "list"], 0),
        "cache clear": (["cache", "clear"], 0),
        "devices": (["devices"], 0),
        "doctor": (["doctor", *emu], 0),
    }
