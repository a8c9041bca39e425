"""Reading a host's annotations, which from Python 3.14 on may name what is not defined yet."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    def annotations_of(cls: type) -> dict[str, Any]:
        return get_annotations(cls, format=Format.FORWARDREF)

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)

else:

    def annotations_of(cls: type) -> dict[str, Any]:
        return inspect.get_annotations(cls)

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function)
