"""The fixed cases of the benchmarks."""

MAIN_CASES = [
    ("150 × 4 CSV, k 2", "small.csv", 2),
    ("1M × 50 CSV, k 2", "tall.csv", 2),
    ("1M × 50 CSV, k 10", "tall.csv", 10),
    ("1M × 50 Parquet, k 10", "tall.parquet", 10),
    ("500 × 20,000 CSV, k 10", "wide.csv", 10),
    ("200k × 768 float32 vectors, k 64", "vectors.parquet", 64),
    ("10,000 × 4,000 Parquet, k 10", "square.parquet", 10),
    ("5M × 50 CSV, 2 GB, k 10", "large.csv", 10),
    ("5M × 50 Parquet, 2 GB, k 10", "large.parquet", 10),
]
GENE_STEPS = "--transpose --normalize sum --log --top-features 2000"
# Title, input, output format, pcatool's arguments, the script, and whether the results are comparable.
FIT, MODEL = "fit {source} -k 10 -o {target}", "{source} -m {folder}/model.json -o {target}"
BREADTH_CASES = [
    ("transform", "tall.csv", "csv", f"transform {MODEL}", "transform", True),
    ("transform, 300 rows", "few.csv", "csv", f"transform {MODEL}", "transform", True),
    ("reconstruct", "scores.csv", "csv", f"reconstruct {MODEL}", "reconstruct", True),
    ("outliers", "tall.csv", "csv", f"outliers {MODEL}", "outliers", True),
    ("outliers, 300 rows", "few.csv", "csv", f"outliers {MODEL}", "outliers", True),
    ("columns", "tall.csv", "csv", "columns {source}", "describe", False),
    ("columns, 300 rows", "few.csv", "csv", "columns {source}", "describe", False),
    ("merge 30 models", "tall.csv", "json", "merge {folder}/days --save-model {target}", "refit", False),
    ("impute, 200k rows", "holes.csv", "csv", "impute {source} -o {target}", "impute", False),
    ("impute, 300 rows", "small-gaps.csv", "csv", "impute {source} -o {target}", "impute", False),
    ("--report", "labels.csv", "html", "fit {source} -k 10 --report {target}", "report", False),
    ("--report, 300 rows", "small-labels.csv", "html", "fit {source} -k 10 --report {target}", "report", False),
    ("plot --chart scores", "labels.csv", "png", f"plot {MODEL} --chart scores", "scatter", False),
    ("plot --chart scores, 300 rows", "small-labels.csv", "png", f"plot {MODEL} --chart scores", "scatter", False),
    ("plot --chart pairs", "labels.csv", "png", f"plot {MODEL} --chart pairs", "pairs", False),
    ("outliers with no model", "tall.csv", "csv", "outliers {source} -o {target}", "screen", False),
    ("-k auto", "tall.csv", "csv", "fit {source} -k auto -o {target}", "mle", True),
    ("--solver svd", "tall.csv", "csv", f"{FIT} --solver svd", "full_svd", True),
    ("--transpose, 30,000 genes", "genes.csv", "csv", f"{FIT} {GENE_STEPS}", "transposed", True),
    ("Python, 1M × 50 frame", "tall.parquet", "parquet", None, "frame_sklearn", True),
    ("Python, 150 × 4 frame", "small.csv", "parquet", None, "frame_sklearn", True),
    ("quoted labels", "labels.csv", "csv", FIT, "polars_sklearn", True),
    ("decimal commas", "commas.csv", "csv", FIT, "polars_sklearn", True),
    ("missing cells", "gaps.csv", "csv", FIT, "polars_sklearn", True),
    ("integer counts", "counts.csv", "csv", FIT, "polars_sklearn", True),
    ("10M × 4", "narrow.csv", "csv", "fit {source} -k 2 -o {target}", "polars_sklearn", True),
    ("gzip", "tall.csv.gz", "csv", FIT, "polars_sklearn", True),
    ("zstd", "tall.csv.zst", "csv", FIT, "polars_sklearn", True),
    ("JSON Lines, 300k rows", "tall.jsonl", "csv", FIT, "polars_sklearn", True),
    ("SPSS, 200k rows", "tall.sav", "csv", FIT, "polars_sklearn", True),
    ("Stata, 200k rows", "tall.dta", "csv", FIT, "polars_sklearn", True),
    (".npz", "tall.npz", "csv", FIT, "polars_sklearn", True),
    ("one row group", "one-group.parquet", "parquet", FIT, "polars_sklearn", True),
    ("2,000 CSV files", "many.csv", "csv", FIT, "polars_sklearn", True),
    ("2,000 Parquet files", "many.parquet", "parquet", FIT, "polars_sklearn", True),
    ("flat spectrum, exact script", "flat.parquet", "parquet", FIT, "exact_arpack", True),
    ("flat spectrum, default script", "flat.parquet", "parquet", FIT, "polars_sklearn", True),
    ("200,000 columns", "widest.csv", "csv", FIT, "polars_sklearn", True),
]  # fmt: skip
LEVELS = ",".join(f"level {at}" for at in range(5))
CELL_STEPS = "--step sum:10000 --step log:base=e --step dispersed:2000"
# Title, input, pcatool's options, the script, and the least lead.
SPARSE_CASES = [
    ("60,000 × 20,000 .h5ad, 7 % filled", "cells.h5ad", CELL_STEPS, "scanpy", 3),
    ("The same, compressed", "cells-gzip.h5ad", CELL_STEPS, "scanpy", 2),
    ("20,000 × 20,000 10x folder", "cells-10x", CELL_STEPS, "scanpy", 1),
    ("100,000 × 100,000 .npz, 0.1 % filled", "terms.npz", "", "sparse_sklearn", 2),
]
# The name of the script, the input, and pcatool's options.
STEP_CASES = [
    *(
        (name, "positive.csv", f"--step {name}")
        for name in ["sum", "median", "l2", "log", "sqrt", "clr", "hellinger", "snv", "msc", "diff", "returns"]
    ),
    ("savgol", "positive.csv", "--step savgol:deriv=1"),
    ("lags", "positive.csv", "--step lags:2"),
    ("standardize", "positive.csv", "--step standardize:clip=3"),
    ("fill-low", "counts.csv", "--step fill-low"),
    ("center-by", "batches.csv", "--step center-by:batch"),
    ("size-factors", "genes.csv", "--transpose --step size-factors"),
    ("vst", "genes.csv", "--transpose --step vst"),
    ("top", "genes.csv", "--transpose --step top:2000"),
    ("dispersed", "genes.csv", "--transpose --step log --step dispersed:2000"),
    ("present", "genes.csv", "--transpose --step present:0.99"),
    ("counts", "genes.csv", "--transpose --step counts:50,samples=3"),
    ("pareto", "positive.csv", "--scale-by pareto"),
    ("range", "positive.csv", "--scale-by range"),
    ("categorical", "survey.csv", "--categorical all --scale"),
]
# Title, input, pcatool's options, the script, and the least lead.
JOB_CASES = [
    ("1M × 47, and 4 labels", "batches.csv", "--label x0,x1,x2 --associations -", "associations", 1),
    ("1M × 18, 8 of them text", "survey.csv", "--categorical all --scale --orient x0 --quantiles 5", "index", 1),
    ("1M × 25 answers in words", "answers.csv", f"--levels '{LEVELS}'", "answers", 1),
    ("60,000 cells, to .h5ad", "cells.h5ad", f"{CELL_STEPS} --step standardize:clip=10 -k 50", "scanpy", 1),
    ("1M × 50, newest first", "newest-first.csv", "--step diff", "changes", 1),
    ("1,000 firms × 1,000 times × 20", "panel.csv", "--step diff --within firm", "within", 1),
    ("50M lines of CSV", "long.csv", "--pivot sensor,value", "pivot", 1),
    ("50M shuffled lines of Parquet", "long-shuffled.parquet", "--pivot sensor,value", "pivot", 1),
    ("1,000 groups of 1,000 × 20", "panel.csv", "--by firm", "loop", 3),
    ("1,000 groups of 60 × 8", "short-panel.csv", "--by firm", "loop", 3),
]
