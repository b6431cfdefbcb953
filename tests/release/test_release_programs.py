"""Programs that were written against release 0.1's libraries still build and run.

They have no sanitizer, so they cannot load a library that has one.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from released import BUILD, HERE, PICTURE, RECORDED, SOURCE, Command, write_photos


@pytest.fixture
def run(tmp_path):
    """Runs a program in a folder that holds photos/ and labels.txt."""
    write_photos(tmp_path / "photos")
    (tmp_path / "labels.txt").write_text("a\nb\nc\nd\n")
    environment = Command(tmp_path).environment | {"PYTHONPATH": str(BUILD / "python")}

    def run(*arguments):
        done = subprocess.run(
            arguments, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_cpp_program(run, tmp_path):
    np.load(RECORDED / "classifier/x.npy").tofile(tmp_path / "x.f32")
    np.load(RECORDED / "classifier/auto.npz")["logits"].tofile(tmp_path / "logits.f32")
    np.load(RECORDED / "classifier/auto-picture.npz")["logits"].tofile(tmp_path / "picture.f32")
    np.asarray(Image.open(PICTURE)).tofile(tmp_path / "picture.rgb")

    headers, libraries = SOURCE / "runtime/include", BUILD / "lib"
    flags = f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lferry"
    run(os.environ.get("CXX", "c++"), "-std=c++20", HERE / "program.cpp", "-o", "program", *flags)
    assert run(tmp_path / "program", RECORDED) == "done\n"


def test_the_python_program(run):
    assert run(sys.executable, HERE / "program.py") == "done\n"
