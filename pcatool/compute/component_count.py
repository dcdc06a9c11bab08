"""How many components to keep."""

import math
import sys

import numpy as np

from pcatool.compute.model import Model, Noise
from pcatool.compute.rows import Array, spans
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import Standard
from pcatool.errors import PcaError
from pcatool.settings import Components

DEFAULT_K = 2
_ADVISED_SHARE = 0.9
_NEGLIGIBLE_SHARE = 1e-3
_TRIALS = 200
_WIDE_GAP = 8
_AFTER_THE_FIRST = 0.8  # Parallel analysis errs on the low side once the first component has taken its share.
# The 95 %, 99 % and 99.9 % points of the Tracy–Widom law.
_LENIENT, _USUAL, _STRICT = 0.98, 2.02, 3.27


def fixed_count(request: Components) -> int | None:
    """None if it depends on the table."""
    return None if request.keep_variance or request.k in ("all", "auto") else request.count or DEFAULT_K


def wanted_count(request: Components, standard: Standard, weight: float, variances: Array) -> int:
    """How many axes a solver must deliver, judging by the leading `variances` that it has so far."""
    if request.k == "all" or request.keep_variance == 1 or (request.k == "auto" and not variances.size):
        return sys.maxsize
    if request.k == "auto":
        above_floor = _above_floor(*_without_dependent(variances, standard), weight, standard)[0]
        return max(above_floor, int((variances > variances.mean()).sum()), 1)  # `signal_of` can only lower this.
    if request.keep_variance is not None:
        return _count_for_share(variances, float(standard.variance.sum()), request.keep_variance)
    return request.count or DEFAULT_K


def _count_for_share(variances: Array, total: float, share: float) -> int:
    """Or, if the known variances fall short, the fewest that could make up the rest."""
    goal, reached = (share - 1e-12) * total, np.cumsum(variances)
    if variances.size and variances[-1] > 0 and reached[-1] < goal:
        return len(variances) + int((goal - reached[-1]) / variances[-1]) + 1
    return int(np.searchsorted(reached, goal)) + 1


def signal_of(spectrum: Spectrum, weight: float, standard: Standard, categories: int) -> tuple[int, Noise]:
    """How many components rise above noise. Where the variances level off, that floor is the noise."""
    # Scaling shrinks the noise of the columns with most signal, so its level is no longer one number.
    axes = spectrum.axes if standard.scaled else None
    variances, width = _without_dependent(spectrum.variances, standard, categories)
    count, level = _above_floor(variances, width, weight, standard, axes)
    noise, has_floor = Noise(level, "floor"), count > 0 and _is_floor(variances, count)
    if count == 0 or (has_floor and not (standard.scaled or standard.indicators)):
        return count, noise
    if not has_floor:
        count = min(_dominant_count(variances), count)
        noise = Noise(float(variances[count:].sum()), "rest")
    if count and variances[count] <= variances.mean():  # Then chance would not let the next one pass either.
        return count, noise
    by_chance = _above_chance(variances, max(weight - 1, width), _AFTER_THE_FIRST)
    return by_chance if by_chance[0] > count or not count else (count, noise)


def _dominant_count(variances: Array) -> int:
    """The leading components that each outweigh all later ones together, as a yield curve's slope does.

    One huge component lifts the mean variance over these. The last few outweigh their rest even in noise.
    """
    remaining = np.cumsum(variances[::-1])[::-1]
    is_dominant = (2 * variances > remaining) & (remaining > _NEGLIGIBLE_SHARE * remaining[0])
    return _leading_true(is_dominant[: (len(variances) + 1) // 2])


def _is_floor(variances: Array, count: int) -> bool:
    """Whether the variances after `count` are many enough, or far enough down, to be believed as noise."""
    step = variances[count - 1] / max(variances[count], 1e-13 * variances[0])
    rest = len(variances) - count
    if rest >= count:
        return bool(count <= max(len(variances) / 4, 5) or step > 1.5)
    return bool(step > _WIDE_GAP and rest > 1)


def _without_dependent(variances: Array, standard: Standard, categories: int = 0) -> tuple[Array, int]:
    """The variances and the number of columns, less those of a few columns that follow, or nearly, from others."""
    variances = np.where(variances > 1e-13 * variances[0], variances, 0.0)
    # One level of each category follows from the others, though estimates or pairs may blur that.
    blurred = len(variances) - (int(standard.active.sum()) - categories) if standard.centered else 0
    dependent = min(max(int((variances == 0).sum()), blurred), len(variances) - 1)
    if 2 * dependent >= len(variances) + standard.indicators:  # The table is free of noise.
        return variances, int(standard.active.sum())
    real = variances[: len(variances) - dependent]
    last = real[::-1][: max(len(real) // 5, len(real) > 3) + 1]
    gaps = np.flatnonzero(last[1:] > _WIDE_GAP * last[:-1])
    dependent += int(gaps[-1]) + 1 if gaps.size else 0
    return variances[: len(variances) - dependent], int(standard.active.sum()) - dependent


def _above_floor(
    variances: Array, width: int, weight: float, standard: Standard, axes: Array | None = None
) -> tuple[int, float]:
    """Sequential tests of each variance against those after it (Kritchman and Nadler, 2008), and the last limit."""
    freedom = max(weight - 1, len(variances))
    remaining = np.cumsum(variances[::-1])[::-1]
    left_over, outside = standard.variance.copy(), standard.active.astype(float)
    limit = float(variances[-1])
    for count in range(len(variances) - 1):
        rows, columns = freedom - count, width - count
        level = remaining[count] / (rows * columns)
        if axes is not None:
            column_noise = np.maximum(left_over, 0) / np.maximum(outside, 1e-9)
            level *= _unevenness(column_noise[standard.active], columns / rows)
            if count < axes.shape[1]:
                left_over -= variances[count] * axes[:, count] ** 2
                outside -= axes[:, count] ** 2
        # A doubtful component is believed after a weak one, and not after a wide gap.
        after_weak = variances[count - 1] < 2 * level * _noise_edge(rows, columns, 0)
        margin = _LENIENT if after_weak else _STRICT
        limit = float(level * _noise_edge(rows, columns, margin if count else _USUAL))
        if variances[count] <= limit:
            return count, limit
    return len(variances) - 1, limit


def _noise_edge(rows: float, columns: float, margin: float) -> float:
    """The largest eigenvalue of XᵀX for unit noise, `margin` Tracy–Widom units above its centre."""
    a, b = (rows - 0.5) ** 0.5, (columns - 0.5) ** 0.5
    return float((a + b) ** 2 + margin * (a + b) * (1 / a + 1 / b) ** (1 / 3))


def _unevenness(noise: Array, aspect: float) -> float:
    """How much higher the edge is for these column variances than for equal ones (Silverstein, 1995)."""
    if not noise.any():
        return 1.0
    noise = np.sort(noise / noise.mean())[:: -(len(noise) // 256 + 1)]
    points = np.linspace(0, 1, 202)[1:-1] / noise[0]
    edge = (1 / points + aspect * (noise / (1 - points[:, None] * noise)).mean(axis=1)).min()
    return float(edge / (1 + aspect**0.5) ** 2)


@np.errstate(all="ignore")
def likeliest_count(variances: Array, rows: int) -> int:
    """The number of components with the largest evidence (Minka, 2000, equation 30), given every variance."""
    width, real = len(variances), int(np.count_nonzero(variances))
    if rows < width:
        raise PcaError("the likeliest number of components needs at least as many rows as features", "use auto")
    if real < width:  # The evidence for a model without noise is infinite.
        return real
    evidences, prior, kept_pairs = [-np.inf], 0.0, 0.0
    for count in range(1, width):
        kept = variances[:count]
        last = variances[count - 1]
        rest = variances[count:]
        half = (width - count + 1) / 2
        noise, parameters = rest.mean(), width * count - count * (count + 1) / 2
        prior += math.lgamma(half) - half * math.log(math.pi) - math.log(2)
        kept_pairs += np.log(last - rest).sum() + np.log(1 / last - 1 / kept[:-1]).sum()
        curvature = kept_pairs + len(rest) * np.log(1 / noise - 1 / kept).sum() + parameters * math.log(rows)
        likelihood = -rows / 2 * (np.log(kept).sum() + len(rest) * np.log(noise))
        volume = (parameters + count) / 2 * math.log(2 * math.pi) - count / 2 * math.log(rows)
        evidences.append(prior + likelihood + volume - curvature / 2)
    return int(np.argmax(evidences))


def advice_for(model: Model) -> dict[str, int]:
    """The k that each rule gives, the one behind `-k auto` first; nothing without the whole spectrum."""
    if model.signal is None:
        return {}
    variances, total = model.spectrum, model.total_variance
    width = int(model.standard.active.sum())
    long = max(model.weight - 1, width)
    aspect = len(variances) / long
    hard_threshold = (0.56 * aspect**3 - 0.95 * aspect**2 + 1.82 * aspect + 1.43) ** 2 * np.median(variances)
    stick = np.cumsum(1 / np.arange(len(variances), 0, -1))[::-1] / len(variances)
    return {
        "noise edge": model.signal,
        "parallel analysis": _above_chance(variances[variances > 1e-13 * variances[0]], long, 0.95)[0],
        "Gavish–Donoho": _leading_true(variances > hard_threshold),
        "Kaiser": _leading_true(variances > total / width),
        "broken stick": _leading_true(variances > total * stick),
        f"{_ADVISED_SHARE:.0%} of variance": _count_for_share(variances, total, _ADVISED_SHARE),
    }


def _leading_true(passed: Array) -> int:
    return len(passed) if passed.all() else int(passed.argmin())


def _above_chance(variances: Array, long: float, confidence: float) -> tuple[int, Noise]:
    """How many leading variances pass the same component's in that share of tables of pure noise (Horn, 1965).

    A random bidiagonal matrix has the same singular values as a whole table (Dumitriu and Edelman, 2002). The signs of
    its pivots count the eigenvalues above a value without finding them, so wide tables get as many trials as narrow.
    """
    random, ranks = np.random.default_rng(0), np.arange(len(variances))[:, None]
    main = random.chisquare(np.maximum(long - ranks, 1), (len(variances), _TRIALS))
    side = random.chisquare(len(variances) - 1 - ranks[:-1], (len(variances) - 1, _TRIALS))
    diagonal = main + np.pad(side, ((1, 0), (0, 0)))
    beside = np.pad(main[:-1] * side, ((1, 0), (0, 0)))
    units = diagonal.sum(axis=0) / variances.sum()

    def pass_chance(tried: Array, rank: Array | int) -> Array:
        values = tried[:, None] * units
        pivots, above = np.ones_like(values), np.zeros(values.shape, int)
        for entry, square in zip(diagonal, beside, strict=True):
            pivots = entry - values - square / pivots
            above += pivots >= 0
        return np.asarray((above <= rank).mean(axis=1) >= confidence)

    count = 0
    for batch in spans(len(variances) - 1, 32):
        count += _leading_true(pass_chance(variances[batch], ranks[batch]))
        if count < batch.stop:
            break
    levels = np.geomspace(variances[count], variances[count - 1] if count else variances.sum(), 64)
    return count, Noise(float(levels[pass_chance(levels, count).argmax()]), "chance")
