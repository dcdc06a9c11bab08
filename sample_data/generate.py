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


if __name__ == "__main__":
    for make in (sensors, expression, embeddings):
        make(np.random.default_rng(0))
