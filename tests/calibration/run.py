"""Measure the level and the power of every test, and write them into docs/calibration.md.

Arguments choose rows: each is a regular expression that "test | design" must match.
"""

import argparse
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ["ORDINATE_THREADS"] = "1"  # each core has a process

from calibration.cases import CASES, simulate

PAGE = Path(__file__).parents[2] / "docs" / "calibration.md"
HEADER = "| Test | Design | False positives | Power |\n|---|---|--:|--:|\n"
NULL_RUNS = 1000
LEVEL, HIGHEST_RATE = 0.05, 0.07
LEAST_POWER, MOST_LOST = 0.5, 0.1
CHUNK = 25


def measure(pool, keys, n_runs, present):
    """Each case's p-values: runs x (the test, and its rival)."""
    chunks = [range(it, min(it + CHUNK, n_runs)) for it in range(0, n_runs, CHUNK)]
    parts = [pool.submit(simulate, keys, chunk, present) for chunk in chunks]
    return {key: np.vstack([part.result()[key] for part in parts]) for key in keys}


def judge(null, effect):
    """A row's two figures, and what is wrong with them."""
    rate = np.mean(null <= LEVEL)
    faults = ["no p"] * bool(np.isnan(null).any()) + ["too many"] * bool(rate > HIGHEST_RATE)
    if effect is None:
        return f"{rate:.1%} | ", faults
    power, *rival = np.mean(effect <= LEVEL, axis=0)
    faults += ["weak"] * bool(power < max([LEAST_POWER, *(it - MOST_LOST for it in rival)]))
    return f"{rate:.1%} | {power:.0%}" + "".join(f" ({it:.0%})" for it in rival), faults


def write(lines):
    """Replace these rows of the page's table, and keep the others."""
    before, _, after = PAGE.read_text("utf-8").partition(HEADER)
    old, _, after = after.partition("\n\n")
    lines = {tuple(it[2:].split(" | ")[:2]): it for it in old.splitlines()} | lines
    rows = "\n".join(lines[key] for key in CASES if key in lines)
    PAGE.write_text(f"{before}{HEADER}{rows}\n\n{after}", "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--runs", type=int, default=NULL_RUNS, help="others leave the page alone")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    options = parser.parse_args()
    chosen = [it for it in CASES if all(re.search(p, " | ".join(it)) for p in options.patterns)]
    if not chosen:
        parser.error("No row matches.")
    failed = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for design in dict.fromkeys(key[1] for key in chosen):
            keys = [key for key in chosen if key[1] == design]
            null = measure(pool, keys, options.runs, False)
            powered = [key for key in keys if CASES[key][0].finds]
            effect = measure(pool, powered, max(options.runs // 10, 20), True)
            lines = {}
            for key in keys:
                figures, faults = judge(null[key], effect.get(key))
                failed += bool(faults)
                verdict = f" **fails: {', '.join(faults)}**" if faults else ""
                lines[key] = f"| {' | '.join(key)} | {figures}{verdict} |"
                print(lines[key], flush=True)
            if options.runs == NULL_RUNS:
                write(lines)
    return f"{failed} of {len(chosen)} rows fail." if failed else 0


if __name__ == "__main__":
    sys.exit(main())
