"""The table of loadings that papers print, with the variances and correlations of the components beneath."""

import html
import re
import textwrap
from typing import NamedTuple

import numpy as np

from pcatool.compute.interpret import communalities
from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.outcome import adequacy_words, preparation_of
from pcatool.report.terminal.console import padded, text_width
from pcatool.wording import counted, printable


class PaperTable(NamedTuple):
    header: list[str]
    names: list[str]
    figures: Array  # NaN is a blank cell.
    features: int  # How many of the rows are features.
    note: str

    def _cells(self) -> list[list[str]]:
        def text(figure: float) -> str:
            if np.isnan(figure):
                return ""
            return f"{figure:z.2f}" if abs(figure) < 1e6 else f"{figure:.3g}"  # With z, there is no -0.00.

        return [[printable(name), *map(text, row)] for name, row in zip(self.names, self.figures.tolist(), strict=True)]

    def as_text(self) -> str:
        rows = [self.header, *self._cells()]
        widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(padded(cell, widths[at], right=at > 0) for at, cell in enumerate(row)).rstrip() for row in rows
        ]
        loadings, beneath = lines[: self.features + 1], lines[self.features + 1 :]
        return "\n".join([*loadings, "", *beneath, "", *textwrap.wrap(printable(self.note), 80), ""])

    def as_markdown(self) -> str:
        def literal(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)", r"\\\g<0>", text)

        rows = [
            self.header,
            [":--", *["--:"] * (len(self.header) - 1)],
            *([literal(name), *rest] for name, *rest in self._cells()),
        ]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{literal(printable(self.note))}\n"

    def as_html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return (
                f"<tr><th>{html.escape(cells[0])}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells[1:])}</tr>\n"
            )

        rows = [row(cells, "td") for cells in self._cells()]
        return (
            '<!doctype html>\n<meta charset="utf-8">\n<title>Loadings</title>\n<style>\n'
            "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
            "thead, tbody { border-block: 1px solid }\n"
            "th, td { padding: .15em .7em; text-align: right; font-weight: normal }\n"
            "th:first-child { text-align: left }\n</style>\n"
            f"<table>\n<thead>{row(self.header, 'th')}</thead>\n<tbody>\n{''.join(rows[: self.features])}</tbody>\n"
            f"<tbody>\n{''.join(rows[self.features :])}</tbody>\n</table>\n<p>{html.escape(printable(self.note))}</p>\n"
        )


def paper_table(model: Model, cutoff: float) -> PaperTable:
    """Each feature stands with the component on which it loads most, the strongest first."""
    basis, total = model.basis, model.total_variance
    loadings = basis.pattern / np.sqrt(np.where(model.standard.active, model.standard.variance, 1.0))[:, None]
    sizes = np.abs(loadings)
    order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))
    below: dict[str, Array] = {}
    for stage, variances in {"Initial": basis.variances, "Rotated": basis.explained}.items():
        if stage == "Initial" or basis.rotation:
            below[f"{stage} variance"], below[f"{stage} % of variance"] = variances, 100 * variances / total
            below[f"{stage} cumulative %"] = np.minimum(100 * np.cumsum(variances) / total, 100)
    is_oblique = not np.allclose(basis.correlations, np.eye(model.k), atol=1e-6)
    if is_oblique:
        below |= {f"Correlation with {name}": row for name, row in zip(basis.names, basis.correlations, strict=True)}
    figures = np.block(
        [
            [np.where(sizes < cutoff, np.nan, loadings)[order], communalities(model)[order, None]],
            [np.array(list(below.values())), np.full((len(below), 1), np.nan)],
        ]
    )
    sentences = [
        f"{'Pattern loadings' if is_oblique else 'Loadings'} in standard units, from {counted(model.rows, 'row')}",
        ", ".join(preparation_of(model)),
        f"those under {cutoff:g} are left blank" if cutoff else "",
        *adequacy_words(model),
    ]
    names = [*(model.features[at] for at in order), *below]
    return PaperTable(
        ["feature", *basis.names, "communality"], names, figures, len(order), "; ".join(filter(None, sentences)) + "."
    )
