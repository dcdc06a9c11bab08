"""Users' names, short enough for a chart."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

from pcatool.wording import printable, shortened

_WIDEST = 100


def plain(text: str, width: int = 28) -> str:
    return shortened(printable(text), width).translate({0xFFFE: None, 0xFFFF: None})


def cut_apart(names: Sequence[str], width: int = 28) -> list[str]:
    """Each name with the part kept in which it differs from the one most like it."""
    whole = [plain(name, 2000) for name in names]
    shared = dict.fromkeys(whole, 0)
    for pair in pairwise(sorted(shared)):
        for name in pair:
            shared[name] = max(shared[name], len(commonprefix(pair)))  # noqa: RUF071
    cuts = {name: _cut(name, at, width) for name, at in shared.items()}
    uses = Counter(cuts.values())
    if width < _WIDEST and (alike := [name for name, cut in cuts.items() if uses[cut] > 1]):
        cuts.update(zip(alike, cut_apart(alike, width + 8), strict=True))
    return [cuts[name] for name in whole]


def _cut(name: str, differs_at: int, width: int) -> str:
    if len(name) <= width or differs_at < width - 6:
        return shortened(name, width)
    head = width // 3
    room = width - head - 1
    return f"{name[:head]}…{shortened(name[min(differs_at - 4, len(name) - room) :], room)}"
