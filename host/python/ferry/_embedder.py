from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _images, _stream
from ._images import ImageLike
from ._model import Model, as_model
from ._options import Options
from ._values import Error

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Embedder:
    """A model that gives a picture's features: a classifier's pooled ones, or else its output."""

    def __init__(
        self, model: Model | str | os.PathLike[str] = "resnet50", **options: Unpack[Options]
    ) -> None:
        if not isinstance(model, Model) and options.get("task", "auto") == "auto":
            options["task"] = "embed"
        self.model = as_model(model, options)
        self._opened = _core.Embedder(self.model._opened)

    def embed(self, x: ImageLike | Sequence[ImageLike]) -> NDArray[np.float32]:
        """One picture's features, or a matrix with a row for each in a list.

        Raises the first picture's error. `stream` goes on with the others.
        """
        given: Any = x  # A string is a sequence too, which types cannot express.
        if _images.is_picture(given) or not isinstance(given, Sequence):
            return _stream.results(self.stream([given]))[0]
        rows = np.empty((len(given), np.prod(self.model.outputs[0].shape, dtype=int)), np.float32)
        for row, outcome in zip(rows, self.stream(given), strict=True):
            if isinstance(outcome, Error):
                raise outcome
            row[:] = outcome
        return rows

    def stream(self, images: Iterable[ImageLike]) -> Iterator[NDArray[np.float32] | Error]:
        """Each picture's features or its error, in order and in constant memory."""
        self.model._check_process()
        if _images.is_picture(images):
            raise TypeError("stream() takes many pictures, and embed() one")
        return _stream.outcomes(self._opened.submit, lambda only: only[0], images)
