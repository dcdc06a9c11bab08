"""Every option, declared once, under the name of the setting that it fills and in the order of --help.

A description of up to 53 characters fits on one line of 80 columns. A default that differs from one command to the
next is given in the command's docstring.
"""

from functools import partial
from typing import Annotated, Any

import typer

from pcatool.methods import ROTATIONS
from pcatool.settings import (
    BadRows,
    ChartName,
    LimitsKind,
    LoadingsKind,
    MissingPolicy,
    Normalization,
    Quotes,
    ScaleBy,
    SolverName,
    TableFormat,
    WeightsKind,
)


def _argument(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind, typer.Argument(metavar=metavar, help=text)]


def _option(section: str, kind: Any, spelling: str, text: str) -> Any:
    """`spelling` is the option's names and then, if it takes one, its value, as --help shows them."""
    names = [word for word in spelling.split() if word.startswith("-")]
    metavar = " ".join(spelling.split()[len(names) :])
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=text, rich_help_panel=section)]


# They change no result. They are taken so that one list of options serves for `fit` and these commands.
UNLISTED = {
    "outliers": ("whiten", "rotate", "solver", "matrix", "orient", "verbose"),
    "reconstruct": ("levels", "verbose"),
    "columns": ("time", "within", "verbose"),
    "impute": ("time", "within", "bad_rows", "verbose"),
    **dict.fromkeys(("transform", "plot", "steps"), ("verbose",)),
}
# What -h shows.
USUAL = {
    "fit": "inputs k scale columns exclude label categorical transpose steps output loadings save_model report",
    "transform": "inputs model label missing metadata output diagnostics quiet",
    "reconstruct": "inputs model output digits quiet",
    "show": "model_file loadings loadings_kind variance table cutoff json verbose",
    "columns": "inputs columns exclude label transpose delimiter na_values sheet json",
    "plot": "inputs model metadata picture chart axes color_by name_by arrows ellipses title size",
    "outliers": "inputs model k scale exclude label confidence persist only_flagged fail_above output quiet",
    "merge": "model_files k scale align_to loadings variance save_model quiet",
    "impute": "inputs columns exclude label output digits na_values quiet",
}

_model = partial(_option, "Model")
_components = partial(_option, "Components")
_columns = partial(_option, "Columns")
_shaping = partial(_option, "Time and shape")
_preparing = partial(_option, "Preparing rows")
_outliers = partial(_option, "Outliers")
_writing = partial(_option, "What to write")
_formatting = partial(_option, "How to write it")
_reading = partial(_option, "Reading")
_running = partial(_option, "Running")
_text = str | None
_whole = int | None
_flag = bool | None
_texts = list[str] | None

OPTIONS: dict[str, Any] = {
    "inputs": _argument(_texts, "INPUT", "Files, globs or folders, as one table; - is stdin."),
    "model_file": _argument(str, "MODEL", "A saved model."),
    "model_files": _argument(list[str], "MODEL", "Models fitted with --mergeable."),
    "model": _model(str, "-m --model MODEL", "The model that `fit --save-model` wrote."),
    "k": _components(_text, "-k --components N", "How many to keep: a number, all or auto."),
    "keep_variance": _components(float | None, "--keep-variance SHARE", "Keep enough to hold this share, as in 0.95."),
    "scale": _components(_flag, "--scale/--no-scale", "Give each column unit variance; for mixed units."),
    "scale_by": _components(ScaleBy | None, "--scale-by KIND", "sd (as --scale), pareto (the root of sd) or range."),
    "center": _components(_flag, "--center/--no-center", "Subtract each column's mean."),
    "whiten": _components(_flag, "--whiten/--no-whiten", "Give the scores unit variance."),
    "rotate": _components(_text, "--rotate METHOD", f"To simple structure: {', '.join(ROTATIONS)}."),
    "solver": _components(SolverName, "--solver NAME", "auto (the fastest exact), eigen, svd or iterative."),
    "robust": _components(bool, "--robust", "Fit without the wild rows, up to a quarter of all."),
    "align_to": _components(_text, "--align-to MODEL", "Point each component as in an earlier model."),
    "orient": _components(_texts, "--orient LIST", "A feature to load positively on each component."),
    "quantiles": _components(_whole, "--quantiles N", "Add PC1_quantile, from 1 to N; 5 gives fifths."),
    "columns": _columns(_texts, "-c --columns LIST", "Features, by name, glob or range: x,t_*,3-7,A1:O5."),
    "samples": _columns(_texts, "-c --columns LIST", "The samples to take, for a transposed model."),
    "exclude": _columns(_texts, "-x --exclude LIST", "Columns to leave out altogether."),
    "label": _columns(_texts, "--label LIST", "Columns to carry with their rows and not analyse."),
    "categorical": _columns(_texts, "--categorical LIST", "Text or coded columns to use as features, or all."),
    "drop_rows": _columns(_texts, "--drop-rows LIST", "Rows to leave out, by label: names and globs."),
    "metadata": _columns(_text, "--metadata FILE", "A table of further labels, joined by sample name."),
    "metadata_key": _columns(_text, "--metadata-key COLUMN", "The column that --metadata is joined on."),
    "pivot": _shaping(_texts, "--pivot NAMES,VALUES", "Read a long table: each of NAMES is a feature."),
    "time": _shaping(_texts, "--time LABEL", "What orders a series, or none. Default: the dates."),
    "within": _shaping(_texts, "--within LABEL", "Keep one series for each firm, site or the like."),
    "by": _shaping(_text, "--by LABEL[:PERIOD]", "Fit each group, or each month of date:month."),
    "missing": _preparing(MissingPolicy | None, "--missing POLICY", "drop, error, mean, impute or pairwise."),
    "weights": _preparing(_text, "--weights COLUMN", "Each row's weight."),
    "weights_are": _preparing(
        WeightsKind | None, "--weights-are KIND", "relative, or counts (the default for whole numbers)."
    ),
    "transpose": _preparing(bool, "--transpose", "The samples are in columns, the features in rows."),
    "matrix": _preparing(_whole, "--matrix N", "Read a correlation or covariance matrix of N samples."),
    "normalize": _preparing(Normalization | None, "--normalize KIND", "Give all rows one total (sum) or length (l2)."),
    "log": _preparing(bool, "--log", "Take log2(x + 1)."),
    "steps": _preparing(_texts, "--step NAME[:ARGS]", "A step from `pcatool steps`. Repeatable, in order."),
    "top_features": _preparing(_whole, "--top-features N", "Keep only the N features of largest variance."),
    "confidence": _outliers(float, "--confidence LEVEL", "For all the statistics together. Default: 0.99."),
    "limits": _outliers(LimitsKind, "--limits KIND", "calibrated (default, if the model is) or theory."),
    "persist": _outliers(int, "--persist N", "Flag only after N successive rows beyond a limit."),
    "only_flagged": _outliers(bool, "--only-flagged", "Write only the outliers; with no label, number them."),
    "fail_above": _outliers(float | None, "--fail-above FRACTION", "Exit 3 if a larger share of rows is flagged."),
    "output": _writing(_text, "-o --output FILE", "The result: .csv, .parquet etc., or DIR/ for parts."),
    "picture": _writing(str, "-o --output FILE", "A .png, .svg, .pdf or .html file."),
    "chart": _writing(
        ChartName | None,
        "--chart NAME",
        "scree, scores, biplot, circle, loadings, outliers, pairs, timeline or associations.",
    ),
    "loadings": _writing(_text, "--loadings FILE", "Each feature's weight in each component."),
    "variance": _writing(_text, "--variance FILE", "Each component's variance and share."),
    "table": _writing(_text, "--table FILE", "Loadings for a paper: .md, .html, .tex, .xlsx or -."),
    "associations": _writing(_text, "--associations FILE", "How each label goes with the components, with p."),
    "save_model": _writing(_text, "--save-model FILE", "The model, as JSON."),
    "report": _writing(_text, "--report FILE", "A page (.html) or one sheet (.png, .svg, .pdf)."),
    "out_dir": _writing(_text, "--out-dir DIR", "Scores, loadings, variance and model.json."),
    "json": _writing(bool, "--json", "The summary as JSON, on standard output."),
    "output_format": _formatting(
        TableFormat | None, "--output-format KIND", "csv, tsv, parquet, arrow, xlsx, jsonl or npy."
    ),
    "digits": _formatting(_whole, "--digits N", "Round results to N significant digits."),
    "raw_text": _formatting(bool, "--raw-text", "Put no ' before CSV text that looks like a formula."),
    "vector_output": _formatting(_text, "--vector-output NAME", "Write the scores as one list column."),
    "diagnostics": _formatting(bool, "--diagnostics", "Add cos², contribution and reconstruction error."),
    "loadings_kind": _formatting(
        LoadingsKind | None, "--loadings-kind KIND", "weights, scaled, correlation, contribution or cos2."
    ),
    "cutoff": _formatting(float | None, "--cutoff SIZE", "Leave smaller loadings out of --table, as in 0.3."),
    "mergeable": _formatting(bool, "--mergeable", "Save a model that can be merged with others."),
    "color_by": _formatting(_text, "--color-by COLUMN", "The label that colours the points, or none."),
    "shape_by": _formatting(_text, "--shape-by COLUMN", "The label that shapes the points."),
    "name_by": _formatting(_text, "--name-by COLUMN", "The label to write beside the points, or none."),
    "arrows": _formatting(_texts, "--arrows LIST", "The features and numeric labels to draw as arrows."),
    "reference": _formatting(_texts, "--reference FILE", "Rows to draw faintly beneath those of the input."),
    "axes": _formatting(_text, "--axes LIST", "The components to draw, as in 1,3."),
    "ellipses": _formatting(bool, "--ellipses", "Draw a 95% ellipse around each group."),
    "title": _formatting(_text, "--title TEXT", "The chart's title."),
    "size": _formatting(_text, "--size SIZE", "Width and height, as in 89x70mm, 4x3in or 800x600px."),
    "delimiter": _reading(_text, "-d --delimiter MARK", "A character or tab; for runs of them, space or tabs."),
    "header": _reading(_flag, "--header/--no-header", "Whether the first row holds names."),
    "header_rows": _reading(_whole, "--header-rows N", "The header takes N rows; the first has the names."),
    "skip_rows": _reading(_whole, "--skip-rows N", "Lines of text or a sheet to skip above the table."),
    "skip_footer": _reading(_whole, "--skip-footer N", "Rows to skip at the end, such as totals."),
    "decimal": _reading(_text, "--decimal MARK", "The decimal mark: . or ,"),
    "thousands": _reading(_text, "--thousands MARK", "The thousands separator."),
    "ignore_suffix": _reading(bool, "--ignore-suffix", "Drop a flag or unit after a number, as in 2.5 mg."),
    "quotes": _reading(Quotes | None, "--quotes HOW", "off (plain text) or trust (cells may span any lines)."),
    "encoding": _reading(_text, "--encoding NAME", "Such as utf-8, utf-16 or cp1252."),
    "na_values": _reading(_texts, "--na-value TEXT", "A word or number that also means missing. Repeatable."),
    "levels": _reading(_texts, "--levels WORDS", "Answers to read as 1, 2, 3: Never,Sometimes,Often."),
    "sheet": _reading(_text, "--sheet NAME", "A sheet, .npz array, .h5ad layer or 10x feature kind."),
    "bad_rows": _reading(BadRows | None, "--bad-rows POLICY", "error (default), or skip: give them empty results."),
    "jobs": _running(_whole, "-j --jobs N", "Cores to use. Default: all that are available."),
    "memory": _running(_text, "--memory SIZE", "For data, as in 500MB. Default: at most 1GiB."),
    "cluster": _running(_text, "--cluster ADDRESS", "Run on a Dask scheduler (tcp://host:8786), or local."),
    "quiet": _running(bool, "-q --quiet", "Print only warnings and errors."),
    "verbose": _running(bool, "-v --verbose", "Add the solver, adequacy and other rules for k."),
    "strict": _running(bool, "--strict", "Fail on a warning, before any file is replaced."),
    "debug": _running(bool, "--debug", "Show the traceback of a failure."),
}
