"""Runs the walkthroughs whole, with real models, and checks the output that they show.

Usage: PYTHONPATH=tests tutorials.py [pytorch] [yolo] [layer]
Needs: pip install onnxscript timm ultralytics; Verilator
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from support.animals import sort_photos
from support.command import BUILD, DATA, SOURCE, Ferry
from support.manual import examples_of, run_examples


def pytorch(folder: Path) -> None:
    sort_photos(DATA)
    run_examples(examples_of(SOURCE / "docs/pytorch.md", long=True), folder, dict(os.environ))


def yolo(folder: Path) -> None:
    """The export has random weights, since the data set's are only in ONNX, rounded to 8 bits."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder)}
    from ultralytics import YOLO

    export, *rest = examples_of(SOURCE / "docs/yolo.md", long=True)
    YOLO("yolov8n.yaml").save("yolov8n.pt")
    run_examples([export], folder, dict(os.environ))
    shutil.copyfile(DATA / "detection/video/highway-cars.mp4", "road.mp4")
    ferry = Ferry(BUILD, folder, folder / "cache")
    photo = min((DATA / "photos/calibration").iterdir())
    assert "detections" in ferry.json("detect", "--model", "yolov8n.onnx", "--device", "cpu", photo)

    trained = DATA / "detection/models/yolov8n-dynamic-int8/yolov8n_int8.onnx"
    shutil.copyfile(trained, "yolov8n.onnx")
    run_examples(rest, folder, dict(os.environ))


def layer(folder: Path) -> None:
    run_examples(examples_of(SOURCE / "docs/layer.md", long=True), folder, dict(os.environ))


if __name__ == "__main__":
    pages = {"pytorch": pytorch, "yolo": yolo, "layer": layer}
    for name in sys.argv[1:] or pages:
        with tempfile.TemporaryDirectory() as work:
            os.chdir(work)
            pages[name](Path(work))
