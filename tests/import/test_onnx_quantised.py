"""Models from ONNX Runtime's own quantiser keep their scales, and need no calibration."""

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from PIL import Image
from support.networks import Network, noise, reference, relative_error


class Samples(CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": noise(2, 64, 3, 12, 12)}])

    def get_next(self):
        return next(self.batches, None)


def quantise(path, body, **options):
    n = Network()
    model = onnx.load(n.save(path, body(n, n.input(3, 12, 12))))
    result = model.graph.output[0]
    result.CopyFrom(
        onnx.helper.make_tensor_value_info(result.name, onnx.TensorProto.FLOAT, ["N", "C"])
    )
    quantize_static(model, path, Samples(), **options)
    return path


def classifier(n, x):
    x = n.op("MaxPool", n.op("Relu", n.conv(x, 3, 8)), kernel_shape=[2, 2])
    wide = n.op("Clip", n.conv(x, 8, 8, group=8, pads=[1] * 4), n.constant(0), n.constant(1.5))
    x = n.op("Relu", n.op("Add", x, n.conv(wide, 8, 8, (1, 1))))
    x = n.op("Concat", x, n.op("LeakyRelu", n.conv(x, 8, 5, (1, 1)), alpha=0.1), axis=1)
    x = n.conv(n.op("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), 13, 6)
    return n.dense(x, 24, 10)


def gated(n, x):
    x = n.conv(x, 3, 8)
    x = n.op("GlobalAveragePool", n.op("Mul", x, n.op("Sigmoid", x)))
    return n.op("Softmax", n.op("MatMul", n.op("Flatten", x), n.weights(8, 4)[0]))


U8, I8 = QuantType.QUInt8, QuantType.QInt8


@pytest.mark.parametrize("body", [classifier, gated])
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        (QuantFormat.QDQ, I8, I8, True),
        (QuantFormat.QDQ, U8, U8, False),
        (QuantFormat.QDQ, QuantType.QUInt16, I8, True),
        (QuantFormat.QOperator, U8, I8, True),
        (QuantFormat.QOperator, U8, U8, False),
    ],
)
def test_it_matches_onnx_runtime(ferry, tmp_path, body, form, activations, weights, per_channel):
    model = quantise(
        tmp_path / "m.onnx",
        body,
        quant_format=form,
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
    )
    x = noise(1, 8, 3, 12, 12)
    (expected,) = reference(model, x=x)
    for device in ("cpu", "emu"):
        assert relative_error(ferry.infer(model, x, "--device", device), expected) < 0.03
    layers = ferry.json("inspect", model)["layers"]
    assert {row["placement"] for row in layers if row["op"] == "Conv"} == {"device"}


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_the_device_gives_the_models_own_codes(ferry, tmp_path, form):
    def body(n, x):
        return n.op("Flatten", n.op("Relu", n.conv(x, 3, 8)))

    model = quantise(
        tmp_path / "m.onnx",
        body,
        quant_format=form,
        activation_type=U8,
        per_channel=True,
    )
    x = noise(1, 8, 3, 12, 12)
    (expected,) = reference(model, x=x)
    step = np.diff(np.unique(expected)).min()
    steps_off = abs(ferry.infer(model, x, "--device", "emu") - expected) / step
    assert steps_off.max() < 1.01 and (steps_off > 0.01).mean() < 0.01


def test_the_model_zoos_shufflenet(ferry, data):
    model = data / "models" / "onnx-shufflenet-int8" / "shufflenet-v2-12-int8.onnx"
    photos = sorted((data / "photos" / "validation").rglob("*.[jJ][pP]*[gG]"))[::13]
    pixels = np.stack([np.array(Image.open(p).convert("RGB").resize((224, 224))) for p in photos])
    x = ((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
    x = x.transpose(0, 3, 1, 2)
    expected = np.concatenate([reference(model, input=one[None])[0] for one in x])
    assert relative_error(ferry.infer(model, x, "--device", "emu"), expected) < 0.1
    layers = ferry.json("inspect", model)["layers"]
    assert [row["placement"] for row in layers if row["op"] == "Conv"] == ["device"] * 56
