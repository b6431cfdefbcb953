import shutil

import numpy as np
import pytest
from support.networks import COLOURS, Network, colour_classifier, noise, paint


def test_it_reports_on_images_that_it_did_not_fit_to(ferry, source, photos):
    options = ("--calibrate", photos, "--preprocess", "unit", "-o", "m.ferry")
    report = ferry.json("compile", source, *options)
    assert (report["fitted"], report["held_out"]) == (24, 6)
    assert (report["agreement"], report["top1"], report["float_top1"]) == (1, 1, 1)
    assert 0 < report["output_error"] < 0.02
    assert "warning" not in ferry("compile", source, *options).stderr


def test_accuracy_follows_the_truth_file(ferry, source, photos, tmp_path):
    wrong = [
        f"{p.relative_to(photos)},{(int(p.stem) // 10 + 1) % 3}" for p in photos.rglob("*.png")
    ]
    (tmp_path / "truth.csv").write_text("\n".join(wrong))
    options = ("--calibrate", photos, "--preprocess", "unit", "--truth", "truth.csv")
    report = ferry.json("compile", source, "-o", "m.ferry", *options)
    assert (report["agreement"], report["top1"]) == (1, 0)


def test_a_small_class_is_sampled_beside_a_large_one(ferry, source, tmp_path):
    """Only the last class is blue, so a model that never saw it would clip its score."""
    red = paint(tmp_path / "set" / "a" / "0.png", 0)
    for index in range(1, 2000):
        (red.parent / f"{index}.png").hardlink_to(red)
    blue = paint(tmp_path / "set" / "z" / "0.png", 2)
    options = ("--calibrate", "set", "--holdout", 0, "--preprocess", "unit")
    assert ferry.json("compile", source, "-o", "m.ferry", *options)["fitted"] == 256
    ferry("run", "m.ferry", "-i", blue, "-o", "y.npy")
    assert np.load(tmp_path / "y.npy")[0, 2] > 6


def test_an_unreadable_image_is_named_and_left_out(ferry, source, photos, tmp_path):
    shutil.copytree(photos, tmp_path / "set")
    (tmp_path / "set" / COLOURS[0] / "broken.png").write_bytes(b"\x89PNG")
    result = ferry("compile", source, "-o", "m.ferry", "--calibrate", "set", "--preprocess", "unit")
    assert result.stderr.count("broken.png") == 1


def test_it_warns_when_agreement_is_poor(ferry, tmp_path):
    network = Network()
    same = network.constant(np.eye(2)[..., None, None])
    scores = network.op("Flatten", network.op("Conv", network.input(2, 1, 1), same))
    model = network.save(tmp_path / "m.onnx", scores)
    np.save(tmp_path / "ties.npy", noise(0, 300, 1, 1, 1) + 1e-3 * noise(1, 300, 2, 1, 1))
    result = ferry(
        "compile", model, "-o", "m.ferry", "--calibrate", "ties.npy", "--precision", "int8"
    )
    assert "warning" in result.stderr
    assert "--precision int16" in result.stderr


def test_a_saved_table_gives_the_same_file_for_its_own_weights_only(
    ferry, source, photos, tmp_path
):
    unit = ("--preprocess", "unit")
    ferry(
        "compile", source, "--calibrate", photos, *unit, "-o", "a.ferry", "--save-calibration", "t"
    )
    ferry("compile", source, "--calibrate", "t", *unit, "-o", "b.ferry")
    assert (tmp_path / "a.ferry").read_bytes() == (tmp_path / "b.ferry").read_bytes()

    layers = ferry.json("inspect", source, "--calibrate", "t", "--precision", "int16")["layers"]
    assert {layer["bits"] for layer in layers if "bits" in layer} == {16}

    network = Network()
    other = network.save(tmp_path / "other.onnx", network.conv(network.input(3, 16, 16), 3, 3))
    assert "SHA-256" in ferry.error("compile", other, "--calibrate", "t", "-o", "c.ferry")


def test_nothing_is_guessed_and_nothing_is_lost(ferry, photos, tmp_path):
    source = colour_classifier(tmp_path / "m.onnx")
    before = source.read_bytes()
    assert "ferry compile m.onnx --calibrate" in ferry.error("classify", "-m", "m.onnx", photos)
    assert "--preprocess" in ferry.error("compile", source, "--calibrate", photos, "-o", "m.ferry")
    options = ("--calibrate", photos, "--preprocess", "unit")
    assert "model itself" in ferry.error("compile", source, *options, "-o", "m.onnx")
    assert "nowhere" in ferry.error("compile", source, *options, "-o", "nowhere/m.ferry")
    assert source.read_bytes() == before
    assert not (tmp_path / "m.ferry").exists()


def test_a_caffe_models_weights_are_not_written_over(ferry, tmp_path):
    weights = tmp_path / "net.caffemodel"
    weights.write_bytes(b"weeks of training")
    (tmp_path / "net.prototxt").write_text("")
    assert "model itself" in ferry.error(
        "compile", "net.prototxt", "--weights", weights, "-o", weights
    )
    assert weights.read_bytes() == b"weeks of training"


class TestCache:
    @pytest.fixture
    def classify(self, ferry, source, photos):
        options = ("-m", source, "-d", "emu", "--calibrate", photos, "--preprocess", "unit")
        return lambda *more: ferry("classify", *options, *more, "--format", "json", photos)

    def test_an_entry_is_reused_until_something_changes(self, ferry, classify):
        first = classify().stdout
        (entry,) = ferry.cache.rglob("*.ferry")
        inode = entry.stat().st_ino
        assert classify().stdout == first
        assert entry.stat().st_ino == inode
        classify("--precision", "int16")
        classify("--mean", 0.5)
        assert len(list(ferry.cache.rglob("*.ferry"))) == 3

    def test_a_damaged_entry_is_rebuilt(self, ferry, classify):
        first = classify().stdout
        (entry,) = ferry.cache.rglob("*.ferry")
        whole = entry.read_bytes()
        for damaged in (b"", whole[:-9], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
            entry.write_bytes(damaged)
            assert classify().stdout == first
            assert entry.read_bytes() == whole

    def test_it_can_be_refused_or_unwritable(self, ferry, classify):
        first = classify("--no-cache").stdout
        assert not ferry.cache.exists()
        ferry.cache.write_text("a file in the folder's way, even for root")
        assert classify().stdout == first

    def test_it_is_listed_and_cleared(self, ferry, classify):
        classify()
        listing = ferry.json("cache")
        assert "models" in {entry["kind"] for entry in listing["entries"]}
        assert ferry.json("cache", "clear")["freed_bytes"] == listing["bytes"] > 0
        assert ferry.json("cache")["entries"] == []
