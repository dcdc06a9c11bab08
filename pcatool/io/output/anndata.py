"""Scores and loadings as an .h5ad, where `scanpy.tl.pca` puts them."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import h5py
import numpy as np
import pyarrow as pa

from pcatool.compute.interpret import loadings_of
from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.notation import NumberStyle, missing_labels
from pcatool.io.output.frames import Frame
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target, write_failures
from pcatool.io.table import StoredAnnData
from pcatool.records import positions_of

_MAPPINGS = "layers", "obsm", "obsp", "uns", "varm", "varp"
_INDEX = "_index"
_CHUNK_CELLS = 1 << 13
_WIDEST_WITH_X = 50


class Embedding(NamedTuple):
    model: Model
    source: StoredAnnData | None  # The file to add it to, if that has just these rows, and all the features.

    @property
    def has_matrix(self) -> bool:
        """scanpy finds a narrow table's neighbours from X, so the rows that the PCA saw are a frame's last part."""
        return self.source is None and len(self.model.features) <= _WIDEST_WITH_X


def write_anndata(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    assert serialiser.embedding
    model, source = serialiser.embedding
    with write_failures(target.name), target.as_file() as path:
        if source:
            with source.origin.open() as original, open(path, "wb") as copy:
                shutil.copyfileobj(original, copy, 1 << 22)
        with h5py.File(path, "r+" if source else "w", locking=False) as file:
            _marked(file, "anndata", "0.1.0")
            for name in _MAPPINGS:
                _marked(file.require_group(name), "dict", "0.1.0")
            if not source:
                for name in ("obs", "var"):
                    _marked(file.create_group(name), "dataframe").attrs["_index"] = _INDEX
                _put(file["var"], _INDEX, np.array(model.features, object))
            frames = (block.data for block in blocks)
            if serialiser.embedding.has_matrix:
                frames = (_without_matrix(file, frame) for frame in frames)
            _write_rows(file, frames, model.k, source)
            _write_model(file, model, source.genes if source else model.features)
    return []


def _without_matrix(file: Any, frame: Frame) -> Frame:
    _append(file, "X", frame.parts[-1])
    return Frame(frame.names, frame.parts[:-1])


def _write_rows(file: Any, frames: Iterable[Frame], k: int, source: StoredAnnData | None) -> None:
    """The scores go into obsm, and all other columns into obs, unless they came from there."""
    obs, frames = file["obs"], iter(frames)
    first = next(frames)
    labels = next(at for at, part in enumerate(first.parts) if isinstance(part, np.ndarray))
    has_names = not source and labels > 0 and arrays.first_repeat(arrays.as_texts(first.parts[0])) is None
    stored = source.labels if source else first.names[:has_names]
    others = [at for at, name in enumerate(first.names) if at >= labels + k or (at < labels and name not in stored)]
    columns = {at: _Column(obs, _key_for(first.names[at])) for at in others}
    file["obsm"].pop("X_pca", None)
    done = 0
    for frame in chain([first], frames):
        _append(file["obsm"], "X_pca", frame.parts[labels])
        batch = frame.record_batch()
        for at, column in columns.items():
            column.append(batch.column(at))
        if not source:
            numbers = arrays.from_numpy(np.arange(done, done + frame.rows))
            _append(obs, _INDEX, _texts(batch.column(0) if has_names else numbers))
        done += frame.rows
    for column in columns.values():
        column.finish()
    _list_columns(obs, [column.key for column in columns.values()])


def _write_model(file: Any, model: Model, genes: Sequence[str]) -> None:
    position = positions_of(genes)
    used = [position[name] for name in model.features]
    loadings, mask = np.zeros((len(genes), model.k)), np.zeros(len(genes), bool)
    loadings[used], mask[used] = loadings_of(model, "weights"), True
    _put(file["varm"], "PCs", loadings)
    is_subset = not mask.all()
    mask_name = "highly_variable" if is_subset and "highly_variable" not in file["var"] else "used_for_pca"
    _put(file["var"], mask_name, mask)
    _list_columns(file["var"], [mask_name])
    settings = {"zero_center": model.standard.centered, "use_highly_variable": is_subset, "mask_var": mask_name}
    _put(file["uns"], "pca", {"variance": model.basis.explained, "variance_ratio": model.ratios, "params": settings})


class _Column:
    """Whole numbers and truths get a mask, if any are missing. Text that is all numbers, as in a CSV, becomes those."""

    def __init__(self, obs: Any, key: str) -> None:
        obs.pop(key, None)
        self.key, self._obs, self._parts = key, obs, obs.create_group(key)
        self._has_gaps, self._may_be_numbers = False, True

    def append(self, cells: pa.Array) -> None:
        if pa.types.is_floating(cells.type):
            floats = arrays.to_numpy(cells)
            _append(self._parts, "values", np.where(arrays.present(cells), floats, np.nan))
        elif pa.types.is_signed_integer(cells.type) or pa.types.is_boolean(cells.type):
            _append(self._parts, "values", arrays.to_numpy(cells) * arrays.present(cells))
            _append(self._parts, "mask", ~arrays.present(cells))
            self._has_gaps |= bool(cells.null_count)
        else:
            _append(self._parts, "values", _texts(cells))
            if self._may_be_numbers and (numbers := _numbers_in(cells)) is not None:
                _append(self._parts, "numbers", numbers)
            else:
                self._may_be_numbers = False

    def finish(self) -> None:
        values = self._parts["numbers" if self._may_be_numbers and "numbers" in self._parts else "values"]
        if self._has_gaps:
            _marked(self._parts, "nullable-boolean" if values.dtype == bool else "nullable-integer", "0.1.0")
            return
        self._obs.move(self.key, "/.parts")
        self._obs[self.key] = values
        del self._obs["/.parts"]


def _numbers_in(cells: pa.Array) -> Array | None:
    """Not those of codes such as 007, nor of ids too long for a float."""
    if not pa.types.is_string(cells.type) or arrays.matches(cells, r"^0\d|^\d{16}").any():
        return None
    numbers, filled = np.full(len(cells), np.nan), np.flatnonzero(~missing_labels(cells, NumberStyle()))
    with suppress(pa.ArrowInvalid):
        numbers[filled] = arrays.to_numpy(arrays.cast(arrays.take(cells, filled), pa.float64()))
        return numbers
    return None


def _key_for(name: str) -> str:
    """HDF5 would take some names for paths."""
    return f"{name}_label" if name in ("", ".", _INDEX) else name.replace("/", "|").replace("\0", "")


def _texts(cells: pa.Array) -> Array:
    texts = arrays.replaced(arrays.as_texts(cells), "\0", "")
    return np.array([text or "" for text in texts.to_pylist()], object)


def _list_columns(frame: Any, names: list[str]) -> None:
    listed = frame.attrs.get("column-order", [])
    earlier = [] if isinstance(listed, h5py.Empty) else np.ravel(listed).tolist()
    earlier = [name.decode() if isinstance(name, bytes) else name for name in earlier]
    frame.attrs["column-order"] = np.array(list(dict.fromkeys([*earlier, *names])), h5py.string_dtype())


def _marked(item: Any, encoding: str, version: str = "0.2.0") -> Any:
    item.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return item


def _append(group: Any, name: str, values: Array) -> None:
    if name not in group:
        is_text, rest = values.dtype == object, values.shape[1:]
        chunks = max(_CHUNK_CELLS // int(np.prod(rest)), 1), *rest
        kind = h5py.string_dtype() if is_text else values.dtype
        created = group.create_dataset(name, (0, *rest), kind, maxshape=(None, *rest), chunks=chunks)
        _marked(created, "string-array" if is_text else "array")
    dataset = group[name]
    dataset.resize(len(dataset) + len(values), 0)
    dataset[len(dataset) - len(values) :] = values


def _put(group: Any, name: str, value: Any) -> None:
    group.pop(name, None)
    if isinstance(value, dict):
        inner = _marked(group.create_group(name), "dict", "0.1.0")
        for key, item in value.items():
            _put(inner, key, item)
    elif isinstance(value, np.ndarray):
        _append(group, name, value)
    else:
        _marked(group.create_dataset(name, data=value), "string" if isinstance(value, str) else "numeric-scalar")
