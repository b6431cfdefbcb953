"""What the first release stored must give the same results in every later one.

Never write the files in version1/ again: they stand for those that users already have.
"""

from pathlib import Path

import numpy as np
import pytest
from support.networks import reference, relative_error

STORED = Path(__file__).with_name("version1")
FORMS = {
    "model": (STORED / "model.ferry",),
    "table": (STORED / "model.onnx", "--calibrate", STORED / "model.table"),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_the_recorded_output(ferry, form):
    model, *options = FORMS[form]
    x = np.load(STORED / "input.npy")
    y = ferry.infer(model, x, "--device", "emu", *options)
    np.testing.assert_allclose(y, np.load(STORED / "output.npy"), rtol=0, atol=1e-5)
    assert relative_error(y, reference(STORED / "model.onnx", x=x)[0]) < 0.03


def test_the_model_keeps_its_labels_and_preprocessing(ferry):
    pixels = np.load(STORED / "input.npy")[0].transpose(1, 2, 0) * 255
    picture = ferry.folder / "picture.ppm"
    picture.write_bytes(b"P6 10 10 255\n" + pixels.round().astype(np.uint8).tobytes())
    top = ferry.json("classify", "--model", STORED / "model.ferry", picture)["top"]

    logits = np.load(STORED / "output.npy")[0]
    scores = np.exp(logits) / np.exp(logits).sum()
    expected = dict(zip(["ferry", "färja", "フェリー"], scores, strict=True))
    assert {it["label"]: it["score"] for it in top} == pytest.approx(expected, abs=1e-4)
