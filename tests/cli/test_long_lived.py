"""A process outlives its files, and keeps to the limits that it is given."""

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


@pytest.mark.parametrize("name", ["m.ferry"])
def test_a_file_past_the_memory_limit_is_refused_unread(ferry, tmp_path, source, model, name):
    with open(tmp_path / name, "wb") as file:
        file.write((source if name == "m.onnx" else model).read_bytes())
        file.truncate(1 << 40)  # Sparse, and more than any machine could read.
    error = ferry.error("bench", name, "-d", "cpu", "--max-memory", "1G")
    assert f"{name}: needs" in error and "--max-memory" in error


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
