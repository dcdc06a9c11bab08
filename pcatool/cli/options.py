"""Every option, declared once, under the name of the setting that it fills and in the order of --help."""

from functools import partial
from typing import Annotated, Any

import typer

from pcatool.methods import ROTATIONS
from pcatool.settings import (
    ChartName,
    LimitsKind,
    LoadingsKind,
    MissingPolicy,
    Normalization,
    Quotes,
    ScaleBy,
    SolverName,
    TableFormat,
)


def _argument(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind, typer.Argument(metavar=metavar, help=text, show_default=False)]


def _option(panel: str, kind: Any, spelling: str, text: str) -> Any:
    """`spelling` is the option's names and then, if it takes one, its value, as --help shows them."""
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :]) or " "
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)]


_model, _components, _columns, _preparing, _outliers, _writing, _reading, _running = (
    partial(_option, panel)
    for panel in ("Model", "Components", "Columns", "Preparing rows", "Outliers", "Writing", "Reading", "Running")
)
_text, _whole, _flag, _texts = str | None, int | None, bool | None, list[str] | None

OPTIONS: dict[str, Any] = {
    "inputs": _argument(_texts, "INPUT", "Files, globs or folders, read as one table; - is standard input."),
    "model_file": _argument(str, "MODEL", "A saved model."),
    "model_files": _argument(list[str], "MODEL", "Models fitted with --mergeable."),
    "model": _model(str, "-m --model MODEL", "The model that `fit --save-model` wrote."),
    "k": _components(
        _text, "-k --components N", "How many to keep: a number, all or auto. Default: 2; in merge, the models'."
    ),
    "keep_variance": _components(
        float | None, "--keep-variance SHARE", "Keep the fewest that hold this share, such as 0.95."
    ),
    "scale": _components(_flag, "--scale/--no-scale", "Divide each column by its standard deviation; for mixed units."),
    "scale_by": _components(ScaleBy | None, "--scale-by KIND", "sd (as --scale), pareto (its root) or range."),
    "center": _components(_flag, "--center/--no-center", "Subtract each column's mean. Default: on."),
    "whiten": _components(_flag, "--whiten/--no-whiten", "Give the scores unit variance."),
    "rotate": _components(
        _text, "--rotate METHOD", f"{', '.join(ROTATIONS)}: rotate to simple structure, as RC1, RC2…"
    ),
    "solver": _components(SolverName, "--solver NAME", "auto (the fastest exact one), eigen, svd or iterative."),
    "robust": _components(bool, "--robust", "Set wild rows aside, up to a quarter of them, and fit the rest."),
    "align_to": _components(_text, "--align-to MODEL", "Point each component the way it does in an earlier model."),
    "columns": _columns(
        _texts, "-c --columns LIST", "The features: names, globs, positions and ranges, as in x,t_*,3-7,A1:O5."
    ),
    "exclude": _columns(_texts, "-x --exclude LIST", "Columns to leave out altogether."),
    "label": _columns(_texts, "--label LIST", "Columns to carry with their rows and not analyse."),
    "categorical": _columns(_texts, "--categorical LIST", "Text or coded columns to use as features, or all."),
    "drop_rows": _columns(
        _texts, "--drop-rows LIST", "The file's rows to leave out, by their labels: names and globs."
    ),
    "metadata": _columns(_text, "--metadata FILE", "A table of further labels, joined by sample name."),
    "missing": _preparing(
        MissingPolicy | None,
        "--missing POLICY",
        "drop, error, mean, impute or pairwise. Default: drop or the model's; in outliers, impute.",
    ),
    "weights": _preparing(_text, "--weights COLUMN", "How much each row counts; whole numbers are frequencies."),
    "transpose": _preparing(bool, "--transpose", "The samples are in columns, the features in rows."),
    "matrix": _preparing(_whole, "--matrix N", "The table is the correlation or covariance matrix of N rows."),
    "normalize": _preparing(
        Normalization | None, "--normalize KIND", "sum or l2: bring every sample to one total or length."
    ),
    "log": _preparing(bool, "--log", "Take log2(x + 1), after --normalize."),
    "steps": _preparing(_texts, "--step NAME[:ARGS]", "A further step; see `pcatool steps`. Repeatable, in order."),
    "top_features": _preparing(_whole, "--top-features N", "Keep only the N features of largest variance."),
    "confidence": _outliers(float, "--confidence LEVEL", "For all the statistics together. Default: 0.99."),
    "limits": _outliers(LimitsKind, "--limits KIND", "calibrated (the default, where the model has them) or theory."),
    "persist": _outliers(int, "--persist N", "Flag a row only if it is the Nth in succession beyond a limit."),
    "only_flagged": _outliers(bool, "--only-flagged", "Write only the outliers; with no label, number them."),
    "fail_above": _outliers(float | None, "--fail-above FRACTION", "Exit 3 if a larger share of rows is flagged."),
    "output": _writing(
        _text, "-o --output FILE", "The result; the extension picks the format. DIR/ gives numbered parts."
    ),
    "picture": _writing(str, "-o --output FILE", "A .png, .svg, .pdf or .html file."),
    "chart": _writing(
        ChartName | None, "--chart NAME", "scree, scores, biplot, circle, loadings, outliers, pairs or timeline."
    ),
    "loadings": _writing(_text, "--loadings FILE", "Each feature's weight in each component."),
    "loadings_kind": _writing(
        LoadingsKind | None, "--loadings-kind KIND", "weights, scaled, correlation, contribution or cos2."
    ),
    "variance": _writing(_text, "--variance FILE", "Each component's variance and share."),
    "table": _writing(
        _text, "--table FILE", "Sorted loadings and variances for a paper: .md, .html, .xlsx, .csv or -."
    ),
    "cutoff": _writing(float | None, "--cutoff SIZE", "Leave smaller loadings out of the table, such as 0.3."),
    "save_model": _writing(_text, "--save-model FILE", "The model, as JSON."),
    "mergeable": _writing(bool, "--mergeable", "Store in the model what `merge` needs."),
    "report": _writing(_text, "--report FILE", "A page (.html) or a one-sheet overview (.png, .svg, .pdf)."),
    "color_by": _writing(_text, "--color-by COLUMN", "The label that colours the points."),
    "shape_by": _writing(_text, "--shape-by COLUMN", "The label that shapes the points."),
    "name_by": _writing(_text, "--name-by COLUMN", "The label that is written beside the points."),
    "axes": _writing(_text, "--axes LIST", "The components to draw, as in 1,3."),
    "ellipses": _writing(bool, "--ellipses", "Draw a 95% ellipse around each group."),
    "title": _writing(_text, "--title TEXT", "The chart's title."),
    "size": _writing(_text, "--size SIZE", "Width and height, as in 89x70mm, 4x3in or 800x600px."),
    "out_dir": _writing(_text, "--out-dir DIR", "Write scores, loadings, variance and model.json there."),
    "output_format": _writing(
        TableFormat | None, "--output-format KIND", "csv, tsv, parquet, arrow, xlsx, jsonl or npy."
    ),
    "vector_output": _writing(_text, "--vector-output NAME", "Write the scores as one list column."),
    "diagnostics": _writing(bool, "--diagnostics", "Add each row's cos², contribution and reconstruction error."),
    "digits": _writing(_whole, "--digits N", "Round results to N significant digits."),
    "raw_text": _writing(bool, "--raw-text", "No apostrophe before CSV text that looks like a formula."),
    "json": _writing(bool, "--json", "Print the summary as JSON on standard output."),
    "delimiter": _reading(_text, "-d --delimiter MARK", "A character, tab, or space or tabs for runs of them."),
    "header": _reading(_flag, "--header/--no-header", "Whether the first row holds names."),
    "header_rows": _reading(_whole, "--header-rows N", "The header takes N rows; the first has the names."),
    "skip_rows": _reading(_whole, "--skip-rows N", "Lines of text or a sheet to skip above the table."),
    "skip_footer": _reading(_whole, "--skip-footer N", "Rows to skip at the end, such as totals."),
    "decimal": _reading(_text, "--decimal MARK", "The decimal mark: . or ,"),
    "thousands": _reading(_text, "--thousands MARK", "The thousands separator."),
    "ignore_suffix": _reading(bool, "--ignore-suffix", "Read a number without the flag or unit after it: 2.5 mg."),
    "quotes": _reading(Quotes | None, "--quotes HOW", "off: quotes are plain text. trust: a cell may span any lines."),
    "encoding": _reading(_text, "--encoding NAME", "Such as utf-8, utf-16 or cp1252."),
    "na_values": _reading(_texts, "--na-value TEXT", "A further word or number that means missing. Repeatable."),
    "sheet": _reading(_text, "--sheet NAME", "Which sheet, .npz array, .h5ad layer or kind of 10x feature."),
    "jobs": _running(_whole, "-j --jobs N", "Cores to use. Default: all that the process may."),
    "memory": _running(_text, "--memory SIZE", "Memory for data, such as 500MB. Default: 1GiB, less in a container."),
    "cluster": _running(_text, "--cluster ADDRESS", "Run on a Dask scheduler (tcp://host:8786), or local."),
    "quiet": _running(bool, "-q --quiet", "Print only warnings and errors."),
    "strict": _running(bool, "--strict", "Fail on a warning, before any file is replaced."),
    "debug": _running(bool, "--debug", "Show the traceback of a failure."),
}
