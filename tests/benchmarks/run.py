"""Time each workload beside its peer, and print a Markdown table."""

import argparse
import importlib
import sys
import time
import tracemalloc
import warnings
from pathlib import Path

from harness import PeerMissing, Timed

ENOUGH_SECONDS = 3
MOST_REPEATS = 7


def best_time(function, data):
    """The answer and the best of a few runs; of one, if that takes long."""
    times = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        answer = function(data)
        if isinstance(answer, Timed):
            return answer
        times.append(time.perf_counter() - start)
    return Timed(answer, min(times))


def peak_megabytes(function, data):
    """The most that a call allocates beyond its input. It also compiles the call's kernels."""
    function(data)
    tracemalloc.start()
    function(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(workload):
    data = workload.make()
    peak = peak_megabytes(workload.ours, data)
    ours = best_time(workload.ours, data)
    peer_time = ratio = accuracy = ""
    try:
        if workload.peer:
            peer = best_time(workload.peer, data)
            peer_time, speedup = f"{peer.seconds:.3g}", peer.seconds / ours.seconds
            ratio = f"{speedup:.1f}x" + (" (short)" if speedup < workload.goal else "")
            accuracy = workload.accuracy(ours.answer, peer.answer) if workload.accuracy else ""
    except (PeerMissing, ImportError) as error:
        peer_time = f"not run: {error}"
    goal = f"{workload.goal:g}x" if workload.peer else ""
    ours_time, memory = f"{ours.seconds:.3g}", f"{peak:,.0f}"
    return workload.name, ours_time, workload.peer_name, peer_time, ratio, goal, accuracy, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only workloads whose names hold all these words")
    parser.add_argument("--tier", choices=["goal", "sweep", "scale", "all"], default="goal")
    parser.add_argument("--module", default="*", help="only the workloads of bench_MODULE.py")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Work | Ordinate (s) | Peer | Peer (s) | Speed-up | Goal | Accuracy | Peak (MB) |")
    print("|---" * 8 + "|")
    for path in sorted(Path(__file__).parent.glob(f"bench_{arguments.module}.py")):
        for workload in importlib.import_module(path.stem).WORKLOADS:
            named = all(word.lower() in workload.name.lower() for word in arguments.words)
            if named and arguments.tier in (workload.tier, "all"):
                print("| " + " | ".join(measure(workload)) + " |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
