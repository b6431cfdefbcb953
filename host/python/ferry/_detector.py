from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _core, _images, _stream
from ._images import ImageLike
from ._model import Model, as_model
from ._options import DetectOptions, Options, filled
from ._values import Detection, Detections, Error

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _detections(raw: list[Any]) -> Detections:
    width, height, objects = raw
    found = (
        Detection(index, label, score, tuple(box), tuple(map(tuple, landmarks)))
        for index, label, score, box, landmarks in objects
    )
    return Detections(found, width, height)


def _to_core(options: DetectOptions) -> _core.DetectOptions:
    given: dict[str, Any] = {name: it for name, it in options.items() if it is not None}
    if "classes" in given:
        classes = given["classes"]
        given["classes"] = [*map(str, [classes] if isinstance(classes, str | int) else classes)]
    return filled(_core.DetectOptions(), given)


class Detector:
    """A model that takes one picture and finds objects."""

    def __init__(
        self, model: Model | str | os.PathLike[str] = "detr-resnet-50", **options: Unpack[Options]
    ) -> None:
        self.model = as_model(model, options)
        self._opened = _core.Detector(self.model._opened)

    # A string is a sequence of strings, so the first must win.
    @overload
    def detect(self, x: ImageLike, **options: Unpack[DetectOptions]) -> Detections: ...  # type: ignore[overload-overlap]
    @overload
    def detect(
        self, x: Sequence[ImageLike], **options: Unpack[DetectOptions]
    ) -> list[Detections]: ...
    def detect(self, x: Any, **options: Unpack[DetectOptions]) -> Detections | list[Detections]:
        """The objects, best first: in one picture, or in each of a list.

        Raises the first picture's error. `stream` goes on with the others.
        """
        if _images.is_picture(x) or not isinstance(x, Sequence):
            return self.detect([x], **options)[0]
        return _stream.results(self.stream(x, **options))

    def stream(
        self, images: Iterable[ImageLike], **options: Unpack[DetectOptions]
    ) -> Iterator[Detections | Error]:
        """Each picture's objects or its error, in order and in constant memory."""
        self.model._check_process()
        if _images.is_picture(images):
            raise TypeError("stream() takes many pictures, and detect() one")
        chosen = _to_core(options)
        self._opened.check(chosen)
        return _stream.outcomes(lambda it: self._opened.submit(it, chosen), _detections, images)
