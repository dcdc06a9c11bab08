"""Charts as still pictures: one chart, or a sheet of six."""

import textwrap

from pcatool.records import Log
from pcatool.report.figures import vega as rendering
from pcatool.report.figures.charts.catalogue import chart_of, names_for
from pcatool.report.figures.charts.scene import ELLIPSES, POINTS, Scene, rows_of
from pcatool.report.figures.charts.style import CONFIG, MUTED, Spec, sentences, word
from pcatool.report.figures.headings import overview_of, title_of
from pcatool.report.names import plain
from pcatool.report.outcome import Outcome

_ON_SHEET = ("scree", "scores", "biplot", "circle", "loadings", "outliers")
_LEAST_AREA = 110


def picture(kind: str, outcome: Outcome, scene: Scene, log: Log) -> bytes:
    """`kind` is png, svg or pdf."""
    chart, size = scene.figure.chart, scene.figure.size
    if chart is None:
        # A sheet is laid out as ever, and then scaled.
        scene.figure = scene.figure._replace(size=None)
    spec, words = _sheet(outcome, scene) if chart is None else _single(chart, scene)
    drawing = _drawn(scene, spec, words)
    # Axes, legends and notes take what they need, which only drawing shows. The plot gets the rest.
    for _ in range(4 if chart and size else 0):
        assert chart and size
        spare = [wanted - taken for wanted, taken in zip(size.pixels, drawing.size, strict=True)]
        if max(map(abs, spare)) <= 1:
            break
        plot = spec["vconcat"][0]
        width, height = plot.get("width", scene.area[0]), plot.get("height", scene.area[1])
        scene.area = max(round(width + spare[0]), _LEAST_AREA), max(round(height + spare[1]), _LEAST_AREA)
        spec, words = _single(chart, scene)
        drawing = _drawn(scene, spec, words)
    return rendering.file_of(kind, drawing, size, 2.5 if chart else 1.5, log)


def _drawn(scene: Scene, spec: Spec, words: Spec) -> rendering.Drawing:
    paint, data = scene.paint, scene.datasets | {ELLIPSES: scene.paint.ellipses}
    if paint.fields:
        data[POINTS] = [row | more for row, more in zip(data[POINTS], rows_of(paint.fields), strict=True)]
    params = [{"name": "words", "value": words | paint.words}]
    padding = 6 if scene.figure.size else 16
    return rendering.drawn(spec | {"config": CONFIG, "datasets": data, "params": params, "padding": padding})


def _single(name: str, scene: Scene) -> tuple[Spec, Spec]:
    chart, figure = chart_of(name, scene, scene.figure.axes), scene.figure
    room = figure.size.pixels[0] - 12 if figure.size else scene.area[0] + 60
    words = {"note": _lines(chart.note, room / 4.9), "title": _lines(plain(figure.title or "", 300), room / 7.6)}
    note = {"text": word("note"), "fontSize": 10, "fontWeight": "normal", "color": MUTED, "orient": "bottom"}
    spec: Spec = {"vconcat": [chart.spec | ({"title": note} if chart.note else {})]}
    if figure.title:
        spec["title"] = {"text": word("title")}
    return spec, chart.words | words


def _lines(text: str, width: float) -> list[str]:
    return textwrap.wrap(text, int(width))


def _sheet(outcome: Outcome, scene: Scene) -> tuple[Spec, Spec]:
    words: Spec = {"title": title_of(outcome, scene.figure), "overview": plain(overview_of(outcome, scene.model), 200)}
    charts = {name: chart_of(name, scene, scene.figure.axes) for name in _ON_SHEET if name in names_for(scene)}
    readings = {name: _lines(sentences(chart.reading, chart.note), 88) for name, chart in charts.items()}
    tallest, panels = max(map(len, readings.values())), []
    for name, chart in charts.items():
        # Equal heights keep the titles of a row in line.
        words |= chart.words | {name: readings[name] + [" "] * (tallest - len(readings[name]))}
        panels.append(chart.spec | {"title": {"text": chart.title, "subtitle": word(name), "frame": "group"}})
    title = {"text": word("title"), "subtitle": word("overview"), "fontSize": 20, "subtitleFontSize": 13, "offset": 24}
    apart = {"scale": dict.fromkeys(["color", "shape", "xOffset"], "independent")}
    return {"title": title, "concat": panels, "columns": 2, "spacing": 36, "resolve": apart}, words
