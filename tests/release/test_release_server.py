"""Release 0.1's routes answer as they did."""

import base64
import http.client
import json
import signal
import struct
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from released import CLASSIFIER, LABELS, PICTURE, RECORDED, Command, assert_close

X = np.load(RECORDED / "classifier/x.npy")
LOGITS = np.load(RECORDED / "classifier/auto.npz")["logits"]
PICTURE_LOGITS = np.load(RECORDED / "classifier/auto-picture.npz")["logits"]
# The first is named on the command line, and the second after its file.
MODELS = ["/v2/models/boats", "/v2/models/auto/versions/1"]
INFER = "/v2/models/boats/infer"
JSON_LENGTH = "Inference-Header-Content-Length"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Makes a request, which is a POST if it has a body. Gives the body and the headers."""
    arguments = f"boats={CLASSIFIER}", CLASSIFIER, "--port", 0, "--device", "emu"
    command = Command(tmp_path_factory.mktemp("server"))
    with command.start("serve", *arguments, "--format", "json") as server:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        report = json.loads(line)
        assert sorted(report["models"]) == ["auto", "boats"]

        def ask(path, body=None, headers=None, status=200):
            address = urlsplit(report["url"]).netloc
            with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
                connection.request("GET" if body is None else "POST", path, body, headers or {})
                response = connection.getresponse()
                answer = response.read()
            assert response.status == status, answer
            return answer, response.headers

        yield ask
        server.send_signal(signal.SIGTERM)
        assert server.wait(120) == 0


def request(datatype, shape, data, **more):
    given = {"name": "x", "datatype": datatype, "shape": shape, "data": data}
    return json.dumps({"inputs": [given], **more})


def only_output(answer):
    (output,) = json.loads(answer[0])["outputs"]
    assert output["name"] == "logits"
    return output


def values_of(answer):
    output = only_output(answer)
    assert output["datatype"] == "FP32"
    return np.reshape(output["data"], output["shape"])


def test_the_server_describes_itself(ask):
    about = json.loads(ask("/v2")[0])
    assert about["name"] == "ferry" and isinstance(about["version"], str)
    assert {"binary_tensor_data", "classification"} <= set(about["extensions"])
    assert json.loads(ask("/v2/health/live")[0])["live"] is True
    assert json.loads(ask("/v2/health/ready")[0])["ready"] is True


@pytest.mark.parametrize("model", MODELS)
def test_a_model_describes_itself(ask, model):
    about = json.loads(ask(model)[0])
    assert (about["name"], about["versions"]) == (model.split("/")[3], ["1"])
    assert about["platform"] == "ferry_emu"
    tensors = [
        (it["name"], it["datatype"], it["shape"]) for it in about["inputs"] + about["outputs"]
    ]
    assert tensors == [("x", "FP32", [-1, 3, 8, 8]), ("logits", "FP32", [-1, 4])]
    assert json.loads(ask(f"{model}/ready")[0])["ready"] is True


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("datatype", ["FP32", "FP64"])
def test_numbers_in_json(ask, model, datatype):
    answer = ask(f"{model}/infer", request(datatype, X.shape, X.ravel().tolist(), id="a1"))
    assert_close(values_of(answer), LOGITS)
    expected = {"model_name": model.split("/")[3], "model_version": "1", "id": "a1"}
    assert json.loads(answer[0]).items() >= expected.items()


def test_whole_numbers_are_used_as_they_are(ask):
    data = np.uint8(np.abs(X)).ravel().tolist()
    got, expected = (values_of(ask(INFER, request(it, X.shape, data))) for it in ("UINT8", "FP32"))
    assert_close(got, expected)


def test_a_picture_and_its_classes(ask):
    files = [base64.b64encode(PICTURE.read_bytes()).decode()]
    assert_close(values_of(ask(INFER, request("BYTES", [1], files))), PICTURE_LOGITS)

    wanted = [{"name": "logits", "parameters": {"classification": 2}}]
    output = only_output(ask(INFER, request("BYTES", [1], files, outputs=wanted)))
    assert (output["datatype"], output["shape"]) == ("BYTES", [1, 2])
    best = np.argsort(-PICTURE_LOGITS[0])[:2]
    values, indexes, labels = zip(*(it.split(":") for it in output["data"]), strict=True)
    assert_close(np.float32(values), PICTURE_LOGITS[0, best])
    assert (list(map(int, indexes)), list(labels)) == (list(best), [LABELS[i] for i in best])


@pytest.mark.parametrize("datatype", ["FP32", "BYTES"])
def test_binary_tensors(ask, datatype):
    shape, data, expected = X.shape, X.tobytes(), LOGITS
    if datatype == "BYTES":
        file = PICTURE.read_bytes()
        shape, data, expected = [1], struct.pack("<I", len(file)) + file, PICTURE_LOGITS
    given = {"name": "x", "datatype": datatype, "shape": shape}
    given["parameters"] = {"binary_data_size": len(data)}
    wanted = {"name": "logits", "parameters": {"binary_data": True}}
    text = json.dumps({"inputs": [given], "outputs": [wanted]}).encode()

    body, headers = ask(INFER, text + data, {JSON_LENGTH: len(text)})
    length = int(headers[JSON_LENGTH])
    output = only_output([body[:length]])
    assert output["parameters"]["binary_data_size"] == len(body) - length
    assert_close(np.frombuffer(body[length:], np.float32).reshape(output["shape"]), expected)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (INFER, request("FP32", [1, 2], [0, 0]), 400),
        ("/v2/models/absent", None, 404),
        (INFER, None, 405),
    ],
)
def test_a_wrong_request_has_its_status_and_an_error(ask, path, body, status):
    assert json.loads(ask(path, body, status=status)[0])["error"]


def test_metrics(ask):
    def total(name, *labels):
        lines = ask("/metrics")[0].decode().splitlines()
        lines = [it for it in lines if it.startswith(f"ferry_{name}{{")]
        lines = [it for it in lines if all(label in it for label in ('model="boats"', *labels))]
        assert lines, name
        return sum(float(it.split()[-1]) for it in lines)

    def counts():
        return np.array(
            [
                total("requests_total", 'code="200"'),
                total("samples_total"),
                total("request_seconds_count"),
                total("request_seconds_bucket", 'le="+Inf"'),
            ]
        )

    body = request("FP32", X.shape, X.ravel().tolist())
    ask(INFER, body)
    before = counts()
    ask(INFER, body)
    assert list(counts() - before) == [1, len(X), 1, 1]
    assert total("request_seconds_sum") > 0 and total("requests_in_flight") == 0
