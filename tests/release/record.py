"""Wrote recorded/, with the build of release 0.1 in $FERRY_BUILD. Kept to show how."""

import json
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime
import sources
from PIL import Image
from released import LABELS, PICTURE, RECORDED, Command, json_commands, key_types

ALL = "int8", "int16", "auto", "mixed"
TWO = "int8", "int16"
# Each network's widths, and its preprocessing. Together these set every field that a file stores.
NETWORKS = {
    "convolutions": (ALL, ""),
    "fusions": (ALL, ""),
    "pools": (ALL, ""),
    "gates": (("int8", "int16", "auto"), ""),
    "layout": (TWO, ""),
    "sequence": (TWO, ""),
    "channels_last": (("auto",), "--preprocess tf --crop none --interpolation nearest"),
    "segmenter": (TWO, "--preprocess unit --resize 11x14 --crop 8 --antialias off"),
    "classifier": (
        ("auto",),
        "--resize 11 --crop 8 --interpolation bicubic --bgr "
        "--scale 0.004 --mean 0.4,0.5,0.6 --std 0.15,0.2,0.25",
    ),
    "qdq": (("auto",), ""),
    "host": (("auto",), ""),
    "host_only": (("auto",), ""),
    "tensorflow": (("int8",), ""),
    "caffe": (("int8",), ""),
    "transformers": (("auto",), ""),
}
LABELLED = {"classifier": LABELS, "segmenter": LABELS[:3]}
# With a table, --precision changes the width and keeps the ranges.
OTHER_WIDTH = {("fusions", "int8"): "int16", ("fusions", "mixed"): "int8"}


def noise(random, count, shape):
    """In eighths, so that some values lie halfway between whole numbers."""
    return np.float32(np.rint(8 * random.normal(size=(count, *shape))) / 8 + 0)


def write_mixed_table(folder):
    """Widths that `auto` might choose, had these networks such needs: 8 and 16 side by side."""
    narrow, wide = ((folder / f"{it}.table").read_text().splitlines(True) for it in TWO)
    choices = cycle([0, 1, 1, 0, 1, 0, 0])
    lines = [pair[next(choices)] for pair in zip(narrow, wide, strict=True)]
    (folder / "mixed.table").write_text("".join(lines))


def check_against_onnx_runtime(model, inputs, outputs, floating):
    """So that no wrong answer is recorded."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    feed = {name: np.load(file) for name, file in inputs.items()}
    expected = onnxruntime.InferenceSession(model, options).run(list(outputs), feed)
    for (name, got), exact in zip(outputs.items(), expected, strict=True):
        error = np.linalg.norm(got - exact) / np.linalg.norm(exact)
        all_float = name in floating and model.parent.name.startswith("host")
        assert error < (1e-5 if all_float else 0.1), (model, name, error)


def record(ferry, name, widths, preprocessing):
    folder = RECORDED / name
    folder.mkdir()
    source = getattr(sources, name)(sources.Network(folder))
    model = folder / source.file
    opening = [it if it.startswith("-") else folder / it for it in source.options]

    random = np.random.default_rng(1)
    inputs, samples = {}, []
    for key, shape in source.inputs.items():
        inputs[key] = folder / f"{key}.npy"
        np.save(inputs[key], noise(random, 3, shape))
        np.save(ferry.folder / f"{key}.npy", noise(random, 64, shape))
        samples += ["--calibrate", f"{key}={key}.npy", "--holdout", 0]
    metadata = preprocessing.split()
    if name in LABELLED:
        (ferry.folder / "labels.json").write_text(json.dumps(LABELLED[name]))
        metadata += ["--labels", "labels.json"]

    for width in widths:
        file, table = folder / f"{width}.ferry", folder / f"{width}.table"
        if width == "mixed":
            write_mixed_table(folder)
            how = ["--calibrate", table]
        else:
            how = [*([] if name == "qdq" else samples), "--save-calibration", table]
            how += ["--precision", width]
        ferry("compile", model, *opening, *how, *metadata, "-o", file)
        outputs = ferry.run(file, inputs, source.outputs)
        if model.suffix == ".onnx":
            check_against_onnx_runtime(model, inputs, outputs, source.floating)
        np.savez_compressed(folder / f"{width}.npz", **outputs)

        case = {
            "source": source.file,
            "options": source.options,
            "inputs": list(inputs),
            "floating": source.floating,
            "layers": ferry.layers(file),
        }
        if preprocessing or name == "transformers":
            case["picture"] = True
            outputs = ferry.run(file, dict.fromkeys(inputs, PICTURE), source.outputs)
            np.savez_compressed(folder / f"{width}-picture.npz", **outputs)
        if other := OTHER_WIDTH.get((name, width)):
            case["other_width"] = other
            changed = "--calibrate", table, "--precision", other
            outputs = ferry.run(model, inputs, source.outputs, *changed)
            np.savez_compressed(folder / f"{width}-as-{other}.npz", **outputs)
        yield f"{name}/{width}", case


def record_keys(ferry):
    for name, (arguments, status) in json_commands(ferry.folder).items():
        types = key_types(ferry.json(*arguments, status=status))
        # Units' names are data, and whether there is advice depends on the machine.
        varying = "jobs_by_unit.", "findings[].advice"
        yield name, {key: it for key, it in types.items() if key and not key.startswith(varying)}


def write_json(name, pairs):
    (RECORDED / name).write_text(json.dumps(dict(pairs), indent=1) + "\n")


def main():
    RECORDED.mkdir()  # Fails if it is there: a recording is never made again.
    coarse = np.random.default_rng(2).integers(0, 256, (8, 12, 3), np.uint8)
    Image.fromarray(coarse).resize((37, 23), Image.Resampling.NEAREST).save(PICTURE)
    with tempfile.TemporaryDirectory() as folder:
        ferry = Command(Path(folder))
        cases = (case for name, how in NETWORKS.items() for case in record(ferry, name, *how))
        write_json("models.json", cases)
        write_json("keys.json", record_keys(ferry))


if __name__ == "__main__":
    main()
