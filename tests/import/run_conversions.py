"""Saves a model in each format that Ferry only recognises, runs the command that Ferry's message
gives, and compares the converted model with the framework. A long run, outside CI.

    python tests/import/run_conversions.py tensorflow  # pip install tensorflow tf2onnx
    python tests/import/run_conversions.py torch       # pip install torch onnxscript transformers
    python tests/import/run_conversions.py paddle      # pip install paddlepaddle paddle2onnx
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.command import BUILD, Ferry  # noqa: E402

NCHW = np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)


def convert(ferry, name, x, expected, result="model.onnx"):
    command = ferry.error("inspect", name).splitlines()[-1].strip()
    for earlier in ferry.folder.glob("model.*"):
        earlier.unlink()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})
    error = abs(ferry.infer(result, x, "--device", "cpu") - expected).max() / abs(expected).max()
    print(f"converted {name}: error {error:.1e} of the largest output, with {command}", flush=True)
    assert error < 1e-4


def from_tensorflow(ferry):
    import keras
    import tensorflow as tf

    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((224, 224, 3)),
            layers.Conv2D(4, 3, 2, "same"),
            layers.BatchNormalization(),
            layers.ReLU(6),
            layers.MaxPool2D(8),
            layers.Flatten(),
            layers.Dense(5, activation="softmax"),
        ]
    )
    x = NCHW.transpose(0, 2, 3, 1)
    expected = model(x).numpy()
    model.save("net.keras")
    model.save("net.h5")
    model.export("saved")
    Path("net.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("saved").convert())
    for name in ("saved", "saved/saved_model.pb", "net.tflite"):
        convert(ferry, name, x, expected)
    for name in ("net.keras", "net.h5"):
        convert(ferry, name, x, expected, result="model.pb")


def from_torch(ferry):
    import torch
    import transformers
    from torch import nn

    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, 2),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4, 5),
    ).eval()
    x = torch.from_numpy(NCHW)
    torch.save(model, "net.pt")
    torch.save(model, "legacy.pth", _use_new_zipfile_serialization=False)
    torch.jit._trace.trace(model, x).save("script.pt")
    torch.export.save(torch.export.export(model, (x,)), "net.pt2")
    for name in ("net.pt", "legacy.pth", "script.pt", "net.pt2"):
        convert(ferry, name, NCHW, model(x).detach().numpy())

    config = transformers.ResNetConfig(depths=[1], hidden_sizes=[32])
    resnet = transformers.ResNetForImageClassification(config).eval()
    config.save_pretrained("folder")
    torch.save(resnet.state_dict(), "folder/pytorch_model.bin")
    convert(ferry, "folder", NCHW, resnet(x).logits.detach().numpy(), result="folder")


def from_paddle(ferry):
    import paddle
    from paddle import nn

    model = nn.Sequential(
        nn.Conv2D(3, 4, 3, 2),
        nn.BatchNorm2D(4),
        nn.ReLU(),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(4, 5),
    )
    model.eval()
    expected = model(paddle.to_tensor(NCHW)).numpy()
    paddle.jit.save(model, "exported/net", [paddle.static.InputSpec([None, 3, 224, 224])])
    for name in ("exported", "exported/net.json", "exported/net.pdiparams"):
        convert(ferry, name, NCHW, expected)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        frameworks = {"tensorflow": from_tensorflow, "torch": from_torch, "paddle": from_paddle}
        frameworks[sys.argv[1]](Ferry(BUILD, folder=Path(scratch), cache=Path(scratch) / "cache"))
