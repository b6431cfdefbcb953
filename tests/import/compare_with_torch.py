"""Compares the importers with timm and Transformers. A long run, outside CI.

Needs torch, timm, transformers and onnxscript.
"""

import sys
import tempfile
from pathlib import Path

import timm
import torch
import transformers

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.command import BUILD, Ferry  # noqa: E402


def settled(model):
    """With random weights, and batch norms that fit them, so that every layer matters."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            module.weight.uniform_(0.2, 0.6)
            module.bias.uniform_(0, 0.3)
    model.train()(torch.randn(2, 3, 99, 99))
    return model.eval()


def logits(model, x):
    result = model(x)
    return getattr(result, "logits", result).numpy()


def compare(ferry, name, model, path, side=224):
    x = torch.randn(2, 3, side, side)
    expected = logits(model, x)
    got = ferry.infer(path, x.numpy(), "--device", "cpu", "--input-shape", f"1x3x{side}x{side}")
    error = abs(got - expected).max() / abs(expected).max()
    print(f"{name}: error {error:.1e} of the largest output", flush=True)
    assert error < 1e-4


def safetensors(ferry):
    folder = ferry.folder / "model"
    names = ("resnet18", "resnet10t", "resnet26d", "resnet50s", "resnext50_32x4d")
    for name in names:
        model = settled(timm.create_model(name))
        timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
        compare(ferry, name, model, folder, side=99)
    for settings, dtype in [
        ({"layer_type": "basic", "downsample_in_first_stage": True}, torch.float16),
        ({"downsample_in_bottleneck": True}, torch.bfloat16),
    ]:
        config = transformers.ResNetConfig(depths=[1, 2, 1], hidden_sizes=[32, 64, 128], **settings)
        model = settled(transformers.ResNetForImageClassification(config)).to(dtype)
        model.save_pretrained(folder)
        compare(ferry, settings, model.float(), folder, side=99)


def exports(ferry):
    """The older exporter has its run in tests/caffe/long/published_networks.py."""
    path = ferry.folder / "model.onnx"
    model = settled(timm.create_model("mobilenetv2_100"))
    example = (torch.randn(2, 3, 224, 224),)
    torch.onnx.export(model, example, path, dynamic_shapes=[{0: "N"}], dynamo=True, verbose=False)
    compare(ferry, "mobilenetv2_100 from the dynamo exporter", model, path)
    layers = ferry.json("inspect", path)["layers"]
    assert {layer["op"] for layer in layers if layer["placement"] == "host"} == {"Reshape", "Gemm"}


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        command = Ferry(BUILD, folder=Path(scratch), cache=Path(scratch) / "cache")
        safetensors(command)
        exports(command)
