"""Charts as files: one chart, a sheet of them all, or the interactive page."""

import textwrap
from collections.abc import Callable
from importlib.resources import files

import orjson
import vl_convert

from pcatool.compute.model import Model
from pcatool.errors import PcaError
from pcatool.report.charts import features, samples
from pcatool.report.charts.style import CONFIG, Chart, Spec, axis_title, plain
from pcatool.report.outcome import Outcome, constant_features, preparation_of
from pcatool.report.row_sample import MOST_COMPONENTS, RowSample
from pcatool.settings import Monitoring
from pcatool.wording import column_name, counted, listed, printable

_PIXELS_PER_POINT = 2.5


def _charts(model: Model, sample: RowSample | None, only: str | None, *, still: bool) -> dict[str, Chart]:
    makers: dict[str, Callable[[], Chart]] = {"scree": lambda: features.scree(model)}
    if sample:
        makers["scores"] = lambda: samples.scores(model, sample, still=still)
    if sample and model.k > 1:
        makers["biplot"] = lambda: samples.biplot(model, sample)
    if model.k > 1:
        makers["circle"] = lambda: features.circle(model)
    makers["loadings"] = lambda: features.loadings(model)
    if sample:
        makers["outliers"] = lambda: _outliers(model, sample)
    if sample and sample.associations:
        makers["labels"] = lambda: samples.association(model, sample)
    if only and only not in makers:
        raise PcaError(f"--chart {only} needs two components, and the model has one", "fit it with -k 2")
    return {name: make() for name, make in makers.items() if only in (None, name)}


def _outliers(model: Model, sample: RowSample) -> Chart:
    from pcatool.compute.monitoring.limits import limits_for  # It loads scipy, which no other chart needs.

    # Calibrated limits allow for what the reference did, so they would hide the reference's own outliers.
    monitoring = Monitoring(limits="theory" if sample.rows == model.rows else "calibrated")
    return samples.outliers(sample, limits_for(model, monitoring))


def picture(
    kind: str, outcome: Outcome, model: Model, warnings: list[str], library: Callable[[], str], only: str | None = None
) -> bytes:
    """`kind` is html, png, svg or pdf; `library` gives a page its JavaScript; `only` names a single chart."""
    sample = outcome.sample
    charts = _charts(model, sample, only, still=kind != "html")
    data = {samples.POINTS: samples.point_rows(sample) if sample else []}
    note = samples.sample_note(sample) if sample else ""
    if kind == "html":
        return _page(outcome, model, charts, data, note, warnings, library)
    if only:
        title = {"text": note, "fontSize": 11, "fontWeight": "normal", "orient": "bottom"}
        spec = charts[only].spec | ({"title": title} if note else {})
    else:
        spec = _sheet(outcome, model, charts, note)
    spec |= {"config": CONFIG, "datasets": data, "background": "white", "padding": 16}
    text = _json(spec)
    if kind == "svg":
        return vl_convert.vegalite_to_svg(text, allowed_base_urls=[]).encode()
    if kind == "pdf":
        return vl_convert.vegalite_to_pdf(text, allowed_base_urls=[])
    return vl_convert.vegalite_to_png(text, scale=_PIXELS_PER_POINT if only else 1.5, allowed_base_urls=[])


def _json(value: Spec) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _overview(outcome: Outcome, model: Model) -> str:
    size = f"{counted(outcome.rows_used, 'row')}, {counted(len(model.features), 'feature')}"
    return f"{size}; {', '.join(preparation_of(model))}."


def _title(outcome: Outcome) -> str:
    return f"Principal components of {plain(outcome.name.rpartition('/')[2], 60)}"


def _sheet(outcome: Outcome, model: Model, charts: dict[str, Chart], note: str) -> Spec:
    panels = []
    for chart in list(charts.values())[:6]:
        lines = textwrap.wrap(chart.reading, 78)
        lines += [" "] * (4 - len(lines))  # Equal heights keep the titles of a row in line.
        panels.append(chart.spec | {"title": {"text": chart.title, "subtitle": lines, "frame": "group"}})
    subtitle = plain(f"{_overview(outcome, model)} {note}", 200)
    return {
        "title": {"text": _title(outcome), "subtitle": subtitle, "fontSize": 20, "subtitleFontSize": 13, "offset": 24},
        "concat": panels,
        "columns": 2,
        "spacing": 36,
        "resolve": {"scale": dict.fromkeys(["color", "shape"], "independent")},
    }


def _page(
    outcome: Outcome,
    model: Model,
    charts: dict[str, Chart],
    data: Spec,
    note: str,
    warnings: list[str],
    library: Callable[[], str],
) -> bytes:
    import jinja2

    facts = {
        "Rows": f"{outcome.rows_used:,} used of {outcome.rows_read:,}",
        "Features": listed(model.features, 30),
        "Labels": listed([f"{column_name(column.name)} ({column.reason})" for column in outcome.labels], 20),
        "Set aside": listed([f"{column.name} ({column.reason})" for column in outcome.ignored], 20),
        "Constant": listed(constant_features(model), 20),
        "Read as": "; ".join(outcome.notes),
        "Missing cells": listed([f"{name} ({count:,})" for name, count in outcome.missing.items()], 20),
        "Points shown": note,
    }
    payload = {"config": CONFIG, "datasets": data, "specs": {name: chart.spec for name, chart in charts.items()}}
    template: jinja2.Template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        title=_title(outcome),
        overview=printable(_overview(outcome, model)),
        facts={name: printable(text) for name, text in facts.items() if text},
        warnings=[printable(warning) for warning in warnings],
        charts=charts,
        components=[axis_title(model, at) for at in range(min(model.k, MOST_COMPONENTS))],
        # No "<" may reach the parser, or a label could end the script element.
        payload=_json(payload).replace("<", "\\u003c"),
        library=library().replace("</script", "<\\/script"),
    ).encode()
