"""COCO mAP of three trained detectors: in float, in Ferry, and under two other static quantisers.

Usage: detectors.py FERRY DATA [--models NAME...] [--runs RUN...] [--photos calibration]
Needs: pip install nncf onnxruntime opencv-python-headless openvino pycocotools
"""

import argparse
import contextlib
import io
import json
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def cells(side):
    """The column, row and stride of each cell of a detector's three grids."""
    grids = []
    for stride in (8, 16, 32):
        rows, columns = np.mgrid[: side // stride, : side // stride].reshape(2, -1)
        grids.append(np.stack([columns, rows, np.full_like(rows, stride)], axis=1))
    grid = np.concatenate(grids)
    return grid[:, :2], grid[:, 2:]


def around(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def decode_yolov5(outputs):
    (rows,) = outputs.values()
    return around(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5:]


def decode_yolox(outputs):
    (rows,) = outputs.values()
    grid, stride = cells(416)
    boxes = around((grid + rows[:, :2]) * stride, np.exp(rows[:, 2:4]) * stride)
    return boxes, rows[:, 4:5] * rows[:, 5:]


def decode_nanodet(outputs):
    def joined(kind):
        return np.concatenate([outputs[f"{kind}_pred_stride_{s}"] for s in (8, 16, 32)])

    grid, stride = cells(320)
    bins = np.exp(joined("dis").reshape(-1, 4, 8))
    reach = bins @ np.arange(8) / bins.sum(axis=2) * stride
    centres = (grid + 0.5) * stride
    return np.hstack([centres - reach[:, :2], centres + reach[:, 2:]]), joined("cls")


def normalise_nanodet(bgr):
    return (bgr - [103.53, 116.28, 123.675]) / [57.375, 57.12, 58.395]


# File, side, the border's grey, whether the picture is centred, normalising, and decoding.
MODELS = {
    "yolov5n": ("yolov5n.onnx", 640, 114, True, lambda bgr: bgr[..., ::-1] / 255, decode_yolov5),
    "yolox-nano": ("yolox_nano.onnx", 416, 114, False, lambda bgr: bgr, decode_yolox),
    "nanodet-m": ("nanodet_m_320.onnx", 320, 0, True, normalise_nanodet, decode_nanodet),
}


def letterbox(path, name):
    """The model's input, and the scale and offset that lead to it."""
    _, side, grey, centred, normalise, _ = MODELS[name]
    picture = cv2.imread(str(path))
    scale = side / max(picture.shape[:2])
    height, width = (round(size * scale) for size in picture.shape[:2])
    left, top = ((side - width) // 2, (side - height) // 2) if centred else (0, 0)
    canvas = np.full((side, side, 3), grey, np.float32)
    canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    return np.float32(normalise(canvas).transpose(2, 0, 1)[None]), scale, (left, top)


def in_float32(source, target):
    """The other quantisers take no float16, and no old opset."""
    model = onnx.load(source)
    half, single = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for tensor in [*model.graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == half:
            values = np.float32(onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == half:
            attribute.i = single
    for value in [*model.graph.input, *model.graph.output]:
        if value.type.tensor_type.elem_type == half:
            value.type.tensor_type.elem_type = single
    del model.graph.value_info[:]
    del model.graph.input[1:]  # Old exports list their weights there.
    model.ir_version = 8
    onnx.save(onnx.version_converter.convert_version(model, 17), target)
    return target


def open_onnx_runtime(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    (feed,) = (value.name for value in session.get_inputs())
    return lambda batch: [
        {
            name: rows[0]
            for name, rows in zip(names, session.run(None, {feed: one[None]}), strict=True)
        }
        for one in batch
    ]


def open_peer(peer, source, samples, folder):
    """Each peer quantises weights by channel, and leaves box decoding in float."""
    model = onnx.load(in_float32(source, folder / "float.onnx"))
    if peer == "float":
        return open_onnx_runtime(folder / "float.onnx")
    feeds = [{model.graph.input[0].name: one[None]} for one in samples]
    if peer == "nncf":
        import nncf

        last = max(i for i, node in enumerate(model.graph.node) if node.op_type == "Conv")
        tail = [
            n.name
            for n in model.graph.node[last + 1 :]
            if n.op_type in ("Mul", "Add", "Pow", "Concat", "Sigmoid")
        ]
        scope = nncf.IgnoredScope(names=tail, validate=False)
        mixed = nncf.QuantizationPreset.MIXED
        onnx.save(
            nncf.quantize(model, nncf.Dataset(feeds), preset=mixed, ignored_scope=scope),
            folder / "peer.onnx",
        )
    else:
        from onnxruntime import quantization

        class Reader(quantization.CalibrationDataReader):
            def get_next(self):
                return feeds.pop() if feeds else None

        quantization.quantize_static(
            folder / "float.onnx",
            folder / "peer.onnx",
            Reader(),
            per_channel=True,
            op_types_to_quantize=["Conv"],
            activation_type=quantization.QuantType.QUInt8,
        )
    return open_onnx_runtime(folder / "peer.onnx")


def open_ferry(ferry, precision, source, samples, folder):
    def run(*arguments):
        command = [ferry, *map(str, arguments), "--format", "json"]
        return json.loads(
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
        )

    np.save(folder / "samples.npy", samples)
    start = time.monotonic()
    report = run(
        "compile", source, "--calibrate", "samples.npy", "--precision", precision, "-o", "m.ferry"
    )
    seconds = time.monotonic() - start
    plan = run("inspect", "m.ferry", "--batch", 4)
    wide, cycles = report["int16_maps"], plan["estimated_cycles"]
    print(f"  compiled in {seconds:.1f} s; {wide} maps of 16 bits; {cycles} cycles, estimated")
    names = [output["name"] for output in plan["outputs"]]

    def infer(batch):
        np.save(folder / "x.npy", batch)
        targets = [f"--output={name}={i}.npy" for i, name in enumerate(names)]
        run("run", "m.ferry", "--device", "emu", "--input", "x.npy", *targets)
        arrays = [np.load(folder / f"{i}.npy") for i in range(len(names))]
        return [dict(zip(names, rows, strict=True)) for rows in zip(*arrays, strict=True)]

    return infer


def detections(boxes, scores):
    """Every score above 0.001, suppressed by class at IoU 0.6, and the best 100."""
    places, classes = np.nonzero(scores > 0.001)
    best = np.argsort(-scores[places, classes], kind="stable")[:3000]
    places, classes = places[best], classes[best]
    found = np.hstack([boxes[places, :2], boxes[places, 2:] - boxes[places, :2]])
    kept = cv2.dnn.NMSBoxesBatched(
        np.float64(found), scores[places, classes], np.int32(classes), 0, 0.6
    )
    return [(found[i], scores[places[i], classes[i]], classes[i]) for i in kept[:100]]


def mean_average_precision(infer, name, photos):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(photos / "instances.json")
        categories, images, results = sorted(truth.cats), list(truth.imgs.values()), []
        for first in range(0, len(images), 16):
            some = images[first : first + 16]
            inputs = [letterbox(photos / "images" / image["file_name"], name) for image in some]
            outputs = infer(np.concatenate([tensor for tensor, _, _ in inputs]))
            for image, (_, scale, offset), output in zip(some, inputs, outputs, strict=True):
                boxes, scores = MODELS[name][-1](output)
                boxes = ((boxes - offset * 2) / scale).clip(
                    0, [image["width"], image["height"]] * 2
                )
                results += [
                    {
                        "image_id": image["id"],
                        "category_id": categories[index],
                        "bbox": box.tolist(),
                        "score": float(score),
                    }
                    for box, score, index in detections(boxes, scores)
                ]
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return 100 * evaluation.stats[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferry", type=lambda text: Path(text).resolve())
    parser.add_argument("data", type=lambda text: Path(text).resolve() / "detection")
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument(
        "--runs", nargs="+", default=["float", "auto", "int8", "onnxruntime", "nncf"]
    )
    parser.add_argument("--photos", default="validation", help="tune on `calibration` only")
    options = parser.parse_args()
    for name in options.models:
        source = options.data / "models" / name / MODELS[name][0]
        photos = sorted((options.data / "coco/calibration/images").iterdir())
        samples = np.concatenate([letterbox(photo, name)[0] for photo in photos])
        for run in options.runs:
            with tempfile.TemporaryDirectory() as folder:
                if run in ("auto", "int8", "int16"):
                    infer = open_ferry(options.ferry, run, source, samples, Path(folder))
                else:
                    infer = open_peer(run, source, samples, Path(folder))
                score = mean_average_precision(infer, name, options.data / "coco" / options.photos)
            print(f"{name} {run}: mAP {score:.1f}", flush=True)


if __name__ == "__main__":
    main()
