"""Runs `ferry serve`, and speaks to it with NVIDIA's client."""

import http.client
import json
import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import tritonclient.http as triton
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import np_to_triton_dtype


def tensor(name, array, binary=True):
    given = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return given.set_data_from_numpy(array, binary_data=binary)


def encoded(name, *files):
    return tensor(name, np.array(files, dtype=object))


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.url = json.loads(line)["url"]
        self.address = urlsplit(self.url).netloc

    def client(self, **options):
        return triton.InferenceServerClient(self.address, **options)

    def connect(self):
        return http.client.HTTPConnection(self.address, timeout=120)

    def request(self, path, body=None, headers=None):
        """The status and the body. It is a POST if there is a body."""
        connection = self.connect()
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    def log_until(self, words):
        """The log's next lines, up to the first that has these words."""
        lines = []
        while not lines or words not in lines[-1]:
            lines.append(self.process.stderr.readline())
            assert lines[-1], lines
        return lines

    def reload(self):
        """Sends SIGHUP, and gives the log once the server has acted on it."""
        self.process.send_signal(signal.SIGHUP)
        return "".join(self.log_until("reload"))

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("/metrics")[1].decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(
            it.value for it in samples if it.name == name and labels.items() <= it.labels.items()
        )


@contextmanager
def serving(ferry, *arguments):
    with ferry.start("serve", "--port", 0, "--format", "json", *arguments) as process:
        try:
            yield Server(process)
            process.terminate()
            assert process.wait(120) == 0, process.stderr.read()
        finally:
            process.kill()
