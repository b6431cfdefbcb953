"""A network that ONNX Runtime's tools quantised runs with its own scales."""

import numpy as np
from PIL import Image, ImageOps
from support.networks import reference_session


def prepared(path):
    picture = ImageOps.fit(Image.open(path).convert("RGB"), (256, 256), Image.Resampling.BILINEAR)
    pixels = np.asarray(picture)[16:240, 16:240] / 255
    return np.float32((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)


def test_it_agrees_with_onnx_runtime(ferry, data):
    model = data / "models/onnx-shufflenet-int8/shufflenet-v2-12-int8.onnx"
    layers = ferry.json("inspect", model, "--device", "emu")["layers"]
    assert {row["placement"] for row in layers if row["op"] == "Conv"} == {"device"}

    session = reference_session(model)
    photos = sorted(path for path in (data / "photos/validation").rglob("*") if path.is_file())
    x = np.stack([prepared(path) for path in photos])
    name = session.get_inputs()[0].name
    expected = [session.run(None, {name: one[None]})[0].argmax() for one in x]

    agreement = np.mean(ferry.infer(model, x, "--device", "emu").argmax(1) == expected)
    (ferry.folder / "x.npy").unlink()
    print(f"ShuffleNet agrees with ONNX Runtime on {agreement:.1%} of {len(photos)} photos")
    assert agreement >= 0.92
