"""pcatool beside its peers: python -m benchmarks.run [SUITE]... [--only TEXT] [--rounds N] [--seed N]."""

import argparse
import shutil
import statistics
import subprocess
import sys

from benchmarks.cases import BREADTH_CASES, MAIN_CASES, SPARSE_CASES, STEP_CASES
from benchmarks.results import header, missed, row, target
from benchmarks.sweep import cases
from benchmarks.timing import (
    FOLDER,
    PCATOOL,
    SCANPY,
    alternating,
    differences,
    once,
    peer,
    scratch,
    serial_shares,
    table,
)

LIBRARIES = {"pandas_sklearn": "pandas + scikit-learn", "polars_sklearn": "Polars + scikit-learn", "r": "R"}
YARDSTICKS = {"by_hand": "Polars + NumPy by hand", "read_only": "reading alone"}


def has_r():
    check = ["Rscript", "-e", "library(data.table); library(irlba)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def main_cases(only, rounds):
    header("Case", "pcatool", *LIBRARIES.values(), *YARDSTICKS.values(), "Lead", "Differs from exact")
    leads, with_r = [], has_r()
    for title, name, k in (case for case in MAIN_CASES if only in case[0]):
        source, kind, is_small = table(name), name.rpartition(".")[2], name == "small.csv"
        peers = [script for script in LIBRARIES | YARDSTICKS if script != "r" or (with_r and kind == "csv")]
        outputs = {script: scratch(f"{script}-{name}") for script in ["pcatool", *peers]}
        to = {script: "-" if is_small else path for script, path in outputs.items()}
        vector = " --vector-output z" if name == "vectors.parquet" else ""
        commands = {"pcatool": f"{PCATOOL} fit {source} -k {k} -o {to['pcatool']}{vector}"}
        commands |= {script: peer(script, source, to[script], k) for script in peers}
        if is_small:
            commands = {script: f"{command} | cat > {outputs[script]}" for script, command in commands.items()}
        figures = alternating(commands, 4 * rounds if is_small else rounds)
        ours, libraries = figures["pcatool"], [script for script in peers if script in LIBRARIES]
        exact, *others = differences(outputs["pcatool"], [outputs[script] for script in ["by_hand", *libraries]])
        if exact > (1e-3 if vector else 1e-7) or max(others) > 0.05:
            sys.exit(f"{title}: the answers differ: {exact:.1e} from the exact script, {others} from the libraries")
        lead = min(figures[script].seconds for script in libraries) / ours.seconds
        row(
            title, ours, *(figures.get(script, "") for script in LIBRARIES | YARDSTICKS), f"{lead:.1f}×", f"{exact:.0e}"
        )
        if is_small:
            target(figures["pandas_sklearn"].seconds >= 5 * ours.seconds, f"{title}: 5× pandas + scikit-learn")
            continue
        leads.append(lead)
        target(lead >= 2, f"{title}: 2× the fastest library")
        target(ours.seconds < figures["by_hand"].seconds, f"{title}: faster than the script by hand")
        if name.startswith(("tall", "vectors")):
            leanest = min(figures[script].megabytes for script in libraries)
            target(ours.megabytes <= leanest / 2, f"{title}: half the leanest library's memory")
    if leads:
        print(f"\nGeometric mean of the large cases: {statistics.geometric_mean(leads):.2f}×")
        target(statistics.geometric_mean(leads) >= 3, "a geometric mean of 3×")


def sweep(only, rounds, seed):
    libraries = ["pandas_sklearn", "polars_sklearn"]
    header("Case", "pcatool", *map(LIBRARIES.get, libraries), YARDSTICKS["by_hand"], "Lead", "Differs from exact")
    leads = {}
    for case in (case for case in cases(seed) if only in case.title):
        source, kind = table(case.file, "sweep"), case.file.rpartition(".")[2]
        outputs = {script: scratch(f"{script}-{case.form}.{kind}") for script in ["pcatool", *libraries, "by_hand"]}
        commands = {script: peer(script, source, output, case.k) for script, output in outputs.items()}
        vector = " --vector-output z" if case.form == "vectors" else ""
        commands["pcatool"] = f"{PCATOOL} fit {source} -k {case.k} -o {outputs['pcatool']}{vector}"
        ours, *others, by_hand = alternating(commands, rounds).values()
        leads[case.title] = lead = min(figure.seconds for figure in others) / ours.seconds
        (difference,) = differences(outputs["pcatool"], [outputs["by_hand"]])
        row(case.title, ours, *others, by_hand, f"{lead:.1f}×", f"{difference:.0e}")
        least = 2 if case.form == "csv" else 2.5
        target(lead >= least, f"{case.title}: {least}× the fastest library")
        target(ours.seconds < by_hand.seconds, f"{case.title}: faster than the script by hand")
        leanest = min(figure.megabytes for figure in others)
        target(ours.megabytes <= leanest / 2, f"{case.title}: half the leanest library's memory")
    mean, worst = statistics.geometric_mean(leads.values()), min(leads, key=leads.get)
    print(f"\nGeometric mean: {mean:.2f}×. Worst: {leads[worst]:.2f}×, {worst}")
    target(mean >= 3, "the sweep: a geometric mean of 3×")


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
    """No number of cores can shorten the main thread's work, or the work that holds the GIL."""
    header("Case", "One core", "Two cores", "Gain", "Main thread", "Holds the GIL", "Most gain on any machine")
    for title, name, k in (case for case in MAIN_CASES[1:] if only in case[0]):
        vector = " --vector-output z" * (name == "vectors.parquet")
        command = f"{PCATOOL} fit {table(name)} -k {k} -o {scratch(f'ours-{name}')}{vector} -q"
        one, two = alternating({cores: f"taskset -c {cores} {command}" for cores in ("0", "0,1")}, rounds).values()
        main, gil = serial_shares(command)
        gain = one.seconds / two.seconds
        times = f"{one.seconds:.2f} s", f"{two.seconds:.2f} s"
        row(title, *times, f"{gain:.2f}×", f"{main:.0%}", f"{gil:.0%}", f"{1 / max(main, gil):.1f}×")
        target(gain >= 1.7, f"{title}: two cores 1.7× as fast as one")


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


if __name__ == "__main__":
    suites = {
        "main": main_cases,
        "scaling": scaling,
        "breadth": breadth,
        "steps": steps,
        "sparse": sparse,
        "cores": cores,
    }
    suites["sweep"] = lambda only, rounds: sweep(only, rounds, options.seed)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["main", "sweep"], help=", ".join(suites))
    parser.add_argument("--only", default="", help="run the cases whose title contains this")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=2, help="draws the sweep's cases")
    options = parser.parse_args()
    for suite in options.suites:
        suites[suite](options.only, options.rounds)
    print("\nTargets missed:" if missed else "\nEvery target was met.", *missed, sep="\n- ")
