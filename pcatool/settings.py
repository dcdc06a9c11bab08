"""What a user can ask for, checked once for the command and the Python interface alike."""

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, get_args

from pcatool.errors import Cure, Remedy, UsageError
from pcatool.methods import ROTATIONS

SolverName = Literal["auto", "eigen", "svd", "iterative"]
MissingPolicy = Literal["drop", "error", "mean", "impute", "pairwise"]
Normalization = Literal["sum", "l2"]
WeightsKind = Literal["relative", "counts"]
ScaleBy = Literal["sd", "pareto", "range"]
LoadingsKind = Literal["weights", "scaled", "correlation", "contribution", "cos2"]
Quotes = Literal["off", "trust"]
BadRows = Literal["error", "skip"]
LimitsKind = Literal["calibrated", "theory"]
TableFormat = Literal["csv", "tsv", "parquet", "arrow", "xlsx", "jsonl", "npy"]
ChartName = Literal["scree", "scores", "biplot", "circle", "loadings", "outliers", "pairs", "timeline", "associations"]

DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space", "\t\t": "tabs"}
_DELIMITER_BY_NAME = {name: mark for mark, name in DELIMITER_NAMES.items()} | {"\\t": "\t"}
_SMALLEST_MEMORY = 16 << 20
STEP_OPTIONS = ("normalize", "log", "steps", "top_features")  # In the order that holds where none was typed.
NO_TIME = "none"  # As --time, it takes the rows in the order that they have.
RESET = "reset"  # As a step, it drops those before it, so that adding options to a command can change its steps.


def require(condition: object, message: str, hint: Remedy = "") -> None:
    if not condition:
        raise UsageError(message, hint)


def require_choice(option: str, value: str | None, choices: object) -> None:
    allowed = list(choices) if isinstance(choices, dict) else get_args(choices)
    require(value is None or value in allowed, f"{option} must be one of {', '.join(allowed)}, not {value}")


@dataclass(frozen=True)
class Reading:
    """How to read a file; None means "find out"."""

    delimiter: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    decimal: str | None = None
    thousands: str | None = None
    quotes: Quotes | None = None
    ignore_suffix: bool = False
    encoding: str | None = None
    na_values: Sequence[str] = ()
    sheet: str | None = None
    raw_text: bool = False
    bad_rows: BadRows | None = None
    levels: Sequence[str] = ()

    def __post_init__(self) -> None:
        for text, words in zip(self.levels, self.scales, strict=True):
            is_scale = all(words) and 2 <= len(words) == len({word.casefold() for word in words})
            require(is_scale, f"--levels {text}: give two or more different answers", "as in Never,Sometimes,Often")
        require_choice("--bad-rows", self.bad_rows, BadRows)
        mark = self.delimiter_mark
        require(
            mark is None or re.fullmatch(r'\t\t|(?![\w"\r\n])[\0-\x7f]|_', mark),
            "--delimiter must be one punctuation mark, or tab, tabs, space, comma, semicolon or bar",
        )
        require_choice("--quotes", self.quotes, Quotes)
        require(self.decimal in (None, ".", ","), "--decimal must be . or ,")
        require(self.thousands in (None, ".", ",", " ", "'"), "--thousands must be . or , or ' or a space")
        require(not self.decimal or self.decimal != self.thousands, "--decimal and --thousands must differ")
        require(min(self.skip_rows or 0, self.skip_footer or 0) >= 0, "rows to skip cannot be negative")
        require(self.header_rows is None or self.header_rows >= 1, "--header-rows must be at least 1")
        require(self.header is not False or not self.header_rows, "--no-header cannot go with --header-rows")
        if self.encoding:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise UsageError(f"unknown encoding {self.encoding}", "try utf-8, utf-16 or cp1252") from None

    @property
    def scales(self) -> list[tuple[str, ...]]:
        """The answers of each --levels. One that holds a comma is in double quotes."""
        rows = (next(csv.reader([" ".join(text.split())], skipinitialspace=True), []) for text in self.levels)
        return [tuple(word.strip() for word in row) for row in rows]

    @property
    def skips_bad_rows(self) -> bool:
        return self.bad_rows == "skip"

    @property
    def delimiter_mark(self) -> str | None:
        return self.delimiter and _DELIMITER_BY_NAME.get(self.delimiter, self.delimiter)


@dataclass(frozen=True)
class Selection:
    """Comma lists of names, globs, positions and ranges."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    label: Sequence[str] = ()
    drop_rows: Sequence[str] = ()
    time: Sequence[str] = ()
    within: Sequence[str] = ()
    pivot: Sequence[str] = ()


@dataclass(frozen=True)
class Joining:
    metadata: str | None = None
    metadata_key: str | None = None

    def __post_init__(self) -> None:
        require(self.metadata or self.metadata_key is None, "--metadata-key needs --metadata")


@dataclass(frozen=True)
class Extras:
    """What is left to select where a model fixes the features."""

    exclude: Sequence[str] = ()
    label: Sequence[str] = ()
    drop_rows: Sequence[str] = ()

    @property
    def selection(self) -> Selection:
        return Selection((), self.exclude, self.label, self.drop_rows)


@dataclass(frozen=True)
class Samples(Extras):
    """A transposed model leaves the columns to be chosen too. The rest goes before what a model has stored."""

    samples: Sequence[str] = ()
    time: Sequence[str] = ()
    within: Sequence[str] = ()
    pivot: Sequence[str] = ()

    @property
    def selection(self) -> Selection:
        return Selection(self.samples, self.exclude, self.label, self.drop_rows, self.time, self.within, self.pivot)


@dataclass(frozen=True)
class Preparation:
    """What happens to the rows before they are centred."""

    missing: MissingPolicy = "drop"
    weights: str | None = None
    transpose: bool = False
    normalize: Normalization | None = None
    log: bool = False
    top_features: int | None = None
    steps: Sequence[str] = ()
    categorical: Sequence[str] = ()
    matrix: int | None = None  # The rows behind it, if the table is a covariance matrix; 0 says that it is none.
    weights_are: WeightsKind | None = None
    typed: Sequence[str] = ()  # Those of STEP_OPTIONS that a command line has, in its order and as often.

    def __post_init__(self) -> None:
        require_choice("--missing", self.missing, MissingPolicy)
        require_choice("--normalize", self.normalize, Normalization)
        require_choice("--weights-are", self.weights_are, WeightsKind)
        require(
            self.weights or not self.weights_are, "--weights-are needs a column of weights", "name it with --weights"
        )
        require(self.top_features is None or self.top_features >= 1, "--top-features must be at least 1")
        require(not (self.weights and self.transpose), "--weights cannot go with --transpose")
        require(not (self.categorical and self.transpose), "--categorical cannot go with --transpose")
        require(not self.matrix or self.matrix > 2, "--matrix needs the number of rows behind the matrix")
        is_plain = not (self.has_steps or self.weights or self.transpose or self.categorical or self.missing != "drop")
        require(not self.matrix or is_plain, "--matrix cannot go with options that prepare rows")

    @property
    def has_steps(self) -> bool:
        return bool(self.chain)

    @property
    def chain(self) -> list[str]:
        """Every step as --step spells it, in the order in which they run."""
        texts = self._spelled_out() if self.typed else self._in_usual_order()
        while RESET in texts:
            texts = texts[texts.index(RESET) + 1 :]
        return texts

    def _spellings(self) -> dict[str, list[str]]:
        return {
            "normalize": [self.normalize] if self.normalize else [],
            "log": ["log"] if self.log else [],
            "steps": list(self.steps),
            "top_features": [f"top:{self.top_features}"] if self.top_features else [],
        }

    def _in_usual_order(self) -> list[str]:
        return [text for texts in self._spellings().values() for text in texts]

    def _spelled_out(self) -> list[str]:
        """Shorthands that are typed side by side take their usual order."""
        spellings = self._spellings()
        options: list[str] = []
        for is_step, run in groupby(self.typed, lambda option: option == "steps"):
            typed = list(run)
            options += typed if is_step else sorted(set(typed) - set(options), key=STEP_OPTIONS.index)
        texts = [spellings[option].pop(0) for option in options]
        shorthands = [option for option in options if option != "steps"]
        require(
            RESET in texts or shorthands == sorted(shorthands, key=STEP_OPTIONS.index),
            "--normalize, --log and --top-features run in that order, and here a --step stands between them in another",
            Cure("for the order that you typed", steps=[RESET, *texts]),
        )
        return texts


def require_mergeable(preparation: Preparation, components: Components) -> None:
    reason = "it depends on all the rows, so parts fitted apart would not add up exactly"
    require(not preparation.top_features, "--mergeable cannot go with --top-features", reason)
    require(not preparation.categorical, "--mergeable cannot go with --categorical", reason)
    require(not preparation.matrix, "--mergeable cannot go with --matrix")
    require(components.scale_by != "range", "models cannot be merged with --scale-by range", reason)
    require(
        preparation.missing in ("drop", "error"), f"--mergeable cannot go with --missing {preparation.missing}", reason
    )


@dataclass(frozen=True)
class Components:
    """How many components to keep, and in what form. None leaves the choice to the command."""

    k: int | str | None = None
    keep_variance: float | None = None
    scale: bool | None = None
    center: bool | None = None
    whiten: bool | None = None
    rotate: str | None = None
    scale_by: ScaleBy | None = None
    orient: Sequence[str] = ()  # Comma lists of the feature that must load positively on each component.

    def __post_init__(self) -> None:
        is_count = str(self.k).isascii() and str(self.k).isdigit() and int(str(self.k)) > 0
        require(
            is_count or self.k in (None, "all", "auto"),
            f"-k must be a whole number from 1 up, all or auto, not {self.k}",
            "to keep a share of the variance, use --keep-variance 0.95",
        )
        if self.keep_variance is not None:
            require(self.k is None, "-k cannot go with --keep-variance", "give one of them")
            require(0 < self.keep_variance <= 1, "--keep-variance must be above 0 and at most 1, as in 0.95")
        require_choice("--rotate", self.rotate, ROTATIONS)
        require_choice("--scale-by", self.scale_by, ScaleBy)
        require(not (self.scale_by and self.scale is False), "--scale-by cannot go with --no-scale")

    @property
    def scaling(self) -> ScaleBy | None:
        return self.scale_by or ("sd" if self.scale else None)

    @property
    def count(self) -> int | None:
        return None if self.k is None or self.k in ("all", "auto") else int(self.k)


@dataclass(frozen=True)
class Monitoring:
    confidence: float = 0.99
    limits: LimitsKind = "calibrated"
    missing: MissingPolicy | None = None
    persist: int = 1
    only_flagged: bool = False

    def __post_init__(self) -> None:
        require(self.persist >= 1, "--persist must be at least 1")
        require_choice("--missing", self.missing, MissingPolicy)
        require(0 < self.confidence < 1, "--confidence must lie between 0 and 1, as in 0.99")
        require_choice("--limits", self.limits, LimitsKind)

    @property
    def policy(self) -> MissingPolicy:
        return self.missing or "impute"


@dataclass(frozen=True)
class Writing:
    output_format: TableFormat | None = None
    digits: int | None = None
    raw_text: bool = False

    def __post_init__(self) -> None:
        require(self.digits is None or 1 <= self.digits <= 17, "--digits must be from 1 to 17")


@dataclass(frozen=True)
class Scoring:
    """The form of a table of scores."""

    vector_output: str | None = None
    diagnostics: bool = False

    def __post_init__(self) -> None:
        require(self.vector_output != "", "--vector-output needs a column name")


@dataclass(frozen=True)
class ModelOutputs:
    loadings: str | None = None
    loadings_kind: LoadingsKind | None = None
    variance: str | None = None
    save_model: str | None = None
    table: str | None = None
    cutoff: float | None = None

    def __post_init__(self) -> None:
        require(self.cutoff is None or 0 <= self.cutoff < 1, "--cutoff must be from 0 to 1, as in 0.3")
        require(self.cutoff is None or self.table, "--cutoff is for the table", "add --table FILE")

    @property
    def any(self) -> bool:
        return (self.loadings, self.variance, self.save_model, self.table) != (None,) * 4

    def completed_in(self, folder: str, extension: str, *, for_groups: bool) -> ModelOutputs:
        """With the files of --out-dir for the outputs that have no name of their own."""
        return replace(
            self,
            loadings=self.loadings or f"{folder}/loadings.{extension}",
            variance=self.variance or f"{folder}/variance.{extension}",
            save_model=self.save_model or f"{folder}/{'models/' if for_groups else 'model.json'}",
        )


@dataclass(frozen=True)
class Verbosity:
    json: bool = False
    quiet: bool = False
    verbose: bool = False
    strict: bool = False


@dataclass(frozen=True)
class Running:
    jobs: int | None = None
    memory: int | str | None = None

    def __post_init__(self) -> None:
        require(self.jobs is None or self.jobs >= 1, "--jobs must be at least 1")
        require(
            self.memory is None or self.memory_bytes >= _SMALLEST_MEMORY,
            f"--memory must be a size of at least 16MiB, not {self.memory}",
            "give it a unit, as in 500MB or 4GiB",
        )

    @property
    def memory_bytes(self) -> int:
        """0 where no size was given."""
        match = re.fullmatch(r"(\d+\.?\d*) *(?:([kmgt])(i?b)?|b?)", str(self.memory).strip().lower())
        if not match:
            return 0
        base = 1000 if match[3] == "b" else 1024
        return int(float(match[1]) * base ** " kmgt".index(match[2] or " "))


def scale_text(words: Sequence[str]) -> str:
    """As --levels takes it."""
    return ",".join('"{}"'.format(word.replace('"', '""')) for word in words)
