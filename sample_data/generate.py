"""Writes the synthetic sample tables: python sample_data/generate.py."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
# Each sensor's usual level, and its swing.
SENSORS = {
    "inlet_temp": (60, 2),
    "outlet_temp": (85, 3),
    "pressure": (4.2, 0.1),
    "flow": (120, 6),
    "motor_current": (31, 1.5),
    "vibration": (2.4, 0.2),
    "coolant_flow": (45, 2),
    "valve": (55, 4),
}


def sensors(random):
    """Three slow causes drive eight sensors. On the last day one sensor drifts, and another dies."""
    mixing = random.normal(size=(3, len(SENSORS)))
    mixing /= np.linalg.norm(mixing, axis=0)
    levels, swings = np.transpose(list(SENSORS.values()))
    periods = {"reference": ("2026-02-22", 7), **{f"2026-03-0{day}": (f"2026-03-0{day}", 1) for day in (1, 2, 3)}}
    (HERE / "sensors").mkdir(exist_ok=True)
    for name, (start, days) in periods.items():
        causes = random.normal(size=(96 * days, 3))
        for row in range(1, len(causes)):
            causes[row] = 0.6 * causes[row - 1] + 0.8 * causes[row]
        values = causes @ mixing + 0.2 * random.normal(size=(len(causes), len(SENSORS)))
        table = pd.DataFrame(values * swings + levels, columns=list(SENSORS))
        if name == "2026-03-03":
            table.loc[60:, "coolant_flow"] += 4
            table.loc[80:, "vibration"] = np.nan
        table.insert(0, "time", pd.date_range(start, periods=len(table), freq="15min"))
        table.round(dict.fromkeys(SENSORS, 2)).to_csv(HERE / f"sensors/{name}.csv", index=False)


def expression(random):
    """Counts of 400 genes in 12 samples of uneven depth; the treatment moves 60 genes."""
    names, treated = [f"S{number:02}" for number in range(1, 13)], np.arange(12) % 2
    effect = np.where(np.arange(400) < 60, random.normal(0, 1.2, 400), 0)
    logs = random.normal(5, 1, (400, 1)) + np.outer(effect, treated) + random.normal(0, 0.15, (400, 12))
    counts = random.poisson(np.exp(logs) * random.uniform(0.5, 2, 12))
    genes = pd.Index([f"G{number:03}" for number in range(400)], name="gene")
    pd.DataFrame(counts, genes, names).to_csv(HERE / "counts.csv")
    conditions = np.where(treated, "treated", "control")
    pd.DataFrame({"sample": names, "condition": conditions}).to_csv(HERE / "samples.csv", index=False)


def embeddings(random):
    values = (random.normal(size=(200, 32)) * 0.85 ** np.arange(32)) @ np.linalg.qr(random.normal(size=(32, 32)))[0]
    vectors = pa.FixedSizeListArray.from_arrays(values.astype(np.float32).ravel(), 32)
    pq.write_table(pa.table({"doc_id": np.arange(200), "embedding": vectors}), HERE / "embeddings.parquet")


def metabolites(random):
    """Peak areas of 30 compounds in 24 samples, run in two batches. Areas under the detection limit are blank."""
    batch, case = np.repeat([1, 2], 12), np.arange(24) % 2
    logs = random.normal(9, 1.2, 30) + random.normal(0, 0.2, (24, 30)) + random.normal(0, 0.3, (24, 1))
    logs += np.outer(batch, random.normal(0, 0.6, 30)) + np.outer(case, random.normal(0, 0.8, 30) * (np.arange(30) < 8))
    table = pd.DataFrame(np.exp(logs).round(), columns=[f"m{number:02}" for number in range(30)])
    labels = {
        "sample": [f"P{number:02}" for number in range(24)],
        "batch": batch,
        "group": np.where(case, "case", "control"),
    }
    pd.DataFrame(labels).join(table.where(table > 1200).astype("Int64")).to_csv(HERE / "metabolites.csv", index=False)


def species(random):
    """Counts of 20 species at 30 sites along a gradient of moisture."""
    moisture = np.sort(random.uniform(0, 1, 30))
    suitability = np.exp(-(((moisture[:, None] - random.uniform(-0.2, 1.2, 20)) / 0.45) ** 2))
    counts = random.poisson(suitability * random.lognormal(2, 1, 20) * random.uniform(0.5, 2, (30, 1)))
    table = pd.DataFrame(counts, columns=[f"sp{number:02}" for number in range(20)])
    labels = {"site": [f"site{number:02}" for number in range(30)], "habitat": np.where(moisture < 0.5, "dry", "wet")}
    pd.DataFrame(labels).join(table).to_csv(HERE / "species.csv", index=False)
    soil = {"moisture": 10 + 50 * moisture, "ph": 7 - 2 * moisture + random.normal(0, 0.5, 30)}
    soil["slope"] = random.uniform(0, 25, 30)
    pd.DataFrame({"site": labels["site"], **soil}).round(1).to_csv(HERE / "soil.csv", index=False)


def spectra(random):
    """Mixtures of three compounds, each spectrum with a gain and a baseline of its own."""
    wavelengths = np.arange(1100, 1700, 10)
    bands = np.exp(-(((wavelengths - np.array([[1200], [1420], [1560]])) / 45) ** 2))
    values = random.dirichlet([4, 4, 4], 25) @ bands * random.uniform(0.7, 1.3, (25, 1)) + random.uniform(
        0, 0.3, (25, 1)
    )
    names = pd.Index([f"mix{number:02}" for number in range(25)], name="sample")
    table = pd.DataFrame(values + random.normal(0, 0.002, values.shape), names, [f"{nm}nm" for nm in wavelengths])
    table.round(4).to_csv(HERE / "spectra.csv")


def prices(random):
    """A year of six shares, moved by the market and by their two sectors."""
    market, sectors = random.normal(0, 0.01, (250, 1)), random.normal(0, 0.006, (250, 2)).repeat(3, axis=1)
    closes = random.uniform(20, 200, 6) * np.exp((market + sectors + random.normal(0, 0.004, (250, 6))).cumsum(axis=0))
    names = [f"{sector}_{number}" for sector in ("bank", "oil") for number in (1, 2, 3)]
    days = pd.bdate_range("2025-01-02", periods=250, name="date")
    pd.DataFrame(closes, days, names).round(2).to_csv(HERE / "prices.csv")


def yields(random):
    """Two years of a yield curve that wanders in three ways, newest first, as the US Treasury writes it."""
    years = {"3 Mo": 0.25, "6 Mo": 0.5, "1 Yr": 1, "2 Yr": 2, "3 Yr": 3, "5 Yr": 5, "7 Yr": 7, "10 Yr": 10, "30 Yr": 30}
    decay = np.array(list(years.values())) / 1.4
    slope = (1 - np.exp(-decay)) / decay
    shapes = np.array([np.ones(len(years)), slope - slope.mean(), slope - np.exp(-decay) - 0.15])
    days = pd.bdate_range("2024-01-02", "2025-12-31")
    calm = np.where(days.year == 2025, 0.6, 1)
    moves = random.normal(size=(len(days), 3)) * np.column_stack([0.05 * calm, [[0.06, 0.12]] * len(days)])
    curves = (np.array([4, -0.5, 0]) + moves.cumsum(axis=0)) @ shapes + random.normal(0, 0.002, (len(days), len(years)))
    table = pd.DataFrame(curves, pd.Index(days.strftime("%m/%d/%Y"), name="Date"), list(years))
    table[::-1].round(2).to_csv(HERE / "yields.csv")


def sensor_logs(_):
    """The reference's first three days and the last day, with one line for each reading."""
    units = dict(zip(SENSORS, ["°C", "°C", "bar", "l/min", "A", "mm/s", "l/min", "%"], strict=True))
    (HERE / "log").mkdir(exist_ok=True)
    for name in ("reference", "2026-03-03"):
        table = pd.read_csv(HERE / f"sensors/{name}.csv", index_col="time")[: 3 * 96].rename_axis(columns="sensor")
        lines = table.stack().dropna().rename("value").reset_index()
        lines.assign(unit=lines.sensor.map(units)).to_csv(HERE / f"log/{name}.csv", index=False)


def survey(random):
    """120 answers to a survey on travel to work."""
    urban, age = random.normal(size=120), random.integers(18, 70, 120)

    def noisy():
        return urban + random.normal(0, 0.7, 120)

    answers = {
        "respondent": np.arange(1001, 1121),
        "age": age,
        "commute_km": np.exp(2.2 - 0.5 * noisy()).round(1),
        "income": (18_000 + 500 * age + random.normal(0, 6000, 120)).round(-2).astype(int),
        "travels_by": np.array(["car", "train", "bike"])[np.searchsorted([0, 0.9], noisy())],
        "owns_car": np.where(noisy() < 0.5, "yes", "no"),
        "region": 1 + np.searchsorted([-0.6, 0.6], noisy()),
    }
    pd.DataFrame(answers).to_csv(HERE / "survey.csv", index=False)


def households(random):
    """What 200 households own, with their sampling weights."""
    wealth = random.normal(size=200)

    def noisy():
        return wealth + random.normal(0, 0.8, 200)

    thresholds = {"radio": -0.8, "tv": 0, "fridge": 0.4, "car": 1.1}
    table = {"household_id": np.arange(1, 201), "weight": random.uniform(0.5, 2, 200).round(3)}
    table |= {asset: np.where(noisy() > least, "yes", "no") for asset, least in thresholds.items()}
    table["floor"] = np.array(["earth", "cement", "tiles"])[np.searchsorted([-0.4, 0.9], noisy())]
    table["rooms"] = np.clip(3 + noisy(), 1, 8).round().astype(int)
    pd.DataFrame(table).to_csv(HERE / "households.csv", index=False)


def questionnaire(random):
    """150 people's answers to six questions, on two traits."""
    traits = random.normal(size=(150, 2)).repeat(3, axis=1) + random.normal(0, 0.7, (150, 6))
    answers = np.array(["Never", "Rarely", "Sometimes", "Often"])[np.searchsorted([-1, 0, 1], traits)]
    items = ["worry", "tense", "sleepless", "visit", "phone", "go_out"]
    pd.DataFrame(answers, pd.RangeIndex(1, 151, name="respondent"), items).to_csv(HERE / "questionnaire.csv")


def cells(random):
    """Sparse counts of 600 genes in 240 cells of three kinds. Only this one needs anndata."""
    import anndata
    import scipy.sparse

    kinds, levels = random.integers(3, size=240), random.lognormal(-2.2, 1.3, 600)
    effects = np.exp(random.normal(0, 1.3, (3, 600)) * (random.random((3, 600)) < 0.15))
    counts = random.poisson(levels * effects[kinds] * random.lognormal(0, 0.3, (240, 1))).astype(np.float32)
    labels = {"kind": pd.Categorical(np.array(["B", "NK", "T"])[kinds]), "total": counts.sum(axis=1).astype(int)}
    observations = pd.DataFrame(labels, [f"cell{number + 1}" for number in range(240)])
    genes = pd.DataFrame(index=[f"gene{number + 1}" for number in range(600)])
    anndata.AnnData(scipy.sparse.csr_matrix(counts), observations, genes).write_h5ad(
        HERE / "cells.h5ad", compression="gzip"
    )


if __name__ == "__main__":
    for make in (
        sensors,
        expression,
        embeddings,
        metabolites,
        species,
        spectra,
        prices,
        yields,
        sensor_logs,
        survey,
        households,
        questionnaire,
        cells,
    ):
        make(np.random.default_rng(0))
