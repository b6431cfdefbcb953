"""Version 1 files and tables give what they gave in release 0.1."""

import json

import numpy as np
import pytest
from released import LABELS, PICTURE, RECORDED, Command, assert_close, softmax, write_photos

# By "network/width", which also starts the names of the files.
CASES = json.loads((RECORDED / "models.json").read_text())


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


def cases_with(key):
    return [name for name, case in CASES.items() if key in case]


def source_and_table(name):
    folder, case = (RECORDED / name).parent, CASES[name]
    options = [it if it.startswith("-") else folder / it for it in case["options"]]
    return folder / case["source"], *options, "--calibrate", RECORDED / f"{name}.table"


def check_outputs(command, name, model, *options, recording="", given=None):
    case = CASES[name]
    inputs = {it: given or (RECORDED / name).with_name(f"{it}.npy") for it in case["inputs"]}
    with np.load(RECORDED / f"{name}{recording}.npz") as recorded:
        for output, got in command.run(model, inputs, recorded.files, *options).items():
            expected = recorded[output]
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape), output
            if output in case["floating"]:
                assert_close(got, expected, output)
            else:
                np.testing.assert_array_equal(got, expected, output)


@pytest.mark.parametrize("name", CASES)
def test_a_file_gives_its_outputs_at_any_batch_on_any_overlay(command, name):
    file = RECORDED / f"{name}.ferry"
    for overlay, batch in ("small", 1), ("u50", 2), ("u250", 4):
        check_outputs(command, name, file, "--overlay", overlay, "--batch", batch)
    assert command.layers(file) == CASES[name]["layers"]


@pytest.mark.parametrize("name", CASES)
def test_a_table_gives_the_model_that_it_gave(command, name):
    command("compile", *source_and_table(name), "-o", "new.ferry")
    assert command.layers("new.ferry") == CASES[name]["layers"]
    check_outputs(command, name, "new.ferry")


@pytest.mark.parametrize("name", cases_with("other_width"))
def test_a_table_changes_width_as_it_did(command, name):
    width = CASES[name]["other_width"]
    for _ in ("quantised", "from the cache"):
        options = *source_and_table(name), "--precision", width
        check_outputs(command, name, *options, recording=f"-as-{width}")


@pytest.mark.parametrize("name", cases_with("picture"))
def test_a_file_keeps_its_preprocessing_even_if_saved_again(command, name):
    command("compile", RECORDED / f"{name}.ferry", "-o", "new.ferry")
    for file in RECORDED / f"{name}.ferry", "new.ferry":
        check_outputs(command, name, file, recording="-picture", given=PICTURE)


@pytest.mark.parametrize("name", ["gates/auto", "host/auto", "host_only/auto", "pools/mixed"])
def test_a_file_that_is_saved_again_is_the_same_model(command, name):
    command("compile", RECORDED / f"{name}.ferry", "-o", "new.ferry")
    assert command.layers("new.ferry") == CASES[name]["layers"]
    check_outputs(command, name, "new.ferry")


@pytest.mark.parametrize(
    ("name", "labels"),
    [("classifier/auto", LABELS), ("transformers/auto", ["north", "east", "south", "west"])],
)
def test_a_classifier_keeps_its_labels_even_if_saved_again(command, name, labels):
    scores = softmax(np.load(RECORDED / f"{name}-picture.npz")["logits"][0])
    order = np.argsort(-scores)
    command("compile", RECORDED / f"{name}.ferry", "-o", "new.ferry")
    for file in RECORDED / f"{name}.ferry", "new.ferry":
        top = command.json("classify", "--device", "emu", "--model", file, PICTURE)["top"]
        assert [(it["index"], it["label"]) for it in top] == [(i, labels[i]) for i in order]
        assert_close([it["score"] for it in top], scores[order])


def test_a_segmenter_keeps_its_labels(command, tmp_path):
    model = "--device", "emu", "--model", RECORDED / "segmenter/int8.ferry"
    report = command.json("eval", *model, "--masks", "masks", write_photos(tmp_path / "photos"))
    assert [it["label"] for it in report["classes"]] == LABELS[:3]
