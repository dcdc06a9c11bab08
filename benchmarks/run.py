"""pcatool beside its peers: python -m benchmarks.run [SUITE]... [--only TEXT] [--rounds N] [--seed N]."""

import argparse
import shutil
import statistics
import subprocess
import sys

from benchmarks.cases import BREADTH_CASES, JOB_CASES, MAIN_CASES, SPARSE_CASES, STEP_CASES
from benchmarks.results import header, missed, row, target
from benchmarks.sweep import cases
from benchmarks.timing import FOLDER, PCATOOL, SCANPY, alternating, differences, once, peer, scratch, table

LIBRARIES = ["polars_sklearn", "pandas_sklearn", "r"]
SIDE_BY_SIDE = ["Case", "pcatool", "Fastest library", "Lead", "Memory", "By hand", "Differs"]


def has_r():
    check = ["Rscript", "-e", "library(data.table); library(irlba)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def fit_command(source, k, output):
    return f"{PCATOOL} fit {source} -k {k} -o {output} -q" + " --vector-output z" * ("vectors" in source)


def side_by_side(title, source, k, rounds, *, is_tall=True):
    """Prints a row, and returns the lead over the fastest library."""
    kind = source.rpartition(".")[2]
    libraries = [script for script in LIBRARIES if script != "r" or (kind == "csv" and has_r())]
    ending = f"vectors.{kind}" if "vectors" in source else f"scores.{kind}"
    outputs = {script: scratch(f"{script}-{ending}") for script in ["pcatool", "by_hand", *libraries]}
    commands = {script: peer(script, source, output, k) for script, output in outputs.items()}
    commands["pcatool"] = fit_command(source, k, outputs["pcatool"])
    ours, by_hand, *others = alternating(commands, rounds, libraries).values()
    (difference,) = differences(outputs["pcatool"], [outputs["by_hand"]])
    lead = min(other.seconds for other in others) / ours.seconds
    memory = ours.megabytes / min(other.megabytes for other in others)
    row(title, ours, min(others), f"{lead:.1f}×", f"{memory:.2f}", f"{by_hand.seconds:.2f} s", f"{difference:.0e}")
    target(lead >= 2, f"{title}: 2× the fastest library")
    target(ours.seconds < by_hand.seconds, f"{title}: faster than the script by hand")
    target(ours.megabytes * 1e6 < 2**30, f"{title}: within the default --memory")
    target(memory <= 0.6 or not is_tall, f"{title}: 0.6 of the leanest library's memory")
    return lead


def report_mean(leads):
    mean = statistics.geometric_mean(leads)
    print(f"\nGeometric mean: {mean:.2f}×. Worst: {min(leads):.2f}×.")
    target(mean >= 2.6, "a geometric mean of 2.6×")


def main_cases(only, rounds):
    header(*SIDE_BY_SIDE)
    leads = []
    for title, name, k in (case for case in MAIN_CASES if only in case[0]):
        is_tall = name.startswith(("tall", "vectors", "large"))
        lead = side_by_side(title, table(name), k, rounds, is_tall=is_tall)
        if name != "small.csv":
            leads.append(lead)
    if leads:
        report_mean(leads)


def sweep(only, rounds, seed):
    header(*SIDE_BY_SIDE)
    chosen = [case for case in cases(seed) if only in case.title]
    report_mean([side_by_side(case.title, table(case.file, "sweep"), case.k, rounds) for case in chosen])


def prepare_models():
    source = table("tall.csv")
    # On other rows than it is timed with, or `outliers` would screen them and not monitor them.
    once(f"sed -n '1p;500002,$p' {source} | {PCATOOL} fit -k 10 --save-model {FOLDER}/model.json")
    once(f"{PCATOOL} transform {source} -m {FOLDER}/model.json -o {FOLDER}/scores.csv")
    once(f"head -n 301 {source} > {FOLDER}/few.csv")
    (FOLDER / "days").mkdir(exist_ok=True)
    for day in range(30):
        if not (model := FOLDER / "days" / f"{day}.model").exists():
            rows = f"1p;{2 + day * 33_334},{1 + (day + 1) * 33_334}p"
            once(f"sed -n '{rows}' {source} | {PCATOOL} fit -k 10 --mergeable --save-model {model}")


def scaling(only, rounds):
    prepare_models()
    scores, model = scratch("scores.csv"), scratch("model.json")
    jobs = {
        "fit -o, from a file": f"{PCATOOL} fit {{}} -k 2 -o {scores}",
        "fit -o, from a pipe": f"cat {{}} | {PCATOOL} fit -k 2 -o {scores}",
        "fit, model only": f"{PCATOOL} fit {{}} -k 2 --save-model {model}",
        "transform": f"{PCATOOL} transform {{}} -m {FOLDER}/model.json -o {scores}",
        "outliers": f"{PCATOOL} outliers {{}} -m {FOLDER}/model.json -o {scores}",
    }
    header("Job", "1M rows", "10M rows", "Time ratio")
    for title, command in ((title, command) for title, command in jobs.items() if only in title):
        commands = {name: command.format(table(name)) for name in ("tall.csv", "huge.csv")}
        small, large = alternating(commands, min(rounds, 3)).values()
        row(title, small, large, f"{large.seconds / small.seconds:.1f}")
        target(large.seconds <= 11 * small.seconds, f"{title}: ten times the rows in 11× the time")
        limit = 1074 + 300 if title.startswith("fit -o") else 300
        target(max(small.megabytes, large.megabytes) < limit, f"{title}: under {limit} MB")


def cores(only, rounds):
    """On runs that are long enough for start-up not to count."""
    header("Case", "One core", "Two cores", "Gain")
    for title, name, k in (case for case in MAIN_CASES if only in case[0] and case[1].startswith("large")):
        command = fit_command(table(name), k, scratch(f"ours-{name}"))
        one, two = alternating({cores: f"taskset -c {cores} {command}" for cores in ("0", "0,1")}, rounds).values()
        gain = one.seconds / two.seconds
        row(title, f"{one.seconds:.2f} s", f"{two.seconds:.2f} s", f"{gain:.2f}×")
        target(gain >= 1.7 or one.seconds < 5, f"{title}: two cores 1.7× as fast as one")


def sparse(only, rounds):
    header("Case", "pcatool", "Script", "Lead", "Memory", "Results differ by")
    for title, name, options, script, least in (case for case in SPARSE_CASES if only in case[0]):
        python = SCANPY if script == "scanpy" else sys.executable
        source, ours, theirs = table(name, python=python), scratch("ours.parquet"), scratch("theirs.parquet")
        commands = {
            "ours": f"{PCATOOL} fit {source} {options} -k 50 -o {ours}",
            "theirs": peer(script, source, theirs, 50, python),
        }
        mine, other = alternating(commands, rounds).values()
        lead, share = other.seconds / mine.seconds, mine.megabytes / other.megabytes
        row(title, mine, other, f"{lead:.1f}×", f"{share:.0%}", f"{differences(ours, [theirs])[0]:.0e}")
        target(lead >= least, f"{title}: {least}× its script")
        target(share <= 0.25 or script != "scanpy", f"{title}: a quarter of scanpy's memory")


def breadth(only, rounds):
    prepare_models()
    header("Job", "pcatool", "Script", "Lead", "Results differ by")
    for title, name, kind, arguments, script, comparable in (case for case in BREADTH_CASES if only in case[0]):
        source, ours, theirs = table(name), scratch(f"ours.{kind}"), scratch(f"theirs.{kind}")
        k = 2 if name in ("small.csv", "narrow.csv") else 10
        command = peer("frame_pcatool", source, ours, k)
        if arguments:
            command = f"{PCATOOL} {arguments.format(source=source, target=ours, folder=FOLDER)}"
        mine, other = alternating({"ours": command, "theirs": peer(script, source, theirs, k)}, rounds).values()
        difference = f"{differences(ours, [theirs])[0]:.0e}" if comparable else ""
        row(title, mine, other, f"{other.seconds / mine.seconds:.1f}×", difference)
        target(mine.seconds <= other.seconds, f"{title}: no slower than the script")


def steps(only, rounds):
    header("Options", "Table", "pcatool", "Script", "Lead", "Results differ by")
    for script, name, options in (case for case in STEP_CASES if only in case[0]):
        source, ours, theirs = table(name), scratch("ours.csv"), scratch("theirs.csv")
        commands = {
            "ours": f"{PCATOOL} fit {source} {options} -k 10 -o {ours}",
            "theirs": f"{sys.executable} -m benchmarks.step_peers {script} {source} {theirs} 10",
        }
        mine, other = alternating(commands, rounds).values()
        lead, difference = other.seconds / mine.seconds, differences(ours, [theirs])[0]
        row(f"`{options}`", name, mine, other, f"{lead:.1f}×", f"{difference:.0e}")
        target(lead >= 1, f"{options}: no slower than the script")


def jobs(only, rounds):
    header("Table", "Options", "pcatool", "Script", "Lead")
    for title, name, options, script, least in (case for case in JOB_CASES if only in case[0]):
        python, kind = (SCANPY, "h5ad") if script == "scanpy" else (sys.executable, "csv")
        source, ours, theirs = table(name, python=python), scratch(f"ours.{kind}"), scratch(f"theirs.{kind}")
        commands = {
            "ours": f"{PCATOOL} fit {source} {options} -o {ours}",
            "theirs": f"{python} -m benchmarks.job_peers {script} {source} {theirs}",
        }
        mine, other = alternating(commands, rounds).values()
        row(title, f"`{options}`", mine, other, f"{other.seconds / mine.seconds:.1f}×")
        target(other.seconds >= least * mine.seconds, f"{title}: {least}× its script")
        target(mine.megabytes * 1e6 < 2**30, f"{title}: within the default --memory")


if __name__ == "__main__":
    suites = {
        "main": main_cases,
        "scaling": scaling,
        "breadth": breadth,
        "steps": steps,
        "jobs": jobs,
        "sparse": sparse,
        "cores": cores,
    }
    suites["sweep"] = lambda only, rounds: sweep(only, rounds, options.seed)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["main", "sweep"], help=", ".join(suites))
    parser.add_argument("--only", default="", help="run the cases whose title contains this")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=3, help="draws the sweep's cases")
    options = parser.parse_args()
    for suite in options.suites:
        suites[suite](options.only, options.rounds)
    print("\nTargets missed:" if missed else "\nEvery target was met.", *missed, sep="\n- ")
