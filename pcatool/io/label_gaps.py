"""Which cells of a label are missing: one rule for charts, categories, batches and `columns`."""

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.notation import NumberStyle


def missing_labels(texts: pa.Array, style: NumberStyle) -> Array:
    words = arrays.call("utf8_lower", arrays.call("utf8_trim_whitespace", texts))
    if style.missing_numbers:  # A format that stores codes as floats writes 99 as 99.0.
        words = arrays.replaced(words, r"^(-?\d+)\.0+$", r"\1", regex=True)
    is_word = arrays.positions_in(words, arrays.texts_of(style.missing_in_labels)) >= 0
    return np.asarray(is_word | ~arrays.present(texts))
