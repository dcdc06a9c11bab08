"""The summaries that commands print."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from pcatool.compute.component_count import advice_for
from pcatool.compute.model import Model
from pcatool.records import Column
from pcatool.report.features import ShownFeatures
from pcatool.report.meaning import advice_on_k, meaning_of
from pcatool.report.names import cut_apart
from pcatool.report.outcome import Alarms, ByGroup, Outcome, SetAside, adequacy_words, constant_features, preparation_of
from pcatool.report.row_sample import STATISTICS
from pcatool.report.terminal.console import Line, clipped, number_text, table_lines, text_width, wrapped
from pcatool.wording import column_name, counted, listed, plural, with_counts

_MOST_KEPT_SHOWN = 10
_DROPPED_SHOWN = 3
_LOADINGS_SHOWN = 4
_GROUPS_SHOWN = 20
_WILD_SHOWN = 20
_LIMITS = {"calibrated": "calibrated on held-out {}s", "theory": "from theory"}
_MOST_LABELS = 4
_NAME_WIDTH, _NAMES_THAT_FIT = 32, 100


def heading(outcome: Outcome, features: int, width: int) -> list[Line]:
    rows = counted(outcome.rows_read, outcome.noun)
    if outcome.rows_used != outcome.rows_read:
        rows = f"{outcome.rows_used:,} of {rows}"
    facts = f": {rows}, {counted(features, 'feature')}"
    name = outcome.name if text_width(outcome.name + facts) <= width else "…" + outcome.name[len(facts) + 1 - width :]
    return [[(name, "bold"), facts]]


def reading_lines(outcome: Outcome, width: int) -> list[Line]:
    lines: list[Line] = []
    if outcome.labels:
        lines += wrapped("labels", _with_reasons(outcome.labels), width, most_lines=3)
    if outcome.ignored:
        lines += wrapped("set aside", _with_reasons(outcome.ignored), width, most_lines=3)
    if outcome.notes:
        lines += wrapped("read as", outcome.notes, width, most_lines=8, between="; ")
    if outcome.filled and outcome.missing:
        first, *rest = with_counts(outcome.missing)
        total = counted(sum(outcome.missing.values()), "missing cell")
        lines += wrapped("estimated", [f"{total}: {first}", *rest], width)
    return lines


def _with_reasons(columns: Sequence[Column]) -> list[str]:
    """Names grouped by reason, each group's after its last name; the rarest reasons come first."""
    groups = [list(group) for _, group in groupby(sorted(columns, key=lambda c: c.reason), lambda c: c.reason)]
    items = []
    for group in sorted(groups, key=len):
        names = cut_apart([column_name(column.name) for column in group[:4]], 30)
        more = f" and {len(group) - 4:,} more" if len(group) > 4 else ""
        items += [*names[:-1], f"{names[-1]}{more} ({group[0].reason})"]
    return items


def model_summary(outcome: Outcome, model: Model, width: int, *, verbose: bool) -> list[Line]:
    features = ShownFeatures(model)
    first_names = features.short_names(range(min(len(features.names), _NAMES_THAT_FIT)), _NAME_WIDTH)
    lines = heading(outcome, len(features.names), width)
    lines += wrapped("features", [*first_names, *features.names[_NAMES_THAT_FIT:]], width)
    lines += reading_lines(outcome, width)
    if constant := constant_features(model):
        lines += wrapped("constant", constant, width)
    lines += wrapped("prepared", preparation_of(model), width, most_lines=3)
    if outcome.aside:
        lines += _wild_rows(outcome.aside, outcome.noun, width)
    lines += [[], *_scree(model, width), [], *_meanings(model, features, width), []]
    if outcome.groups:
        lines += [*_groups(outcome.groups, model, width), []]
    if outcome.advises and model.signal is not None:
        lines += _sentence("how many", advice_on_k(model), width)
    if turns := outcome.turns:
        angles = [f"{name} {turn:.1f}°" for name, turn in zip(model.basis.names, turns, strict=False)]
        lines += wrapped("turned by", angles, width)
    if verbose:
        lines += _details(model, features, width)
    if outcome.next_step:
        lines += _sentence("next", outcome.next_step, width)
    return lines


def _sentence(heading: str, text: str, width: int) -> list[Line]:
    return wrapped(heading, text.split(), width, most_lines=6, between=" ")


def _meanings(model: Model, features: ShownFeatures, width: int) -> list[Line]:
    lines: list[Line] = []
    for at, name in enumerate(model.basis.names[:_LOADINGS_SHOWN]):
        for most_named in (4, 3, 2):  # As many as fit on two lines.
            meaning = meaning_of(features, at, _NAME_WIDTH, most_named)
            first, *rest = textwrap.wrap(meaning, width - 7, break_on_hyphens=False)
            if len(rest) < 2:
                break
        lines += [[(f"  {name}  ", "bold"), first], *([" " * 7 + line] for line in rest)]
    return lines


def _details(model: Model, features: ShownFeatures, width: int) -> list[Line]:
    lines: list[Line] = []
    for name, column in zip(model.basis.names[:_LOADINGS_SHOWN], features.loadings.T, strict=False):
        top = np.argsort(-np.abs(column).round(12), kind="stable")[:4]
        named = zip(column[top], features.short_names(top, _NAME_WIDTH), strict=True)
        lines += wrapped(f"{name} loads", [f"{weight:+.2g} {feature}" for weight, feature in named], width)
    if advice := advice_for(model):
        first, *others = (f"{rule} {k}" for rule, k in advice.items())
        lines += wrapped("k by rule", [f"{first} (-k auto)", *others], width, most_lines=3)
    if model.adequacy:
        shares = features.communalities[features.variance > 0]
        held = f"communalities {shares.min():.2f} to {shares.max():.2f}"
        lines += wrapped("adequacy", [*adequacy_words(model), held], width, most_lines=3, between="; ")
    share = model.discarded / model.total_variance
    percent = "under 0.1%" if 1e-12 < share < 5e-4 else f"{share:.1%}"
    lines += wrapped(
        "left out", [f"{percent} of the variance (reconstruction error {number_text(model.discarded)})"], width
    )
    return lines + wrapped("solver", [model.solver], width)


def _groups(groups: ByGroup, model: Model, width: int) -> list[Line]:
    names, facts = model.basis.names[:3], groups.facts
    furthest = sorted(range(len(facts)), key=lambda at: -facts[at].turns[0])[:_GROUPS_SHOWN]
    header = [column_name(groups.label), f"{model.noun}s", *names, *(f"{name} turn" for name in names)]
    rows = [
        [name, f"{rows:,}", *(f"{share:.1%}" for share in shares[:3]), *(f"{turn:.1f}°" for turn in turns[:3])]
        for name, rows, shares, turns in (facts[at] for at in sorted(furthest))
    ]
    which = f"the {len(rows)} of {len(facts):,} that turn most" if len(rows) < len(facts) else "each on its own"
    table = table_lines(header, rows, [at > 0 for at in range(len(header))], width - 2)
    return [[(f"  groups, {which}", "dim")], *(["  ", *line] for line in table)]


def _wild_rows(aside: SetAside, noun: str, width: int) -> list[Line]:
    names = list(map(str, aside.numbers))
    if len(aside.names) == len(names):
        names = [f"{number} ({clipped(name or '', 24)})" for number, name in zip(names, aside.names, strict=True)]
    start = f"{aside.total:,} set aside: {plural(aside.total, noun)} {names[0]}" if names else "none set aside"
    shown = names[1:_WILD_SHOWN] + [f"… ({aside.total - _WILD_SHOWN:,} more)"] * (aside.total > _WILD_SHOWN)
    return wrapped("wild rows" if noun == "row" else "wild ones", [start, *shown], width, most_lines=_WILD_SHOWN + 1)


def _scree(model: Model, width: int) -> list[Line]:
    dropped = model.spectrum[model.k :][: _DROPPED_SHOWN if model.k < _MOST_KEPT_SHOWN else 0]
    variances = np.append(model.basis.explained, dropped)
    names = [*model.basis.names, *(f"PC{number + 1}" for number in range(model.k, len(variances)))]
    shares = variances / model.total_variance
    cumulative, name_width = np.cumsum(shares), len(names[-1])
    lines: list[Line] = [[(f"  {'':{name_width}}  {'variance':>11}   share   total", "dim")]]
    for index, name in enumerate(names):
        if _MOST_KEPT_SHOWN - 1 <= index < model.k - 1 and model.k > _MOST_KEPT_SHOWN + 1:
            lines += [[("  …", "dim")]] if index == _MOST_KEPT_SHOWN else []
            continue
        figures = f"  {number_text(variances[index]):>11} {shares[index]:7.1%} {cumulative[index]:7.1%}  "
        bar = _bar(shares[index] / shares.max() * (min(width, 80) - name_width - 44))
        if index < model.k:
            lines.append([(f"  {name:{name_width}}", "bold"), figures, (bar, "cyan")])
        else:
            lines.append([(f"  {name:{name_width}}{figures}{bar}{'  not kept' if index == model.k else ''}", "dim")])
    return lines


def _bar(length: float) -> str:
    whole, eighths = divmod(max(round(8 * length), 1), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def applied_summary(outcome: Outcome, model: Model, action: str, width: int) -> list[Line]:
    lines = heading(outcome, len(model.features), width) + reading_lines(outcome, width)
    kept = f"{counted(model.k, 'component')} ({model.ratios.sum():.1%} of the model's variance)"
    return lines + wrapped(action, [kept], width)


def outlier_summary(alarms: Alarms, width: int) -> list[Line]:
    outcome, limits, flagged, blamed, model, persist, is_screening = alarms
    lines = heading(outcome, len(model.features), width) + reading_lines(outcome, width)
    if is_screening:
        fit = f"by {counted(model.k, 'component')} of its own {model.noun}s"
        without = [f"without {counted(model.set_aside, f'wild {model.noun}')}"] if model.set_aside else []
        lines += wrapped("screened", [fit, *without], width)
    bounds = [f"{kind.symbol} {number_text(bound)}" for kind, bound in zip(STATISTICS, limits.bounds, strict=False)]
    lines += wrapped(
        "limits", [*bounds, f"at {100 * limits.confidence:g}%", _LIMITS[limits.kind].format(model.noun)], width
    )
    share = f"{counted(flagged, model.noun)} ({alarms.share:.1%})"
    chance = f"against {100 * (1 - limits.confidence):.3g}% by chance"
    lines += wrapped("flagged", [share, f"each the last of {persist} in succession" if persist > 1 else chance], width)
    if blamed:
        lines += wrapped("blamed", with_counts(blamed), width, most_lines=1)
    return lines


def alarm_line(alarms: Alarms, fail_above: float) -> Line:
    outcome = alarms.outcome
    text = (
        f"{outcome.name}: {alarms.flagged:,} of {outcome.rows_used:,} {outcome.noun}s ({alarms.share:.1%}) "
        f"are outliers, above --fail-above {fail_above:g}; most blamed: {listed(list(alarms.blamed)[:3])}"
    )
    return [("alarm: ", "bold red"), text]


def preview(names: Sequence[str], rows: Sequence[Sequence[object]], width: int) -> list[Line]:
    if not rows:
        return []
    numeric = [isinstance(cell, float) for cell in rows[0]]
    # However many labels there are, the results must be in view.
    first_result = numeric.index(True) if True in numeric else 0
    shown = [at for at in range(len(names)) if at < _MOST_LABELS or at >= first_result]
    texts = [[number_text(cell) if isinstance(cell := row[at], float) else str(cell) for at in shown] for row in rows]
    table = table_lines([names[at] for at in shown], texts, [numeric[at] for at in shown], width)
    return [[], *table, [("These are the first rows. Save them all with -o FILE, or with > FILE.", "dim")]]
