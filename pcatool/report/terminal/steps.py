"""What `pcatool steps` prints."""

import textwrap

from pcatool.compute.steps.chain import named_steps, parsed, settings_of
from pcatool.compute.steps.step import merges
from pcatool.report.documents import Document
from pcatool.report.terminal.console import Line


def steps_document() -> Document:
    return {
        "steps": [
            {
                "name": name,
                "does": kind.__doc__,
                "example": kind.example,
                "defaults": {key: getattr(kind, key) for key in settings_of(kind)},
                "merges": merges(parsed(kind.example)),
                "inverts": kind.inverts,
            }
            for name, kind in named_steps().items()
        ]
    }


def steps_summary(width: int) -> list[Line]:
    lines: list[Line] = []
    for step in steps_document()["steps"]:
        first, *rest = textwrap.wrap(step["does"], width - 14)
        can = ", ".join(verb for verb in ("merges", "inverts") if step[verb])
        lines += [[(f"{step['name']:<14}", "bold"), first], *([" " * 14 + line] for line in rest)]
        lines.append([(f"{'':<14}--step {step['example']}", "cyan"), (f"  ({can})" if can else "", "dim")])
    legend = "A step that merges can go with --mergeable. One that inverts is undone by `reconstruct`."
    return [*lines, [], *([(line, "dim")] for line in textwrap.wrap(legend, width))]
