"""From a specification to the bytes of an SVG, PNG or PDF file of a given size."""

import re
from typing import NamedTuple

import vl_convert

from pcatool.records import Log
from pcatool.report.figures.charts.style import CONFIG, FONT_SIZE, Spec, as_json
from pcatool.report.figures.options import Size

_PRINT_DPI, _SCREEN_DPI, _POINTS_PER_INCH = 300, 96, 72
_SMALLEST_POINTS = 5
_MOST_LETTERS_TRIED = 300
_SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'


class Drawing(NamedTuple):
    svg: str
    size: tuple[float, float]


def drawn(spec: Spec) -> Drawing:
    svg = vl_convert.vegalite_to_svg(as_json(spec | {"background": "white"}), allowed_base_urls=[])
    box = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert box
    return Drawing(svg, (float(box[1]), float(box[2])))


def file_of(kind: str, drawing: Drawing, size: Size | None, sharpness: float, log: Log) -> bytes:
    """`sharpness` multiplies the pixels of a PNG that was given no size."""
    if kind != "svg" and (lacking := _lacking_letters(drawing.svg)):
        log.warn(
            f"no installed font has {' '.join(lacking[:8])}{' …' * (len(lacking) > 8)}, so the picture cannot show "
            "them; install a font that does, such as Noto, or write .svg or .html"
        )
    if size is None:
        if kind == "png":
            return vl_convert.svg_to_png(drawing.svg, scale=sharpness)
        return drawing.svg.encode() if kind == "svg" else vl_convert.svg_to_pdf(drawing.svg)
    (width, height), inches = size.pixels, [side / _SCREEN_DPI for side in size.pixels]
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
    letters = [one for one in dict.fromkeys(svg) if one > "\u017f" and one.isprintable() and one not in "−…η"]
    absent = look("\U0010fffd") if letters else b""
    return [letter for letter in letters[:_MOST_LETTERS_TRIED] if look(letter) == absent]
