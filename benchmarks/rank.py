"""How often each rule for k finds a planted rank: python -m benchmarks.rank."""

import warnings
from collections import Counter
from itertools import product

import numpy as np
from sklearn.decomposition import PCA

import pcatool
from pcatool.compute.component_count import advice_for

SHAPES = {"Tall": [(200, 10), (500, 30), (100, 50)], "Wide": [(30, 150), (50, 200), (40, 1000)]}
RANKS, STRENGTHS, REPEATS = (1, 3, 5), (0.2, 0.3, 0.5, 1.0), 10


def mle(values, scale):
    """It refuses wide tables, so those are turned, less the direction that centring removed."""
    standard = (values - values.mean(axis=0)) / (values.std(axis=0) if scale else 1)
    if len(standard) < standard.shape[1]:
        standard = standard.T @ np.linalg.svd(standard, full_matrices=False)[0][:, :-1]
    return PCA("mle").fit(standard).n_components_


if __name__ == "__main__":
    warnings.simplefilter("ignore", pcatool.PcaWarning)
    random = np.random.default_rng(2027)
    for number, ((kind, shapes), scale) in enumerate(product(SHAPES.items(), (False, True))):
        found = Counter()  # Like `mle` and `-k auto`, every rule keeps at least one component.
        trials = list(product(shapes, RANKS, STRENGTHS, range(REPEATS)))
        for (rows, columns), rank, strength, _ in trials:
            values = strength * random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
            values += random.normal(size=values.shape)
            rules = advice_for(pcatool.fit(values, "auto", scale=scale)._model) | {
                "scikit-learn `mle`": mle(values, scale)
            }
            found.update({rule: int(max(k, 1) == rank) for rule, k in rules.items()})
        if not number:
            print("| Tables | " + " | ".join(found) + " |\n|" + "---|" * (len(found) + 1))
        shares = " | ".join(f"{hits / len(trials):.0%}" for hits in found.values())
        print(f"| {kind}{', scaled' * scale} | {shares} |")
