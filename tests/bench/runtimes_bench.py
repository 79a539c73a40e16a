"""How much `perfsplit stat` slows each runtime, and how long it takes beside `perf stat`.

usage: runtimes_bench.py [--pairs N] [NAME...]
"""

import argparse
import pathlib
import random
import statistics
import subprocess
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "commands"))
from support import BUILD, PERFSPLIT, SOURCE  # noqa: E402

BINDINGS = SOURCE / "bindings"
CLASSES = BUILD / "bench-classes"
# Each is allocation-heavy, and takes a few seconds.
WORKLOADS = {
    "boehm": [BUILD / "bin/boehm_workload", 3500],
    "python": [sys.executable, BINDINGS / "python/tests/workload.py", 400],
    "ruby": ["ruby", BINDINGS / "ruby/tests/workload.rb", 900],
    "sbcl": ["sbcl", "--script", BINDINGS / "sbcl/tests/workload.lisp", 10000],
    "jvm-g1": ["java", "-XX:+UseG1GC", "-Xmx256m", "-cp", CLASSES, "Workload", 5000],
    "node": ["node", BINDINGS / "node/tests/workload.js", 300],
}
STAT = [PERFSPLIT, "stat", "--"]


def seconds(command):
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(name, peer, subject, pairs, goal, rest=0):
    """The median ratio of runs that follow each other, since the machine's speed drifts."""
    peers, ratios = [], []
    for pair in range(pairs):
        times = {}
        for side in ("peer", "subject")[::1 if pair % 2 else -1]:
            time.sleep(rest)
            times[side] = seconds(peer if side == "peer" else subject)
        peers.append(times["peer"])
        ratios.append(times["subject"] / times["peer"])
    draw = random.Random(1)
    medians = sorted(statistics.median(draw.choices(ratios, k=pairs)) for _ in range(1000))
    print(f"{name:<28}{1000 * statistics.median(peers):>10.1f}{statistics.median(ratios):>8.3f}"
          f"{medians[25]:>9.3f} to {medians[974]:.3f}{goal:>7}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=11)
    parser.add_argument("names", nargs="*", default=["true", *WORKLOADS])
    given = parser.parse_args()
    seconds(["javac", "-d", CLASSES, BINDINGS / "jvm/tests/Workload.java"])
    print(f"\n{'Real time under stat':<28}{'Peer, ms':>10}{'Ratio':>8}{'95% interval':>18}{'Goal':>7}")
    for name in given.names:
        if name == "true":
            perf = ["perf", "stat", "true"]
            compare("true, to perf stat", perf, STAT + ["true"], 10 * given.pairs, 1)
            # The first perf event for a second makes the kernel patch its scheduler.
            compare("true, to perf stat, rested", perf, STAT + ["true"], given.pairs, 1, rest=1.2)
        else:
            compare(f"{name}, to plain", WORKLOADS[name], STAT + WORKLOADS[name], given.pairs, 1.02)


if __name__ == "__main__":
    main()
