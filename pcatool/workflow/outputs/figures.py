"""A report or chart as one of a run's outputs."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack

from pcatool.compute.model import Model
from pcatool.errors import PcaError
from pcatool.io.output.publication import Publication
from pcatool.records import Log
from pcatool.report.figures.options import Figure
from pcatool.report.outcome import Outcome
from pcatool.settings import require

_KINDS = {".html": "html", ".htm": "html", ".png": "png", ".svg": "svg", ".pdf": "pdf"}
_BUNDLE = """
import sys, vl_convert
sys.stdout.buffer.write(vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").encode())
"""


class PictureFile:
    def __init__(self, publication: Publication, option: str, location: str, figure: Figure | None = None) -> None:
        extension = ".html" if location == "-" else os.path.splitext(location)[1].lower()
        require(extension in _KINDS, f"{option} {location}: the name must end in .html, .png, .svg or .pdf")
        self._figure = figure or Figure()
        is_page = self.is_page = _KINDS[extension] == "html"
        require(not (is_page and self._figure.size), "--size cannot go with a page", "write .png, .svg or .pdf")
        self._kind, self._target = _KINDS[extension], publication.add(option, location)
        self._library = _bundling(self._target.cleanup) if is_page else None

    def write(self, outcome: Outcome, model: Model, log: Log) -> None:
        from pcatool.report.figures.charts.scene import Scene

        scene = Scene(model, outcome.sample, self._figure, is_still=self._kind != "html", groups=outcome.groups)
        if self._figure.ellipses and scene.sample and not scene.paint.ellipses:
            log.warn("--ellipses has no effect: it needs a colour with groups of at least 4 rows; add --color-by LABEL")
        if self._library is None:
            from pcatool.report.figures.stills import picture

            self._target.write(picture(self._kind, outcome, scene, log))
        else:
            from pcatool.report.figures.page.page import page

            self._target.write(page(outcome, scene, log.warnings, self._library))


def _bundling(cleanup: ExitStack) -> Callable[[], str]:
    """Bundling the chart library takes a second and holds the interpreter, so it runs beside the fit."""
    import subprocess

    command = [sys.executable, "-P", "-c", _BUNDLE]
    bundler = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
    cleanup.callback(bundler.kill)

    def library() -> str:
        script = bundler.communicate()[0]
        if bundler.returncode:
            raise PcaError("the chart library could not be prepared", "check that vl-convert-python is installed")
        return script.decode()

    return library
