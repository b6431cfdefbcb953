from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _core, _images
from ._options import Options, filled
from ._values import Error, Layer, TensorInfo

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Item = TypeVar("_Item")
_Input = _images.ImageLike | NDArray[Any]


def wait_for(future: _core._Future[_Item]) -> list[_Item]:
    # In short waits, between which Python can raise KeyboardInterrupt.
    while not future.ready(0.1):
        pass
    return future.get()


def _to_core(value: _Input) -> _core.Image | NDArray[np.float32]:
    if _images.is_picture(value):
        return _images.to_core(value)
    return np.asarray(value).astype(np.float32, order="C", casting="same_kind", copy=False)


class Model:
    """A network on a device. Any number of threads may use it, and their requests share batches."""

    def __init__(self, name: str | os.PathLike[str], **options: Unpack[Options]) -> None:
        progress = options.pop("progress", lambda task, done, total: None)
        note = logging.getLogger("ferry").warning
        self._opened = _core.Model.open(name, filled(_core.Options(), options), progress, note)
        self._process = os.getpid()

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise Error("a model's threads do not survive fork()\nopen it in the child process")

    @property
    def inputs(self) -> list[TensorInfo]:
        return [TensorInfo(name, tuple(shape)) for name, shape in self._opened.inputs()]

    @property
    def outputs(self) -> list[TensorInfo]:
        return [TensorInfo(name, tuple(shape)) for name, shape in self._opened.outputs()]

    @property
    def labels(self) -> list[str]:
        return self._opened.labels()

    @property
    def layers(self) -> list[Layer]:
        return [Layer(*layer) for layer in self._opened.layers()]

    @property
    def device(self) -> str:
        """One of emu, rtl, xrt, opencl and cpu."""
        return self._opened.device()

    @overload
    def run(self, x: Mapping[str, _Input]) -> dict[str, NDArray[np.float32]]: ...
    @overload
    def run(self, x: _Input) -> NDArray[np.float32]: ...
    def run(
        self, x: _Input | Mapping[str, _Input]
    ) -> NDArray[np.float32] | dict[str, NDArray[np.float32]]:
        """An array is a batch in the source model's layout, and a picture is preprocessed.

        Inputs by name give outputs by name.
        """
        self._check_process()
        inputs, outputs = [it.name for it in self.inputs], [it.name for it in self.outputs]
        if not isinstance(x, Mapping):
            if len(inputs) > 1 or len(outputs) > 1:
                raise Error(f"the model takes {inputs} and gives {outputs}: give it a dict")
            return self.run({inputs[0]: x})[outputs[0]]
        if x.keys() != set(inputs):
            raise Error(f"the model takes {inputs}, but was given {list(x)}")
        future = self._opened.submit([_to_core(x[name]) for name in inputs])
        return dict(zip(outputs, wait_for(future), strict=True))


def as_model(model: Model | str | os.PathLike[str], options: Options) -> Model:
    if not isinstance(model, Model):
        return Model(model, **options)
    if options:
        raise TypeError("a Model is open already, and takes no more options")
    return model
