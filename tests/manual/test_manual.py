"""Runs the shell, Python and C++ examples of each page, in order, among the files that they name.

A comment "not run: REASON" before an example leaves it out.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.command import BUILD, SOURCE
from support.detectors import NAMES, detector

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(<!-- not run: .+? -->\n)?```(sh|python|cpp)\n((?s:.*?))```")
# tests/import/tensorflow/long/own_network.py runs this one, which needs TensorFlow.
LONG = "keras.md"
CPP = """
#include <ferry/ferry.h>
#include <fstream>
#include <iostream>
void use(auto&&) {{}}
void keep(auto&&) {{}}
int main() {{
  std::ifstream file("cat.jpg");
  const std::vector<std::uint8_t> jpeg(std::istreambuf_iterator<char>(file), {{}});
  const std::vector<std::uint8_t> bytes(2048 * 1620);
  const std::vector<float> values(8 * 3 * 224 * 224);
  {}
}}
"""


def examples_of(page):
    found = EXAMPLE.findall(page.read_text())
    return [(language, code) for excuse, language, code in found if not excuse]


@pytest.fixture
def folder(tmp_path, data, source, model, photos):
    (tmp_path / "scripts").symlink_to(SOURCE / "scripts")
    (tmp_path / "build").symlink_to(BUILD)
    for name in ("photos", "holiday", "models"):
        (tmp_path / name).mkdir()
    for photo in sorted((data / "photos/calibration").iterdir())[:8]:
        shutil.copy(photo, tmp_path / "photos" / f"{photo.stem}.jpg")
    files = dict.fromkeys(["cat.jpg", "photo.jpg", "holiday/a.jpg"], photo) | {
        "net.onnx": source,
        "net.ferry": model,
        "frozen_graph.pb": data / "models/tf-mobilenet/frozen_graph.pb",
        "deploy.prototxt": data / "models/caffe-lenet/lenet.prototxt",
        "yolo.cfg": data / "detection/models/yolo-fastest-1.1/yolo-fastest-1.1.cfg",
        "yolo.weights": data / "detection/models/yolo-fastest-1.1/yolo-fastest-1.1.weights",
        "coco.names": data / "detection/coco/darknet-coco.names",
        "net.caffemodel": data / "models/caffe-lenet/lenet_iter_10000.caffemodel",
    }
    for name, path in files.items():
        shutil.copy(path, tmp_path / name)
    detector(tmp_path / "yolo.onnx", "yolov5", names=dict(enumerate(NAMES)), stride=32)
    detector(tmp_path / "yolox.onnx", "yolox")
    for name in ("train", "test"):
        shutil.copytree(photos, tmp_path / name)
    return tmp_path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@pytest.mark.parametrize(
    "page", [it for it in PAGES if examples_of(it) and it.name != LONG], ids=lambda it: it.name
)
def test_the_examples_run(page, folder, warm_ferry):
    variables = {
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(BUILD / "python"),
        "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
    }
    where = {"cwd": folder, "env": warm_ferry.environment | variables}
    port, programs = free_port(), {"python": "", "cpp": ""}

    def run(*command):
        subprocess.run(command, check=True, timeout=600, **where)

    with ExitStack() as servers:
        for language, written in examples_of(page):
            code = written.replace("8000", port)
            if code.startswith("ferry serve"):
                server = subprocess.Popen(shlex.split(code), stdout=subprocess.PIPE, **where)
                servers.enter_context(server)
                servers.callback(server.terminate)
                assert server.stdout.readline().startswith(b"Serving")
            elif language == "sh":
                run("bash", "-eo", "pipefail", "-c", code)
            else:
                programs[language] += code
        if programs["python"]:
            run(sys.executable, "-c", programs["python"])
    if programs["cpp"]:
        (folder / "main.cpp").write_text(CPP.format(programs["cpp"]))
        library = f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lferry"
        run("g++", "-std=c++20", f"-I{SOURCE}/runtime/include", "main.cpp", *library)
        run("scripts/virtual-card", "--", "./a.out")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path, anchor)
    for path in re.findall(r"`((?:runtime|host|tests|scripts|fpga_kernels)/[\w./-]+)", text):
        assert (SOURCE / path).exists(), path
