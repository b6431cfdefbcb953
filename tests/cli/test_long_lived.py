"""A process outlives its files, and keeps to the limits that it is given."""

import os
import resource

import numpy as np
import onnx
import pytest
from support.networks import Network, noise, reference, relative_error
from support.server import serving, tensor


def dense_network(path, features=768, outputs=200):
    n = Network()
    return n.save(path, n.dense(n.input(features), features, outputs, name="y"))


@pytest.mark.parametrize("form", ["onnx", "external data", "ferry", "cached"])
def test_a_served_model_does_not_depend_on_its_files(ferry, tmp_path, form):
    n = Network()
    path = n.save(tmp_path / "m.onnx", n.dense(n.conv(n.input(3, 8, 8), 3, 8), 288, 40, name="y"))
    x = noise(0, 8, 3, 8, 8)
    expected = reference(path, x=x)[0]
    np.save(tmp_path / "x.npy", x)
    arguments = "m.onnx", "-d", "cpu"
    if form == "external data":
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.data")
    elif form == "ferry":
        ferry("compile", path, "--calibrate", "x.npy", "-o", "m.ferry")
        arguments = "m.ferry", "-d", "emu"
    elif form == "cached":
        arguments = "m.onnx", "-d", "emu", "--calibrate", "x.npy"
        ferry.infer(arguments[0], x, *arguments[1:])
    files = [*tmp_path.glob("m.*"), *ferry.cache.rglob("*.ferry")]

    with serving(ferry, *arguments) as server:
        for contents in (lambda file: b"A" * file.stat().st_size, lambda file: b""):
            for file in files:
                file.write_bytes(contents(file))
            got = server.client().infer("m", [tensor("x", x)]).as_numpy("y")
            assert relative_error(got, expected) < 0.05


@pytest.mark.parametrize("name", ["m.onnx", "m.ferry"])
def test_a_file_past_the_memory_limit_is_refused_unread(ferry, tmp_path, source, model, name):
    with open(tmp_path / name, "wb") as file:
        file.write((source if name == "m.onnx" else model).read_bytes())
        file.truncate(1 << 40)  # Sparse, and more than any machine could read.
    error = ferry.error("bench", name, "-d", "cpu", "--max-memory", "1G")
    assert f"{name}: needs" in error and "--max-memory" in error


def test_external_data_past_the_memory_limit_is_refused_unread(ferry, tmp_path):
    path = dense_network(tmp_path / "m.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.data")
    os.truncate(tmp_path / "m.data", 1 << 40)
    error = ferry.error("bench", path, "-d", "cpu", "--max-memory", "1G")
    assert '"m.data" needs' in error and "--max-memory" in error


def test_a_vast_file_is_known_by_its_first_bytes(ferry, tmp_path, model):
    (tmp_path / "a.jpg").write_bytes(b"no picture")
    os.truncate(tmp_path / "a.jpg", 1 << 40)
    result = ferry("classify", "-m", model, "-d", "emu", "a.jpg", status=1)
    assert "is not a" in result.stdout + result.stderr
    assert "is not a model" in ferry.error("inspect", "a.jpg")


def test_a_long_description_does_not_hide_an_onnx_model(ferry, tmp_path):
    path, x = dense_network(tmp_path / "m.onnx"), noise(0, 1, 768)
    described = onnx.load(path)
    described.doc_string = "a" * (2 << 20)
    onnx.save(described, path)
    assert relative_error(ferry.infer(path, x, "-d", "cpu"), reference(path, x=x)[0]) < 1e-5


def test_samples_calibrate_alike_however_their_array_is_stored(ferry, tmp_path, source):
    x = np.random.default_rng(0).integers(0, 256, (9, 3, 16, 16))
    compiled = set()
    for array in x.astype("<f4"), x.astype(">f8"), x.astype("u1"), np.asfortranarray(x):
        np.save(tmp_path / "x.npy", array)
        ferry("compile", source, "--calibrate", "x.npy", "--no-cache", "-o", "m.ferry")
        compiled.add((tmp_path / "m.ferry").read_bytes())
    assert len(compiled) == 1


def test_little_address_space_is_an_answer_or_an_error(ferry, tmp_path):
    def limit(mebibytes):
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    path, x = dense_network(tmp_path / "m.onnx", outputs=2000), noise(0, 8, 768)
    np.save(tmp_path / "x.npy", x)
    command = "run", path, "-d", "cpu", "--threads", 2, "--batch", 8, "-i", "x.npy", "-o", "y.npy"
    statuses = set()
    for mebibytes in (*range(120, 520, 40), 4000):
        with ferry.start(*command, preexec_fn=lambda it=mebibytes: limit(it)) as process:
            error = process.communicate()[1]
        statuses.add(process.returncode)
        assert process.returncode in (0, 1), error
        if process.returncode == 0:
            assert relative_error(np.load(tmp_path / "y.npy"), reference(path, x=x)[0]) < 1e-5
    assert statuses == {0, 1}
