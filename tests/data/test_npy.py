"""Arrays against NumPy's own reading and writing."""

import numpy as np
import pytest
from support.probes import Refused, probe


def copy(folder):
    probe("data", "npy", folder / "in.npy", folder / "out.npy")
    return np.load(folder / "out.npy")


@pytest.mark.parametrize(
    "code", ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
)
def test_every_type_order_and_byte_order(tmp_path, code):
    whole = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (2, 3, 1, 5))
    values = whole % 2 if code == "b1" else whole / 2**55 if code[0] == "f" else whole
    for byte_order in "<>":
        for order in "CF":
            array = values.astype(byte_order + code, order=order)
            np.save(tmp_path / "in.npy", array)
            np.testing.assert_array_equal(copy(tmp_path), array.astype("f4"), strict=True)


def test_every_half(tmp_path):
    halves = np.arange(65536, dtype="u2").view("f2")
    np.save(tmp_path / "in.npy", halves)
    np.testing.assert_array_equal(copy(tmp_path), halves.astype("f4"))


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("shape", [(), (4,), (0, 3)], ids=str)
def test_versions_and_odd_shapes(tmp_path, version, shape):
    with open(tmp_path / "in.npy", "wb") as file:
        np.lib.format.write_array(file, np.full(shape, 2.5), (version, 0))
    np.testing.assert_array_equal(copy(tmp_path), np.full(shape, 2.5, "f4"), strict=True)


@pytest.mark.parametrize("kind", ["c8", "U3", "O", "f4,i4"])
def test_other_types_are_refused(tmp_path, kind):
    np.save(tmp_path / "in.npy", np.zeros(2, kind))
    with pytest.raises(Refused, match="in.npy: holds .*, not real numbers"):
        copy(tmp_path)


def test_damaged_files_are_refused(tmp_path):
    np.save(tmp_path / "whole.npy", np.zeros((2, 3), "f4"))
    np.savez(tmp_path / "archive.npz", np.zeros(2))
    whole = (tmp_path / "whole.npy").read_bytes()
    for contents, message in [
        (whole[:-1], "needs 24 bytes, and it has 23"),
        (whole[:40], "truncated"),
        (whole.replace(b"(2, 3)", b"(2,-3)"), "header is damaged"),
        (whole.replace(b"shape", b"shaky"), "header is damaged"),
        (whole.replace(b"(2, 3), }" + b" " * 20, b"(8589934592, 8589934592), }  "), "too large"),
        ((tmp_path / "archive.npz").read_bytes(), "npz"),
        (b"1, 2, 3", "not a NumPy"),
    ]:
        (tmp_path / "in.npy").write_bytes(contents)
        with pytest.raises(Refused, match=message):
            copy(tmp_path)
    assert not (tmp_path / "out.npy").exists()
