"""Measures Ferry beside ONNX Runtime and OpenVINO, and rewrites the figures in the docs."""

import argparse
import os
import re
from importlib.metadata import version
from pathlib import Path

from . import accuracy, detection, host, models, replacing, server, speed, video
from .commands import CORES, DOCS, ROOT, ferry, peak_megabytes, publish

OTHER_NETWORKS = {
    "squeezenet1_1": "SqueezeNet",
    "googlenet": "GoogLeNet",
    "mobilenet_v2": "MobileNetV2",
}


def machine() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return (
        f"{facts.get('model name', 'An unnamed CPU')} (family {facts.get('cpu family', '?')}), "
        f"{CORES} cores; ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')}, "
        f"NNCF {version('nncf')}, Pillow {version('pillow')}."
    )


def measure_speed(photos: Path, work: Path, rounds: int) -> None:
    resnet = models.prepare("resnet50", photos, work)
    rows = speed.network_rows("ResNet-50", "resnet50", resnet, rounds)
    rows += speed.command_rows(resnet, photos, rounds)
    for name, title in OTHER_NETWORKS.items():
        files = models.prepare(name, photos, work)
        model = work / f"{name}.ferry"
        ferry(
            "compile",
            files.float_onnx,
            "-o",
            model,
            "--calibrate",
            photos,
            "--preprocess",
            "torchvision",
        )
        rows += speed.network_rows(title, model, files, rounds)
    speed.draw_chart(rows, DOCS / "speed.svg")
    one, folder = (
        peak_megabytes("classify", "--device", "emu", path)
        for path in (models.photos_in(photos)[0], photos)
    )
    memory = (
        f"Peak memory of `classify`: {one:.0f} MB for one photo, {folder:.0f} MB for the folder."
    )
    publish("performance.md", "speed", f"{speed.speed_table(rows)}\n\n{memory}\n\n{machine()}")


def measure_accuracy(data: Path, work: Path) -> None:
    resnet = models.prepare("resnet50", data / "photos/calibration", work)
    text = accuracy.accuracy_table(
        resnet, data / "photos/validation", data / "photos/validation.txt"
    )
    publish("quantisation.md", "accuracy", f"{text}\n\n{machine()}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "--only", choices=["speed", "host", "video", "server", "replacing", "accuracy", "detection"]
    )
    parser.add_argument("--rounds", type=int, default=5, help="runs of each runtime (default 5)")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "build/benchmark", help="for the peers' models"
    )
    arguments = parser.parse_args()
    data = Path(os.environ.get("FERRY_TEST_DATA", ROOT.parent / "shared/data"))
    if not (data / "photos").is_dir():
        parser.error(f"{data} has no photos/: set FERRY_TEST_DATA to the test data set")

    photos = data / "photos/calibration"
    if arguments.only in (None, "speed"):
        measure_speed(photos, arguments.work, arguments.rounds)
    if arguments.only in (None, "host"):
        publish("performance.md", "host", host.host_cost(photos, arguments.rounds))
        publish("performance.md", "growth", host.growth(photos, arguments.work))
    if arguments.only in (None, "video"):
        publish("performance.md", "video", video.growth())
    if arguments.only in (None, "server"):
        publish("server.md", "server", f"{server.server_table(arguments.rounds)}\n\n{machine()}")
    if arguments.only in (None, "replacing"):
        text = replacing.replacing_table(photos, arguments.work)
        publish("server.md", "replacing", f"{text}\n\n{machine()}")
    if arguments.only in (None, "accuracy"):
        measure_accuracy(data, arguments.work)
    if arguments.only in (None, "detection"):
        places = data / "detection", arguments.work
        publish("detection.md", "detectors", detection.accuracy_table(*places))
        publish("detection.md", "detection-cost", f"{detection.host_cost(*places)}\n\n{machine()}")


if __name__ == "__main__":
    main()
