"""Compares the importers with timm and Transformers. A long run, outside CI.

pip install torch timm transformers onnx onnxscript
python tests/import/compare_with_torch.py safetensors
python tests/import/compare_with_torch.py exports
python tests/import/compare_with_torch.py photos MODEL_FOLDER PHOTO_FOLDER...
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.command import SOURCE, Ferry  # noqa: E402


def settled(model):
    """With random weights, and batch norms that fit them, so that every layer matters."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            module.weight.uniform_(0.2, 0.6)
            module.bias.uniform_(0, 0.3)
    model.train()(torch.randn(2, 3, 224, 224))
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
    names = ("resnet18", "resnet10t", "resnet26d", "resnet50c", "resnet50s", "resnext50_32x4d")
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
    path = ferry.folder / "model.onnx"
    for name in ("resnext50_32x4d", "densenet121", "mobilenetv2_100", "vgg16", "efficientnet_b0"):
        model = settled(timm.create_model(name))
        for dynamo in (False, True):
            open_batch = {"dynamic_shapes": [{0: "N"}]} if dynamo else {"dynamic_axes": {"x": [0]}}
            example = (torch.randn(2, 3, 224, 224),)
            options = {"input_names": ["x"], "dynamo": dynamo, "verbose": False} | open_batch
            torch.onnx.export(model, example, path, **options)
            compare(ferry, f"{name}, dynamo={dynamo}", model, path)
            layers = ferry.json("inspect", path)["layers"]
            on_host = {layer["op"] for layer in layers if layer["placement"] == "host"}
            print(f"  on the host: {sorted(on_host)}", flush=True)
            assert "Conv" not in on_host
        x = torch.randn(2, 3, 224, 224).numpy()
        np.save(ferry.folder / "samples.npy", x)
        got = ferry.infer(
            path, x, "--device", "emu", "--calibrate", "samples.npy", "--precision", "int8"
        )
        expected = logits(model, torch.from_numpy(x))
        print(
            f"  emu: relative error {np.linalg.norm(got - expected) / np.linalg.norm(expected):.3f}"
        )


def photos(ferry, folder, *photo_folders):
    folder = Path(folder).resolve()
    if (folder / "preprocessor_config.json").exists():
        model = transformers.ResNetForImageClassification.from_pretrained(folder).eval()
        processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")

        def transform(image):
            return processor(image, return_tensors="pt").pixel_values[0]
    else:
        model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    for photo_folder in photo_folders:
        answers = ferry.lines(
            "classify", "--model", folder, "--device", "cpu", Path(photo_folder).resolve()
        )
        same = 0
        for answer in answers:
            x = transform(Image.open(answer["file"]).convert("RGB"))[None]
            same += answer["top"][0]["index"] == logits(model, x).argmax()
        print(f"{photo_folder}: the same top-1 on {same} of {len(answers)}", flush=True)
        assert same >= 0.99 * len(answers)


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        build = Path(os.environ.get("FERRY_BUILD", SOURCE / "build")).resolve()
        command = Ferry(build, folder=Path(scratch), cache=Path(scratch) / "cache")
        parts = {"safetensors": safetensors, "exports": exports, "photos": photos}
        parts[sys.argv[1]](command, *sys.argv[2:])
