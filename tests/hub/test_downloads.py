"""Finding and downloading models, from a hub of the tests' own."""

import json
import os
import random
import time
from pathlib import Path

import pytest
from mock_hub import COMMIT, MockHub, sha256
from support.probes import Refused, finish, start

WEIGHTS = random.Random(0).randbytes(600_000)
TIMM = b'{"architecture": "resnet18", "num_classes": 1000}'
NAMES = b'{"id2label": {"0": "cat"}}'
HALF = len(WEIGHTS) // 2


class Machine:
    """A user's caches and variables, with one named model: "tiny"."""

    def __init__(self, folder, hub):
        self.folder, self.hub, self.storage = folder, hub, hub.storage
        self.repository = folder / "hf/hub/models--timm--tiny"
        self.partial = self.repository / f"blobs/{sha256(WEIGHTS)}.incomplete"
        self.table = folder / "models/tiny.table"
        self.env = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        self.env |= {
            "HOME": folder,
            "HF_HOME": folder / "hf",
            "HF_ENDPOINT": hub.url + "/",
            "FERRY_MODELS": folder / "models",
        }
        names = {"file": "config.json", "sha256": sha256(NAMES)}
        recipe = {
            "version": 1,
            "name": "tiny",
            "description": "",
            "licence": "",
            "repository": "timm/tiny",
            "revision": COMMIT,
            "weights": {"file": "model.safetensors", "sha256": sha256(WEIGHTS)},
            "configuration": [{"file": "config.json", "sha256": sha256(TIMM)}],
            "labels": {"repository": "acme/named", "revision": COMMIT, **names},
            "calibration": "tiny.table",
        }
        self.table.parent.mkdir()
        self.table.touch()
        self.table.with_suffix(".json").write_text(json.dumps(recipe))

    def start(self, *arguments, **env):
        return start("hub", *arguments, env=self.env | env)

    def finish(self, process):
        found = dict(line.split("=", 1) for line in finish(process).decode().splitlines())
        weights = (Path(found["path"]) / "model.safetensors").read_bytes()
        assert found["sha256"] == sha256(weights)
        return found | {"weights": weights}

    def locate(self, *arguments, **env):
        return self.finish(self.start(*arguments, **env))

    def ranges(self):
        return [request.headers["Range"] for request in self.storage.requests]


@pytest.fixture
def machine(tmp_path):
    files = {
        "timm/tiny/config.json": TIMM,
        "timm/tiny/model.safetensors": WEIGHTS,
        "acme/named/config.json": NAMES,
        "acme/named/preprocessor_config.json": b"{}",
        "acme/named/model.safetensors": WEIGHTS[1:],
        "acme/copy/config.json": TIMM,
        "acme/copy/model.safetensors": WEIGHTS,
        "acme/pickled/config.json": NAMES,
    }
    with MockHub(files) as storage, MockHub(files, storage) as hub:
        yield Machine(tmp_path, hub)


@pytest.mark.parametrize("name", ["tiny", "timm/tiny", "acme/copy", f"acme/copy@{COMMIT}"])
def test_known_weights_get_their_table_and_labels_and_then_need_no_request(machine, name):
    found = machine.locate(name)
    assert (found["weights"], found["table"]) == (WEIGHTS, str(machine.table))
    assert Path(found["labels"]).read_bytes() == NAMES
    assert found["progress"] == "600000/600000"
    machine.hub.requests.clear()
    assert machine.locate(name) == machine.locate(name, "offline") == found | {"progress": ""}
    assert machine.hub.requests == []


def test_the_cache_has_the_hubs_layout(machine):
    found = machine.locate("acme/named", HF_HUB_CACHE="~/elsewhere")
    repository = machine.folder / "elsewhere/models--acme--named"
    snapshot = repository / "snapshots" / COMMIT
    assert (found["path"], found["table"], found["labels"]) == (str(snapshot), "", "")
    assert (repository / "refs/main").read_text() == COMMIT
    assert os.readlink(snapshot / "model.safetensors") == f"../../blobs/{sha256(WEIGHTS[1:])}"
    # What `git hash-object` prints for "{}".
    blob = "../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b"
    assert os.readlink(snapshot / "preprocessor_config.json") == blob


@pytest.mark.parametrize(
    "faults, ranges",
    [
        (["cut", "cut"], [None, f"bytes={HALF}-", f"bytes={HALF * 3 // 2}-"]),
        (["cut", "no ranges"], [None, f"bytes={HALF}-"]),
        (["busy"], [None, None]),
        (["stall"], [None, f"bytes={HALF}-"]),
    ],
)
def test_a_download_survives_its_server(machine, faults, ranges):
    machine.storage.faults = list(faults)
    assert machine.locate("tiny", HF_HUB_DOWNLOAD_TIMEOUT="1")["weights"] == WEIGHTS
    assert machine.ranges() == ranges


def test_a_killed_download_goes_on(machine):
    machine.storage.faults = ["stall"]
    with machine.start("tiny") as process:
        while not machine.partial.exists() or machine.partial.stat().st_size < HALF:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not list(machine.repository.glob("snapshots/*/model.safetensors"))
    assert machine.locate("tiny")["weights"] == WEIGHTS
    assert machine.ranges() == [None, f"bytes={HALF}-"]


@pytest.mark.parametrize("left", [b"wrong", WEIGHTS, WEIGHTS + b"more"], ids=len)
def test_whatever_an_earlier_download_left(machine, left):
    machine.partial.parent.mkdir(parents=True)
    machine.partial.write_bytes(left)
    assert machine.locate("tiny")["weights"] == WEIGHTS


def test_two_processes_download_once(machine):
    machine.storage.faults = ["stall"]
    first = machine.start("tiny")
    assert machine.storage.stalled.wait(60)
    second = machine.start("tiny")
    assert os.read(second.stdout.fileno(), 11) == b"waited=yes\n"
    machine.storage.released.set()
    assert machine.finish(first)["weights"] == machine.finish(second)["weights"] == WEIGHTS
    assert machine.ranges() == [None]


@pytest.mark.parametrize("name", ["tiny", "acme/copy"])
def test_wrong_bytes_are_never_kept(machine, name):
    machine.storage.faults = ["garble"]
    with pytest.raises(Refused, match=f"checksum {sha256(WEIGHTS[::-1])}, not {sha256(WEIGHTS)}"):
        machine.locate(name)
    assert not list(machine.folder.glob(f"hf/hub/*/blobs/{sha256(WEIGHTS)}*"))

    snapshot = Path(machine.locate(name)["path"])
    (snapshot / "model.safetensors").write_bytes(WEIGHTS[::-1])
    (snapshot / "config.json").write_bytes(b"")
    assert machine.locate(name)["weights"] == WEIGHTS
    assert (snapshot / "config.json").read_bytes() == TIMM


def test_a_mirror_with_only_the_main_branch(machine):
    machine.hub.revisions = ["main"]
    assert machine.locate("tiny")["weights"] == WEIGHTS


def test_the_token_goes_to_the_hub_alone(machine):
    machine.hub.token = "secret"
    with pytest.raises(Refused, match="HF_TOKEN"):
        machine.locate("acme/copy")
    assert machine.locate("acme/copy", HF_TOKEN="secret")["weights"] == WEIGHTS
    (machine.folder / "hf/token").write_text("secret\n")
    assert machine.locate("tiny")["weights"] == WEIGHTS
    assert [request.headers["Authorization"] for request in machine.storage.requests] == [None] * 2


def test_a_proxy(machine):
    with MockHub(machine.hub.files) as proxy:
        assert machine.locate("tiny", http_proxy=proxy.url)["weights"] == WEIGHTS
    assert proxy.requests[0].path.startswith(machine.hub.url)
    assert machine.hub.requests == []


def test_a_local_folder_needs_no_network(machine):
    (folder := machine.folder / "mine").mkdir()
    (folder / "config.json").write_bytes(TIMM)
    (folder / "model.safetensors").write_bytes(WEIGHTS)
    assert machine.locate(folder, "uncached")["table"] == str(machine.table)
    assert sorted(path.name for path in machine.folder.iterdir()) == ["mine", "models"]
    found = machine.locate(folder, HF_HUB_OFFLINE="1")
    assert (found["table"], found["labels"]) == (str(machine.table), "")
    assert "the option `labels`" in found["note"]
    assert machine.hub.requests == []

    (folder / "model.safetensors").write_bytes(WEIGHTS[::-1])
    found = machine.locate(folder)
    assert (found["table"], Path(found["labels"]).read_bytes()) == ("", NAMES)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["tiny", "offline"], "offline"),
        (["acme/copy", "offline"], "offline"),
        (["tiny", "uncached"], "turned off"),
        (["huge"], "the names are tiny"),
        (["models/net.onnx"], "no such file"),
        (["../net"], "no such file"),
    ],
)
def test_refusals_that_ask_nobody(machine, arguments, message):
    with pytest.raises(Refused, match=message):
        machine.locate(*arguments)
    assert machine.hub.requests == []


def test_what_the_hub_lacks(machine):
    with pytest.raises(Refused, match="acme/absent is not a file or folder.*404"):
        machine.locate("acme/absent")
    with pytest.raises(Refused, match="has no model.safetensors"):
        machine.locate("acme/pickled")
    machine.storage.faults = ["busy"] * 3
    with pytest.raises(Refused, match="HTTP 503"):
        machine.locate("tiny")


@pytest.mark.parametrize(
    "name, server, headers",
    [
        ("acme/copy", "hub", {"Retry_After": "1"}),
        ("tiny", "hub", {"RateLimit": '"resolvers"; r=0; t=1'}),
        ("tiny", "storage", {"Retry_After": "1", "RateLimit": '"resolvers";r=9;t=300'}),
    ],
)
def test_it_waits_as_a_429_says(machine, name, server, headers):
    getattr(machine, server).refusals = [(429, headers)]
    found = machine.locate(name)
    assert (found["weights"], found["asked"]) == (WEIGHTS, "waiting 1 s, as the hub asks")


@pytest.mark.parametrize("when", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
@pytest.mark.parametrize("name", ["tiny", "acme/copy"])
def test_a_wait_of_hours_is_left_to_the_user(machine, name, when):
    machine.hub.refusals = [(429, {"Retry_After": when, "X_Error_Message": "Slow down"})]
    with pytest.raises(Refused, match=r"HTTP 429: Slow down\ntry again in \d{5,} s"):
        machine.locate(name)
    assert len(machine.hub.requests) == 1


def markers(machine):
    return [path.name for path in machine.folder.glob("hf/hub/*/.no_exist/*/*")]


@pytest.mark.parametrize(
    "headers", [{}, {"X_Error_Code": "RepoNotFound"}, {"X_Error_Code": "EntryNotFound"}], ids=str
)
def test_a_passing_404_is_not_remembered(machine, headers):
    machine.hub.refusals = [(404, headers)]
    with pytest.raises(Refused):
        machine.locate(f"acme/copy@{COMMIT}")
    assert markers(machine) == []
    assert machine.locate(f"acme/copy@{COMMIT}")["weights"] == WEIGHTS


@pytest.mark.parametrize("bare", [False, True])
def test_a_repository_with_no_preprocessor_works_offline_too(machine, bare):
    machine.hub.bare = bare
    del machine.hub.files["acme/named/preprocessor_config.json"]
    assert machine.locate("acme/named")["weights"] == WEIGHTS[1:]
    assert markers(machine) == ([] if bare else ["preprocessor_config.json"])
    assert machine.locate("acme/named", "offline")["weights"] == WEIGHTS[1:]


@pytest.mark.parametrize("name", ["tiny", "acme/copy"])
def test_a_stale_token_stops_only_private_files(machine, name):
    machine.hub.token = "secret"
    with pytest.raises(Refused, match="(?s)Invalid credentials.*HF_TOKEN"):
        machine.locate(name, HF_TOKEN="stale")
    machine.hub.token = None
    assert machine.locate(name, HF_TOKEN="stale")["weights"] == WEIGHTS


def test_the_servers_message_is_shown_as_text(machine):
    machine.hub.refusals = [(403, {"X_Error_Message": "Accept the \x1b[2J licence"})]
    with pytest.raises(Refused, match=r"HTTP 403: Accept the \\x1b\[2J licence"):
        machine.locate("acme/copy")
    machine.storage.faults = ["blocked"]
    with pytest.raises(Refused, match="HTTP 451: Blocked by policy"):
        machine.locate("tiny")


@pytest.mark.parametrize(
    "configuration", [{"architecture": "vit_base_patch16_224"}, {"model_type": "vit"}], ids=str
)
def test_an_unknown_architecture_is_refused_before_its_weights(machine, ferry, configuration):
    machine.hub.files["acme/copy/config.json"] = json.dumps(configuration).encode()
    ferry.environment = machine.env
    error = ferry.error("inspect", "acme/copy", "-d", "emu")
    assert '"vit' in error and "ONNX" in error
    assert {Path(request.path).name for request in machine.hub.requests} == {"config.json"}
