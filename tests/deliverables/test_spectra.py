"""Ranges of wavelengths, and scatter correction. The frozen answers are those of R's pls."""

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import ROOT, close, components, full_svd, lines

SPECTRA = pd.read_csv(ROOT / "sample_data/spectra.csv", index_col=0)


def test_msc_is_that_of_pls():
    close(pcatool.fit(SPECTRA, steps="msc").variance["variance"], [0.1868115518, 0.1165832861])
    scores = pcatool.fit(SPECTRA[:20], steps="msc").transform(SPECTRA[20:22])
    close(scores.abs(), [[0.1879987163, 0.2835213729], [0.1668298813, 0.6068217257]])


def test_msc_sizes_a_spectrum_with_gaps_by_the_cells_that_it_has():
    model = pcatool.fit(SPECTRA, steps="msc")
    row = 3 * SPECTRA.mean().to_frame().T + 5
    row.iloc[0, 5:20] = np.nan
    close(model.transform(row, missing="mean"), model.transform((row - 5) / 3, missing="mean"))
    assert np.abs(components(model.transform(row, missing="mean"))).max() < 0.05


def test_msc_refuses_a_flat_spectrum(pca):
    assert "flat" in pca.error("fit", lines("id,a,b,c / p,1,2,4 / q,2,2,2 / r,2,5,9 / s,1,3,4"), "--step", "msc")


@pytest.mark.parametrize("pattern", ["{}", "{}.0", "{} nm", "X{}"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_range_goes_by_value(pca, pattern, transposed):
    wavelengths = np.arange(1690, 1090, -10)
    table = SPECTRA.set_axis([pattern.format(one) for one in wavelengths], axis=1)
    (table.T.rename_axis("wavelength") if transposed else table).to_csv("t.csv")
    options = ["t.csv", "-c", "1204:1555,1650:", "-x", "1400:1450", *["--transpose"] * transposed]
    chosen = ((wavelengths >= 1204) & (wavelengths <= 1555) & (abs(wavelengths - 1425) > 25)) | (wavelengths >= 1650)
    scores = components(pca("fit", *options, "--step", "l2", "-o", "-", "--save-model", "m.json").table)
    values = table.to_numpy()[:, chosen]
    close(scores, full_svd(values / np.linalg.norm(values, axis=1, keepdims=True)).scores[:, :2])
    close(components(pca("transform", "t.csv", "-m", "m.json").table), scores)
    assert "in that range" in pca.error("fit", *options[:2], "400:700", *options[5:])


@pytest.mark.parametrize("step", ["msc", "snv", "l2"])
def test_changes_that_are_then_scaled_can_be_judged(pca, step):
    prices = ROOT / "sample_data/prices.csv"
    pca("fit", prices, "--step", "diff", "--step", step, "--save-model", "m.json")
    assert pca("outliers", prices, "-m", "m.json").table["q"][1:].notna().all()
