"""Release 0.1's commands and flags are still accepted, and their JSON keeps its keys."""

import json
import re

import pytest
from released import RECORDED, Command, json_commands, key_types

# A flag, and each form of its value.
FORMAT = ["--format text|json|csv"]
DEVICE = [
    "--device auto|emu|rtl|xrt|xrt:1|opencl|opencl:1|cpu",
    "-d emu",
    "--overlay small|u50|u200|u250|u280",
    "--threads 1",
]
MODEL = [
    *DEVICE,
    "--batch 2",
    "--max-memory 2G|500M|1000000",
    "--timeout 1.5",
    "--labels labels.txt",
    "--offline",
    "--no-cache",
    "--input-shape 1x3x8x8|x=1x3x8x8",
    "--input-node x",
    "--output-node y",
    "--weights net.caffemodel",
    "--random-weights",
    "--calibrate photos|x=x.npy",
    "--holdout 0",
    "--precision auto|int8|int16",
    "--preprocess torchvision|caffe|tf|unit|none",
    "--scale 0.5",
    "--mean 1|1,2,3",
    "--std 2|1,2,3",
    "--bgr",
    "--rgb",
    "--crop 8|none",
    "--resize 8|8x9",
    "--interpolation nearest|bilinear|bicubic",
    "--antialias on|off",
]
TRUTH = ["--truth truth.txt", "--label-offset -1", "--ignore 255"]
TRACE = ["--trace trace.json"]

# With a missing model, a command line that is accepted exits with 1, and one that is not with 2.
ON_A_MODEL = {
    "classify --model ./no.onnx a.png": ["-m ./no.onnx", "--top 2", "-k 2", *TRACE],
    "run ./no.onnx -i x.npy -o y.npy": ["--input z=z.npy", "--output z=z.npy", *TRACE],
    "compile ./no.onnx -o m.ferry": ["--output m.ferry", "--save-calibration m.table", *TRUTH],
    "inspect ./no.onnx": ["--disassemble"],
    "eval --model ./no.onnx photos": ["-m ./no.onnx", "--masks masks", *TRUTH, *TRACE],
    "compare ./no.onnx x.npy": ["--against cpu|emu", "--samples 2"],
    "bench ./no.onnx photos": ["--seconds 0.5", *TRACE],
    "serve ./no.onnx b=./no.onnx": [
        "--port 0",
        "--host 127.0.0.1",
        "--queue 8",
        "--max-request 1M",
    ],
}
ON_THE_MACHINE = {
    "models": [],
    "cache": [],
    "cache list": [],
    "cache clear": [],
    "devices": [],
    "doctor --device cpu": ["-d cpu", "--overlay small", "--threads 1"],
}


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path)
    command.environment["PATH"] = str(tmp_path)  # Or --device rtl would build a simulator.
    return command


def forms_of(flags, every=True):
    for flag, _, values in (it.partition(" ") for it in flags):
        for value in values.split("|")[: None if every else 1]:
            yield [flag, value] if value else [flag]


@pytest.mark.parametrize("line", ON_A_MODEL)
def test_a_command_on_a_model_takes_its_flags(command, line):
    # All commands parse the common flags' values alike, so one of them tries every form.
    common = forms_of(MODEL, every=line.startswith("run"))
    for flag in *forms_of(FORMAT + ON_A_MODEL[line]), *common:
        command(
            *line.split(),
            *([] if flag[0] in ("-d", "--device") else ["-d", "emu"]),
            *flag,
            status=1,
        )
    command(*line.split(), "--no-such-flag", status=2)
    command(*line.split(), "--precision", "no-such-width", status=2)


@pytest.mark.parametrize("line", ON_THE_MACHINE)
def test_a_command_on_the_machine_takes_its_flags(command, line):
    for flag in forms_of(FORMAT + ON_THE_MACHINE[line]):
        command(*line.split(), *flag)
    command(*line.split(), "--no-such-flag", status=2)


def test_help_and_version(command):
    assert re.search(r"\d+\.\d+", command("--version"))
    for name in {line.split()[0] for line in ON_A_MODEL | ON_THE_MACHINE}:
        assert "--format" in command(name, "--help")
    assert "classify" in command("-h")


def test_the_named_models_keep_their_names(command):
    names = {it["name"] for it in command.json("models")["models"]}
    assert names >= {"resnet50", "resnet18", "microsoft/resnet-50"}


def test_json_keeps_its_keys_and_their_types(tmp_path):
    command, commands = Command(tmp_path), json_commands(tmp_path)
    lost = []
    for name, recorded in json.loads((RECORDED / "keys.json").read_text()).items():
        arguments, status = commands[name]
        types = key_types(command.json(*arguments, status=status))
        for key, kind in recorded.items():
            if key not in types or kind not in (types[key], "NoneType"):
                lost.append((name, key, kind))
    assert not lost
