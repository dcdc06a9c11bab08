"""The table of loadings that papers print, with the variances and correlations of the components beneath."""

import html
import re
import textwrap
from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.features import ShownFeatures
from pcatool.report.outcome import adequacy_words, preparation_of
from pcatool.report.terminal.console import padded, text_width
from pcatool.wording import counted, printable

_TEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After a line break, these would be its arguments.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_HTML_HEAD = """<!doctype html>
<meta charset="utf-8">
<title>Loadings</title>
<style>
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
thead, tbody { border-block: 1px solid }
th, td { padding: .15em .7em; text-align: right; font-weight: normal }
th:first-child { text-align: left }
</style>
"""
_LONGEST_TEX_NAME = 40  # Longer ones are wrapped.

Row = list[str]


class PaperTable(NamedTuple):
    header: Row
    names: list[str]
    descriptions: list[str]  # Of each line; empty where it has none.
    figures: Array  # NaN is a blank cell.
    features: int  # How many of the lines are features.
    note: str

    def _rows(self) -> tuple[list[Row], list[Row]]:
        """Those of the features, and those beneath."""
        rows = [
            [printable(f"{name}: {description}" if description else name), *map(_two_places, figures)]
            for name, description, figures in zip(self.names, self.descriptions, self.figures.tolist(), strict=True)
        ]
        return rows[: self.features], rows[self.features :]

    def as_text(self) -> str:
        loadings, beneath = self._rows()
        widths = [max(map(text_width, column)) for column in zip(self.header, *loadings, *beneath, strict=True)]

        def line(row: Row) -> str:
            return "  ".join(padded(cell, widths[at], right=at > 0) for at, cell in enumerate(row)).rstrip()

        note = textwrap.wrap(self.note, 80)
        return "\n".join([line(self.header), *map(line, loadings), "", *map(line, beneath), "", *note, ""])

    def as_markdown(self) -> str:
        def literal(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)", r"\\\g<0>", text)

        loadings, beneath = self._rows()
        rows = [self.header, [":--", *["--:"] * (len(self.header) - 1)]]
        rows += [[literal(name), *figures] for name, *figures in loadings + beneath]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{literal(self.note)}\n"

    def as_html(self) -> str:
        def line(row: Row, tag: str = "td") -> str:
            cells = "".join(f"<{tag}>{cell}</{tag}>" for cell in row[1:])
            return f"<tr><th>{html.escape(row[0])}</th>{cells}</tr>\n"

        bodies = "".join(f"<tbody>\n{''.join(map(line, rows))}</tbody>\n" for rows in self._rows())
        table = f"<table>\n<thead>{line(self.header, 'th')}</thead>\n{bodies}</table>\n"
        return f"{_HTML_HEAD}{table}<p>{html.escape(self.note)}</p>\n"

    def as_latex(self) -> str:
        """It needs no package."""

        def line(row: Row) -> str:
            figures = (cell.replace("-", "$-$") for cell in row[1:])
            return " & ".join([row[0].translate(_TEX), *figures]) + r" \\"

        loadings, beneath = self._rows()
        first = r"p{0.45\linewidth}" if any(len(row[0]) > _LONGEST_TEX_NAME for row in loadings) else "l"
        lines = [r"\begin{table}", r"\centering\small", rf"\begin{{tabular}}{{{first}{'r' * (len(self.header) - 1)}}}"]
        for rows in ([self.header], loadings, beneath):
            lines += [r"\hline", *map(line, rows)]
        lines += [r"\hline", r"\end{tabular}", rf"\caption{{{self.note.translate(_TEX)}}}", r"\end{table}"]
        return "\n".join(lines) + "\n"


def _two_places(figure: float) -> str:
    if np.isnan(figure):
        return ""
    return f"{figure:z.2f}" if abs(figure) < 1e6 else f"{figure:.3g}"  # With z, there is no -0.00.


def paper_table(model: Model, cutoff: float) -> PaperTable:
    """Each feature stands with the component on which it loads most, the strongest first."""
    shown, basis = ShownFeatures(model), model.basis
    loadings = shown.pattern / np.sqrt(np.where(shown.variance > 0, shown.variance, 1.0))[:, None]
    sizes = np.abs(loadings)
    order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))
    beside = {"communality": shown.communalities}
    if model.adequacy and (adequacies := model.adequacy.by_feature) is not None:
        beside["MSA"] = np.where(model.standard.active, adequacies, np.nan)
    is_oblique = not np.allclose(basis.correlations, np.eye(model.k), atol=1e-6)
    beneath = _variance_lines(model)
    if is_oblique:
        beneath |= {f"Correlation with {name}": row for name, row in zip(basis.names, basis.correlations, strict=True)}
    upper = np.column_stack([np.where(sizes < cutoff, np.nan, loadings), *beside.values()])[order]
    lower = np.pad(list(beneath.values()), ((0, 0), (0, len(beside))), constant_values=np.nan)
    origins, described = model.recipe.origins, model.read_spec.descriptions
    notes = [
        f"{'Pattern loadings' if is_oblique else 'Loadings'} in standard units, from {counted(model.rows, model.noun)}",
        ", ".join(preparation_of(model)),
        f"those under {cutoff:g} are left blank" if cutoff else "",
        *adequacy_words(model),
    ]
    return PaperTable(
        header=["feature", *basis.names, *beside],
        names=[*(shown.names[at] for at in order), *beneath],
        descriptions=[described.get(origins[at], "") for at in shown.positions[order]] + [""] * len(beneath),
        figures=np.vstack([upper, lower]),
        features=len(order),
        note=printable("; ".join(filter(None, notes)) + "."),
    )


def _variance_lines(model: Model) -> dict[str, Array]:
    stages = {"Initial": model.basis.variances}
    if model.basis.rotation:
        stages["Rotated"] = model.basis.explained
    lines = {}
    for stage, variances in stages.items():
        percents = 100 * variances / model.total_variance
        lines[f"{stage} variance"] = variances
        lines[f"{stage} % of variance"] = percents
        lines[f"{stage} cumulative %"] = np.minimum(np.cumsum(percents), 100)
    return lines
