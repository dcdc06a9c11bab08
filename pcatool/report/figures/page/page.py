"""The page as one file."""

import base64
import gzip
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import permutations

import jinja2

from pcatool.compute.component_count import advice_for
from pcatool.records import Column
from pcatool.report.figures.charts.catalogue import KINDS, chart_of, names_for
from pcatool.report.figures.charts.paint import color_paint, shape_paint
from pcatool.report.figures.charts.points import ELLIPSE_NOTE
from pcatool.report.figures.charts.samples import color_reading
from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.scree import kept_share
from pcatool.report.figures.charts.style import CONFIG, Axes, Spec, as_json, axis_title, sentences
from pcatool.report.figures.headings import overview_of, title_of
from pcatool.report.figures.page.tables import tables_of
from pcatool.report.meaning import advice_on_k, meaning_of
from pcatool.report.names import cut_apart, plain
from pcatool.report.outcome import Outcome, constant_features
from pcatool.report.row_sample import SampledLabel
from pcatool.wording import column_name, counted, listed, printable, with_counts

_SCRIPTS = ("charts.js", "tables.js", "pinning.js", "search.js", "zoom.js", "main.js")
_MOST_ABSENT = 30_000
_MOST_BYTES = 3_700_000  # Of data. The chart library and the page's own text take about 1 MB more.


def page(outcome: Outcome, scene: Scene, warnings: list[str], library: Callable[[], str]) -> bytes:
    model, sample, figure = scene.model, scene.sample, scene.figure
    names = names_for(scene)
    planes = list(permutations(scene.components, len(scene.plane)))
    # Two charts show every plane at once, and a lone chart keeps any other number of axes that it was given.
    moving = [
        name for name in names if KINDS[name].axes and name not in ("pairs", "associations") and len(figure.axes) < 3
    ]
    fixed = {name: chart_of(name, scene, figure.axes * bool(figure.chart)) for name in names if name not in moving}
    tables = [] if figure.chart else tables_of(scene)
    features = [one for one in sample.features if not sample.label(one.name)] if sample else []
    content = {
        "config": CONFIG,
        "datasets": scene.datasets,
        "fixed": {name: chart._asdict() for name, chart in fixed.items()},
        "views": {",".join(map(str, axes)): _view(scene, moving, axes) for axes in planes},
        "components": [{"at": at, "name": model.basis.names[at]} for at in scene.components],
        "statistics": [{"field": one.field, "name": one.name} for one in scene.judged.kinds] if sample else [],
        "noun": model.noun.title(),
        "blame": sample.blame if sample else [],
        "colorFeatures": [_painted(scene, feature) for feature in features],
        "absent": _absent(outcome, scene),
        "tables": tables,
        "ellipseNote": ELLIPSE_NOTE,
    }
    # The views differ so little that they pack to a small part of their size.
    packed = base64.b64encode(gzip.compress(as_json(content).encode(), 4, mtime=0)).decode()
    labels = _labels(scene, _MOST_BYTES - len(packed)) if sample else {}
    color = sample.color_label() if sample else None
    folder = files(__package__)
    template: jinja2.Template = jinja2.Template(folder.joinpath("page.html").read_text("utf-8"), autoescape=True)
    return template.render(
        title=title_of(outcome, figure),
        overview=overview_of(outcome, model),
        opening=sentences(
            kept_share(model), f"{model.basis.names[0]} {meaning_of(scene.features, 0)}.", advice_on_k(model)
        ),
        facts=_facts(outcome, scene, len(labels)),
        warnings=[plain(warning, 1000) for warning in warnings],
        charts={name: fixed.get(name) or chart_of(name, scene, scene.plane) for name in names},
        tables=tables,
        plane=scene.plane if moving and model.k > 1 else (),
        first_plane=",".join(map(str, scene.plane)),
        components={at: axis_title(model, at) for at in scene.components},
        labels=dict(zip(labels, cut_apart([column_name(name) for name in labels], 40), strict=True)),
        features=cut_apart([feature.name for feature in features], 40),
        noun=model.noun,
        chosen={"color": color and color.name, "shape": figure.shape_by},
        ellipses=figure.ellipses,
        packed=packed,
        label_data=f"[{','.join(labels.values())}]",
        style=folder.joinpath("page.css").read_text("utf-8"),
        script="\n".join(folder.joinpath(name).read_text("utf-8") for name in _SCRIPTS),
        library=library().replace("</script", "<\\/script"),
    ).encode()


def _view(scene: Scene, names: list[str], axes: Axes) -> Spec:
    labels = scene.sample.labels if scene.sample else []
    return {
        "charts": {name: chart_of(name, scene, axes)._asdict() for name in names},
        "colorReadings": [color_reading(scene, label, axes) for label in labels],
    }


def _labels(scene: Scene, room: int) -> dict[str, str]:
    """The JSON of each label by name. Where room is short, texts are cut, and then the last labels are left out."""
    labels, color = scene.rows.labels, scene.rows.color_label()
    needed = (color, scene.name_label, scene.rows.label(scene.figure.shape_by))
    order = sorted(range(len(labels)), key=lambda at: not any(labels[at] is label for label in needed))
    paints = {at: _painted(scene, labels[at]) | {"at": at, "times": labels[at].times} for at in order}
    for width in (200, 40, 16):
        found, used = {}, 0
        for at in order:
            texts = cut_apart([text or "" for text in labels[at].texts], width)
            # No "<" may reach the parser, or a label could end the script element.
            entry = as_json(paints[at] | {"texts": texts}).replace("<", "\\u003c")
            if (used := used + len(entry.encode())) > room:
                break
            found[at] = entry
        else:
            break
    return {labels[at].name: found[at] for at in sorted(found)}


def _painted(scene: Scene, label: SampledLabel) -> Spec:
    return {
        "name": plain(label.name, 80),
        "namesRows": label is scene.name_label,
        "color": color_paint(scene.rows, label, scene.components)._asdict(),
        "shape": shape_paint(label)._asdict(),
    }


def _absent(outcome: Outcome, scene: Scene) -> Spec:
    """Why the search may not find a name: for the columns that are known, and in general."""
    model, sample = scene.model, scene.sample
    shown = {scene.features.names[at] for at in scene.listed.tolist()}
    origins = set(model.recipe.origins)
    columns = {
        "is a label, and no feature": [column.name for column in outcome.labels],
        "was left out by a step": [name for name in model.recipe.inputs if name not in origins],
        "is too weak to be among the features on this page": [
            name for name in scene.features.names if name not in shown
        ],
        "is the opposite of its column's other answer": sorted(set(model.features) - set(scene.features.names)),
    }
    for column in outcome.ignored:
        columns.setdefault(f"was set aside ({column.reason})", []).append(column.name)
    unused = outcome.rows_read - outcome.rows_used
    is_partial = sample and len(sample.scores) < sample.rows
    general = sentences(
        f"The page has no {model.noun}s, since no table was given." if sample is None else "",
        f"The page holds only some of the {model.noun}s. {sample.note()}" if sample and is_partial else "",
        f"Not drawn, for gaps or for lack of weight or a past: {counted(unused, model.noun)}." if unused > 0 else "",
        *(f"Read as: {note}." for note in outcome.notes if "left out" in note or note.startswith("the top")),
    )
    known = {why: [plain(name, 80) for name in names[:_MOST_ABSENT]] for why, names in columns.items()}
    return {"columns": known, "general": printable(general)}


def _with_reasons(columns: Sequence[Column]) -> str:
    return listed([f"{column_name(column.name)} ({column.reason})" for column in columns], 20)


def _facts(outcome: Outcome, scene: Scene, labels: int) -> dict[str, str]:
    model, components, features = scene.model, len(scene.components), len(scene.listed)
    parts = [
        f"{labels} of {len(outcome.labels)} labels" if scene.sample and labels < len(outcome.labels) else "",
        f"{components} of {model.k:,} components" if components < model.k else "",
        f"{features:,} of {len(scene.loadings):,} features" if features < len(scene.loadings) else "",
    ]
    facts = {
        f"{model.noun.title()}s": f"{outcome.rows_used:,} used of {outcome.rows_read:,}",
        "Features": listed(cut_apart(model.features[:20], 60) + list(model.features[20:]), 20),
        "Labels": _with_reasons(outcome.labels),
        "Set aside": _with_reasons(outcome.ignored),
        "Constant": listed(constant_features(model), 20),
        "Read as": "; ".join(outcome.notes),
        "Missing cells": listed(with_counts(outcome.missing), 20),
        "Points shown": scene.sample.note() if scene.sample else "",
        "The page holds": ", ".join(filter(None, parts)),
        "Components to keep, by each rule": ", ".join(f"{rule} {k}" for rule, k in advice_for(model).items()),
    }
    return {name: printable(text) for name, text in facts.items() if text}
