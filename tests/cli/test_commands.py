"""Usage, run, inspect, compare, bench, and the commands that describe the machine."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from support.networks import Network, noise, paint, reference, relative_error


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("", "--help"),
        ("clasify a.jpg", "clasify"),
        ("classify", "PATH"),
        ("classify --top 0 a.jpg", "--top"),
        ("classify --threads two a.jpg", "two"),
        ("classify --batch 100000 a.jpg", "batch"),
        ("classify --device gpu a.jpg", "gpu"),
        ("classify --format xml a.jpg", "text, json, csv"),
        ("classify --max-memory lots a.jpg", "2G"),
        ("classify --timeout nan a.jpg", "--timeout"),
        ("classify --mean 0,5 a.jpg", "--mean"),
        ("classify --std 0 a.jpg", "--std"),
        ("classify --preprocess keras a.jpg", "torchvision"),
        ("classify --input-shape 1x3x-1x8 a.jpg", "--input-shape"),
        ("run m.onnx --input x.npy", "--output"),
        ("compile m.onnx", "-o FILE"),
        ("eval --truth a --masks b c", "--masks"),
        ("cache empty", "clear"),
    ],
)
def test_wrong_usage_exits_2(ferry, arguments, word):
    result = ferry(*arguments.split(), status=2)
    assert word in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("clasify a.jpg", "classify"),
        ("Detect a.jpg", "detect"),
        ("rnu m.onnx", "run"),
        ("evaluate photos", "eval"),
        ("help", "--help"),
        ("detect a.jpg --treshold 0.5", "--threshold"),
        ("run m.onnx --inptu=x.npy", "--input"),
        ("compile m.onnx --calib photos", "--calibrate"),
        ("train photos", None),
        ("a.jpg", None),
        ("classify --colour a.jpg", None),
        ("inspect m.onnx batch", None),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(ferry, arguments, meant):
    suggested = re.findall("did you mean `(.*)`", ferry.error(*arguments.split(), status=2))
    assert suggested == ([meant] if meant else [])


def test_each_command_has_examples_that_it_accepts(ferry):
    listed = ferry("--help").stdout.split("Subcommands:")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
    assert "classify" in names and "doctor" in names
    for name in names:
        text = ferry(name, "--help").stdout
        examples = re.findall(rf"^  ferry ({name}\b.*)", text, re.MULTILINE)
        assert examples, name
        for example in examples:
            # Unknown words are all named in one error, which comes before anything is opened.
            error = ferry.error(*example.split(), "--last", status=2)
            assert error.splitlines()[0].endswith("argument was not expected: --last"), example


def test_help_and_version(ferry):
    assert "classify" in ferry("--help").stdout
    assert "--top" in ferry("classify", "--help").stdout
    assert ferry("--version").stdout.startswith("ferry ")


def test_a_missing_or_wrong_model_is_named(ferry, model, tmp_path):
    (tmp_path / "cut.ferry").write_bytes(model.read_bytes()[:-1])
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    for name in ("missing.onnx", "cut.ferry", "page.onnx"):
        assert ferry.error("inspect", name).startswith(f"ferry: {name}")


class TestRun:
    def test_several_inputs_and_outputs(self, ferry, tmp_path):
        network = Network()
        left = network.conv(network.input(3, 8, 8, name="a"), 3, 5)
        right = network.conv(network.input(2, 6, 6, name="b"), 2, 5, kernel=(1, 1))
        total = network.op("Add", left, right, name="sum")
        model = network.save(
            tmp_path / "m.onnx", total, network.op("ArgMax", total, name="at", axis=1)
        )
        inputs = {"a": noise(0, 9, 3, 8, 8), "b": noise(1, 9, 2, 6, 6)}
        for name, tensor in inputs.items():
            np.save(tmp_path / f"{name}.npy", tensor)
        expected_sum, expected_at = reference(model, **inputs)

        ferry("compile", model, "--calibrate", "b=b.npy", "--calibrate", "a=a.npy", "-o", "m.ferry")
        files = ("-i", "b=b.npy", "-i", "a=a.npy", "-o", "at=at.npy", "-o", "sum=sum.npy")
        ferry("run", "m.ferry", *files)
        assert relative_error(np.load(tmp_path / "sum.npy"), expected_sum) < 0.04
        ferry("run", model, *files, "--device", "cpu")
        at = np.load(tmp_path / "at.npy")
        assert at.dtype == expected_at.dtype
        assert np.array_equal(at, expected_at)

        assert '"a" (1x3x8x8)' in ferry.error("run", "m.ferry", "-i", "a.npy", "-o", "sum=y.npy")
        assert '"b"' in ferry.error("run", "m.ferry", "-i", "a=a.npy", "-o", "sum=y.npy")
        np.save(tmp_path / "b.npy", inputs["b"][:4])
        assert "batch of 9" in ferry.error("run", "m.ferry", *files)

    def test_a_wrong_shape_is_an_error_with_both(self, ferry, model, tmp_path):
        np.save(tmp_path / "x.npy", noise(0, 2, 16, 16, 3))
        message = ferry.error("run", model, "-i", "x.npy", "-o", "y.npy")
        assert all(word in message for word in ("x.npy", "1x3x16x16", "2x16x16x3"))
        assert not (tmp_path / "y.npy").exists()

    def test_shape_and_nodes_can_be_chosen(self, ferry, tmp_path):
        network = Network()
        first = network.op("Neg", network.input(2, "H", "W"), name="first")
        last = network.op("Exp", network.op("Relu", first, name="middle"))
        model = network.save(tmp_path / "m.onnx", last)
        x = noise(0, 3, 2, 4, 5)
        assert "--input-shape" in ferry.error("inspect", model)
        shape = ("--input-shape", "1x2x4x5")
        got = ferry.infer(model, x, *shape, "--output-node", "middle")
        assert np.array_equal(got, np.maximum(-x, 0))
        got = ferry.infer(model, x, *shape, "--input-node", "first", "--output-node", "middle")
        assert np.array_equal(got, np.maximum(x, 0))

    @pytest.mark.parametrize("channels_last", [False, True])
    def test_preprocessing_options_follow_their_formula(self, ferry, tmp_path, channels_last):
        network = Network()
        x = network.input(8, 8, 3) if channels_last else network.input(3, 8, 8)
        model = network.save(tmp_path / "m.onnx", network.op("Neg", x))
        photo = paint(tmp_path / "a.png", 0)
        values = ("--scale", "1/255", "--mean", "(0.1, 0.2, 0.3)", "--std", 0.5, "--bgr")
        ferry("run", model, "-i", photo, "-o", "y.npy", *values, "--resize", 16, "--crop", 8)
        expected = -(np.asarray(Image.open(photo))[4:12, 4:12, ::-1] / 255 - [0.1, 0.2, 0.3]) / 0.5
        got = np.load(tmp_path / "y.npy")[0]
        assert np.allclose(got if channels_last else got.transpose(1, 2, 0), expected, atol=1e-5)


class TestInspect:
    def test_a_float_model_needs_no_calibration(self, ferry, tmp_path):
        network = Network()
        bent = network.op("Sin", network.conv(network.input(8, 8, 8), 8, 40))
        model = network.save(tmp_path / "m.onnx", network.dense(network.conv(bent, 40, 50), 800, 2))
        report = ferry.json("inspect", model)
        placed = [(layer["op"], layer["placement"]) for layer in report["layers"]]
        assert placed[:3] == [("Conv", "device"), ("Sin", "host"), ("Conv", "device")]
        assert all(
            ("reason" in layer) == (layer["placement"] == "host") for layer in report["layers"]
        )
        assert report["layers"][0]["macs"] == 6 * 6 * 40 * 72
        cycles = [layer.get("cycles", 0) for layer in report["layers"]]
        assert sum(cycles) == report["estimated_cycles"] > cycles[0] > 0
        assert report["transfers"] == {"to_device": 2, "to_host": 2}
        assert ferry("inspect", model, "--disassemble").stdout.count("convolve") == 2

    def test_memory_is_refused_by_layer(self, ferry, tmp_path):
        network = Network()
        wide = network.conv(network.input(1, 34, 34), 1, 8)
        model = network.save(tmp_path / "m.onnx", network.dense(wide, 8192, 100, name="fc6"))
        message = ferry.error("bench", model, "--max-memory", "3.2M")
        assert all(word in message for word in ("m.onnx", '"fc6"', "3.1 MiB", "--max-memory"))
        ferry("bench", model, "--max-memory", "4MiB", "--seconds", 0.01)

    def test_an_xclbin(self, ferry, build):
        overlay = build / "share" / "ferry" / "overlays" / "u250.xclbin"
        for form in ("text", "json", "csv"):
            assert "ferry_engine" in ferry("inspect", overlay, "--format", form).stdout


class TestCompare:
    @pytest.mark.parametrize("cause", ["weights", "activations"])
    def test_it_names_the_layer_and_the_cause(self, ferry, tmp_path, cause):
        """The culprit subtracts two nearly equal channels, which leaves 8 bits little to keep."""
        network = Network()
        gap = 0.003 if cause == "activations" else 0
        twins = network.constant(np.reshape([[1, 0], [1, gap], [0, 1]], (3, 2, 1, 1)))
        x = network.op("Conv", network.input(2, 8, 8), twins, name="innocent")
        culprit = network.constant(np.reshape([1, -1, 0.003 - gap], (1, 3, 1, 1)))
        x = network.op("Conv", x, culprit, name="culprit")
        model = network.save(tmp_path / "m.onnx", network.conv(x, 1, 4))
        np.save(tmp_path / "x.npy", noise(0, 8, 2, 8, 8))
        report = ferry.json(
            "compare", model, "x.npy", "--calibrate", "x.npy", "--precision", "int8"
        )
        assert (report["layer"], report["cause"]) == ("culprit", cause)
        assert report["layers"][0]["error"] < 0.03 < report["layers"][1]["error"]

    def test_two_engines_agree_to_the_bit(self, ferry, model, photos):
        report = ferry.json("compare", model, photos, "--device", "emu", "--against", "emu")
        assert report["identical"]
        assert len(report["layers"]) >= 3


def test_bench_reports_rate_latency_and_stages(ferry, source, model, photos):
    report = ferry.json("bench", source, "--device", "emu", "--batch", 2, "--seconds", 0.1)
    assert report["images_per_second"] > 0
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p99"]
    assert report["stage_ms"]["decode"] == 0 < report["stage_ms"][report["bottleneck"]]
    assert sum(report["jobs_by_unit"].values()) == report["images"] / 2
    assert "cycles_per_image" not in report
    assert ferry.json("bench", model, photos, "--seconds", 0.1)["stage_ms"]["decode"] > 0


def test_models_devices_and_doctor(ferry):
    assert "resnet50" in [model["name"] for model in ferry.json("models")["models"]]
    usable = {device["device"] for device in ferry.json("devices")["devices"] if device["usable"]}
    assert {"emu", "cpu"} <= usable
    report = ferry.json("doctor", "--device", "emu")
    assert report["healthy"]
    assert {"OpenBLAS", "self-test"} <= {finding["subject"] for finding in report["findings"]}


def test_the_cpp_example(build, model, tmp_path):
    command = [build / "examples" / "classify_example", paint(tmp_path / "a.png", 1), model]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0].endswith("1 green")


def test_the_library_exports_only_the_public_api(build):
    command = ["nm", "--dynamic", "--defined-only", "--demangle", build / "lib" / "libferry.so"]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    classes = {
        line.split("ferry::")[1].removeprefix("detail::").split("::")[0]
        for line in symbols.splitlines()
    }
    assert classes == {"Classifier", "Detector", "Embedder", "Error", "Image", "Model", "Pending"}
