"""The outputs that describe a model: loadings, variance, report, and the model itself."""

import sys
from collections.abc import Collection

import numpy as np

from pcatool.compute.interpret import loadings_of
from pcatool.compute.model import Model
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.model_file import model_bytes
from pcatool.io.output.frames import Frame
from pcatool.io.output.publication import Publication
from pcatool.records import Log
from pcatool.report.account import Account
from pcatool.report.portrait import Portrait
from pcatool.settings import LoadingsKind, ModelOutputs, Writing, require
from pcatool.workflow.sinks import file_sink

PICTURE_KINDS = ("html", "png", "svg", "pdf")
_BUNDLE = """
import sys, vl_convert
sys.stdout.buffer.write(vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").encode())
"""


def loadings_frame(model: Model, kind: LoadingsKind | None) -> Frame:
    return Frame(["feature", *model.names], [arrays.texts_of(model.features), loadings_of(model, kind)])


def variance_frame(model: Model) -> Frame:
    figures = np.column_stack([model.explained, model.ratios, np.minimum(np.cumsum(model.ratios), 1.0)])
    return Frame(["component", "variance", "ratio", "cumulative"], [arrays.texts_of(model.names), figures])


class PictureFile:
    def __init__(self, publication: Publication, option: str, location: str) -> None:
        self._kind = "html" if location == "-" else location.rpartition(".")[2].lower().replace("htm", "html")[:4]
        require(self._kind in PICTURE_KINDS, f"{option} {location}: the name must end in .html, .png, .svg or .pdf")
        self._target = publication.add(option, location)
        self._bundler = None
        if self._kind == "html":
            import subprocess

            # Bundling the chart library takes a second and holds the interpreter, so it runs beside the fit.
            self._bundler = self._target.cleanup.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", "-c", _BUNDLE], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            )
            self._target.cleanup.callback(self._bundler.kill)

    def _library(self) -> str:
        assert self._bundler is not None
        script = self._bundler.communicate()[0]
        if self._bundler.returncode:
            raise PcaError("the chart library could not be prepared", "check that vl-convert-python is installed")
        return script.decode()

    def write(
        self, account: Account, model: Model, portrait: Portrait | None, log: Log, only: str | None = None
    ) -> None:
        from pcatool.report.pictures import picture

        self._target.write(picture(self._kind, account, model, portrait, log.warnings, self._library, only))


class ModelFiles:
    """Claims its destinations when it is made, the model's last, and fills them in `write`."""

    def __init__(
        self,
        publication: Publication,
        outputs: ModelOutputs,
        writing: Writing,
        log: Log,
        updates: Collection[str | None] = (),
    ) -> None:
        """`updates` are the input models that the saved one may replace."""
        self._kind = outputs.loadings_kind
        self._loadings, self._variance = (
            None if location is None else file_sink(publication, option, location, writing, log)
            for option, location in (("--loadings", outputs.loadings), ("--variance", outputs.variance))
        )
        self._model = (
            None if outputs.save_model is None else publication.add("--save-model", outputs.save_model, updates)
        )

    def write(self, model: Model) -> None:
        if self._loadings:
            self._loadings.write_frame(loadings_frame(model, self._kind))
        if self._variance:
            self._variance.write_frame(variance_frame(model))
        if self._model:
            self._model.write(model_bytes(model))
