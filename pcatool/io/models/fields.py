"""Checked access to the fields of a model file."""

from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from pcatool.compute.rows import Array


class DamageError(Exception):
    pass


def check(condition: object, key: str) -> None:
    if not condition:
        raise DamageError(key)


class Fields:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document

    def value(self, key: str, *kinds: type) -> Any:
        check(key in self._document and type(self._document[key]) in kinds, key)
        return self._document[key]

    def choice(self, key: str, choices: tuple[str, ...]) -> Any:
        check(self.value(key, str) in choices, key)
        return self._document[key]

    def items(self, key: str, kind: type) -> list[Any]:
        check(all(type(item) is kind for item in self.value(key, list)), key)
        return list(self._document[key])

    def optional_array(self, key: str, *shape: int | None) -> Array | None:
        return None if self.value(key, list, type(None)) is None else self.array(key, *shape)

    def part(self, key: str) -> Fields | None:
        found = self.value(key, dict, type(None))
        return None if found is None else Fields(found)

    def array(self, key: str, *shape: int | None, least: float = -np.inf) -> Array:
        try:
            array = np.array(self.value(key, list, float, int))
        except ValueError:
            raise DamageError(key) from None
        check(array.dtype.kind in "fiu" and array.ndim == len(shape), key)
        check(all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)), key)
        check((array >= least).all(), key)
        return array.astype(np.float64)

    def like(self, key: str, annotation: Any) -> Any:
        """A step's field, by its type."""
        if get_origin(annotation) is tuple:
            return _as_tuple(self.value(key, list), annotation)
        kinds = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
        if Array not in kinds or self._document.get(key) is None:
            return self.value(key, *kinds, int) if float in kinds else self.value(key, *kinds)
        array = np.array(self.value(key, list))
        check(array.dtype.kind in "fi", key)
        return array


def _as_tuple(value: object, annotation: Any) -> Any:
    check(type(value) is (list if get_origin(annotation) else annotation), "steps")
    return tuple(_as_tuple(item, get_args(annotation)[0]) for item in value) if isinstance(value, list) else value


def hexadecimal(text: str, key: str) -> int:
    check(text and not text.strip("0123456789abcdef"), key)
    return int(text, 16)
