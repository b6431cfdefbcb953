from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _core, _images, _stream
from ._images import ImageLike
from ._model import Model, as_model
from ._options import Options
from ._values import Error, Prediction

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _predictions(raw: list[tuple[int, str, float]]) -> list[Prediction]:
    return [Prediction(*it) for it in raw]


class Classifier:
    """A model that takes one picture and scores classes."""

    def __init__(
        self, model: Model | str | os.PathLike[str] = "resnet50", **options: Unpack[Options]
    ) -> None:
        self.model = as_model(model, options)
        self._opened = _core.Classifier(self.model._opened)

    # A string is a sequence of strings, so the first must win.
    @overload
    def classify(self, x: ImageLike, top: int = 5) -> list[Prediction]: ...  # type: ignore[overload-overlap]
    @overload
    def classify(self, x: Sequence[ImageLike], top: int = 5) -> list[list[Prediction]]: ...
    def classify(self, x: Any, top: int = 5) -> list[Prediction] | list[list[Prediction]]:
        """The likeliest classes, best first: of one picture, or of each in a list.

        Raises the first picture's error. `stream` goes on with the others.
        """
        if _images.is_picture(x) or not isinstance(x, Sequence):
            return self.classify([x], top)[0]
        return _stream.results(self.stream(x, top))

    def stream(
        self, images: Iterable[ImageLike], top: int = 5
    ) -> Iterator[list[Prediction] | Error]:
        """Each picture's classes or its error, in order and in constant memory."""
        self.model._check_process()
        if _images.is_picture(images):
            raise TypeError("stream() takes many pictures, and classify() one")
        if top < 1:
            raise Error(f"top is {top}, but must be at least 1")
        yield from _stream.outcomes(lambda it: self._opened.submit(it, top), _predictions, images)
