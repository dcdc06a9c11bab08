"""Charts as still pictures: one chart, or a sheet of six."""

import re
import textwrap
from typing import NamedTuple

import vl_convert

from pcatool.records import Log
from pcatool.report.figures.charts.catalogue import chart_of, names_for
from pcatool.report.figures.charts.scene import ELLIPSES, POINTS, Scene, as_records
from pcatool.report.figures.charts.style import CONFIG, FONT_SIZE, MUTED, Spec, as_json, sentences, word
from pcatool.report.figures.headings import overview_of, title_of
from pcatool.report.figures.options import Size
from pcatool.report.names import plain
from pcatool.report.outcome import Outcome
from pcatool.wording import shortened

_ON_SHEET = ("scree", "scores", "biplot", "circle", "loadings", "outliers")
_LEAST_AREA = 110
_PRINT_DPI, _SCREEN_DPI, _POINTS_PER_INCH = 300, 96, 72
_SMALLEST_POINTS = 5
_MOST_LETTERS_TRIED = 300
_SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'


class Drawing(NamedTuple):
    svg: str
    size: tuple[float, float]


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
    return file_of(kind, drawing, size, 2.5 if chart else 1.5, log)


def _drawn(scene: Scene, spec: Spec, words: Spec) -> Drawing:
    paint, data = scene.paint, scene.datasets | {ELLIPSES: scene.paint.ellipses}
    if paint.fields:
        data[POINTS] = [row | more for row, more in zip(data[POINTS], as_records(paint.fields), strict=True)]
    params = [{"name": "words", "value": words | paint.words}]
    padding = 6 if scene.figure.size else 16
    return drawn(spec | {"config": CONFIG, "datasets": data, "params": params, "padding": padding})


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


def drawn(spec: Spec) -> Drawing:
    svg = vl_convert.vegalite_to_svg(as_json(spec | {"background": "white"}), allowed_base_urls=[])
    box = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert box
    return Drawing(svg, (float(box[1]), float(box[2])))


def file_of(kind: str, drawing: Drawing, size: Size | None, sharpness: float, log: Log) -> bytes:
    """`sharpness` multiplies the pixels of a PNG that was given no size."""
    if kind != "svg" and (lacking := _lacking_letters(drawing.svg)):
        log.warn(
            f"no installed font has {shortened(' '.join(lacking), 17)}, so the picture cannot show them; "
            "install a font that does, such as Noto, or write .svg or .html"
        )
    if size is None:
        if kind == "png":
            return vl_convert.svg_to_png(drawing.svg, scale=sharpness)
        return drawing.svg.encode() if kind == "svg" else vl_convert.svg_to_pdf(drawing.svg)
    width, height = size.pixels
    inches = [side / _SCREEN_DPI for side in size.pixels]
    zoom = min(width / drawing.size[0], height / drawing.size[1])
    if (points := FONT_SIZE * zoom * _POINTS_PER_INCH / _SCREEN_DPI) < _SMALLEST_POINTS:
        log.warn(f"at this --size the text is only {points:.1f} pt high; give a larger one")
    if kind == "svg":
        return _framed(drawing, size.width, size.height, size.unit).encode()
    if kind == "pdf":
        return vl_convert.svg_to_pdf(_framed(drawing, inches[0] * _POINTS_PER_INCH, inches[1] * _POINTS_PER_INCH))
    # The converter takes a unit for a point, and drops a fraction of a pixel.
    dpi = _SCREEN_DPI if size.unit == "px" else _PRINT_DPI
    across, down = ((round(side * dpi) + 0.25) * _POINTS_PER_INCH / dpi for side in inches)
    return vl_convert.svg_to_png(_framed(drawing, across, down), ppi=dpi)


def _framed(drawing: Drawing, width: float, height: float, unit: str = "") -> str:
    """In the middle of a white frame, as large as fits."""
    zoom = min(width / drawing.size[0], height / drawing.size[1])
    across, down = width / zoom, height / zoom
    left, top = (drawing.size[0] - across) / 2, (drawing.size[1] - down) / 2
    frame = f'width="{width:g}{unit}" height="{height:g}{unit}" viewBox="{left:g} {top:g} {across:g} {down:g}"'
    white = f'<rect x="{left:g}" y="{top:g}" width="{across:g}" height="{down:g}" fill="white"/>'
    return f"{_SVG} {frame}>{white}{drawing.svg.partition('>')[2]}"


def _lacking_letters(svg: str) -> list[str]:
    """Those that come out just as a character that no font has."""

    def look(letter: str) -> bytes:
        text = f'<text x="4" y="18" font-size="16" font-family="{CONFIG["font"]}">{letter}</text>'
        return vl_convert.svg_to_png(f'{_SVG} width="24" height="24">{text}</svg>')

    # The bundled font has the Latin letters, and the signs that the charts themselves use.
    letters = [one for one in dict.fromkeys(svg) if one > "\u017f" and one.isprintable() and one not in "−…η≤"]
    absent = look("\U0010fffd") if letters else b""
    return [letter for letter in letters[:_MOST_LETTERS_TRIED] if look(letter) == absent]
