"""Saved results with known figures, for the tests of `report` and `compare`."""

import json
import statistics

import support

MS = 1_000_000
MIB = 1 << 20
COLUMNS = ("total", "mutator", "gc", "gc_pause", "gc_concurrent")


def event(mutator, pause=0, concurrent=0, unit="count", **more):
    return {"unit": unit, "status": "exact", "total": mutator + pause + concurrent,
            "mutator": mutator, "gc": pause + concurrent, "gc_pause": pause,
            "gc_concurrent": concurrent, **more}


def unavailable(reason="there is no PMU"):
    return {"unit": "count", "status": "unavailable", "reason": reason, **dict.fromkeys(COLUMNS)}


def in_order(entries):
    return {name: {**entry, "position": at} for at, (name, entry) in enumerate(entries.items())}


def measurement(events, collector="vm", **more):
    return {"schema": "perfsplit/1", "type": "measurement", "events": in_order(events),
            "gc": {"collectors": [{"name": collector}] if collector else [],
                   "collections": 0, "windows": 0,
                   "pauses": {"total_ns": 0, "max_ns": 0, "p50_ns": 0, "p99_ns": 0}}, **more}


def describe(values):
    if None in values:
        return None
    return {"min": min(values), "max": max(values), "mean": statistics.fmean(values),
            "median": statistics.median(values), "stddev": statistics.pstdev(values)}


def summary(samples):
    events = {name: {**first, **{column: describe([s["events"][name][column] for s in samples])
                                 for column in COLUMNS}}
              for name, first in samples[0]["events"].items()}
    pauses = {key: describe([sample["gc"]["pauses"][key] for sample in samples])
              for key in samples[0]["gc"]["pauses"]}
    return {"schema": "perfsplit/1", "type": "summary", "events": events, "pauses": pauses,
            "samples": samples}


def suite(cells, cpu="a CPU", failures=()):
    """`cells` has a summary, or None if every run failed, for each (config, benchmark)."""
    document = {"schema": "perfsplit/1", "type": "suite", "name": "suite.toml", "pairs": {},
                "configs": list(dict.fromkeys(config for config, _ in cells)),
                "benchmarks": list(dict.fromkeys(benchmark for _, benchmark in cells)),
                "invocations": [{"id": "1", "seed": 1, "shard": "1/1",
                                 "machine": {"cpu": cpu, "kernel": "6.1"}}],
                "failures": list(failures), "results": {}}
    for (config, benchmark), cell in cells.items():
        document["pairs"].setdefault(config, {})[benchmark] = "done"
        if cell:
            document["results"].setdefault(config, {})[benchmark] = cell
    return document


def spans(*pairs):
    return [{"start_ns": start * MS, "end_ns": end * MS} for start, end in pairs]


def full_run(name=str, busy_ms=100):
    """A run with every part, and pauses of 2, 4 and 14 ms. `name` is applied to each name."""
    run = measurement({
        "real-time": event((busy_ms - 20) * MS, 20 * MS, unit="ns"),
        "cpu-time": event(75 * MS, 30 * MS, 15 * MS, unit="ns"),
        name("page-faults"): event(1000, 300),
        "cycles": event(600, 400, status="estimated", reason=name("it took turns"), coverage=0.5),
        "instructions": unavailable(name("there is no PMU")),
        "allocated": event(2**62 + 1, unit=name("cells"), per_second=2.5),
    }, name("vm"), duration_ns=busy_ms * MS, warnings=[name("a warning")])
    pauses = spans((10, 12), (30, 34), (60, 74))
    minor, major = name("minor"), name("major")
    run["ratios"] = {name("ipc"): {"unit": "ratio", "status": "exact", "total": 1.5, "gc": 0.25}}
    run["gc"].update(
        collections=3, windows=3,
        pauses={"total_ns": 20 * MS, "max_ns": 14 * MS, "p50_ns": 4 * MS, "p99_ns": 14 * MS},
        time_to_safepoint={"count": 3, "total_ns": 900, "max_ns": 500},
        log=[{**span, "kind": kind, "tid": 7} for span, kind in zip(pauses, (minor, minor, major))],
        kinds={kind: {"collections": len(ms), "windows": len(ms), "total_ns": sum(ms) * MS,
                      "max_ns": ms[-1] * MS, "mean_ns": sum(ms) * MS / len(ms),
                      "p50_ns": ms[0] * MS, "p90_ns": ms[-1] * MS, "p99_ns": ms[-1] * MS,
                      "events": {name("page-faults"): event(0, faults)}}
               for kind, ms, faults in ((minor, (2, 4), 75), (major, (14,), 225))},
        mmu=[{"window_ns": ms * MS, "mmu": share, "bmu": share}
             for ms, share in ((1, 0), (10, 0), (20, 0.3), (50, 0.64), (100, 0.8))])
    run["gauges"] = {name("heap-size"): {
        "unit": "bytes", "last": 5 * MIB, "peak": 12 * MIB, "mean": 6.5 * MIB,
        "windows": [{**span, "before": before * MIB, "after": after * MIB}
                    for span, before, after in zip(pauses, (8, 10, 12), (2, 4, 3))]}}
    run["histograms"] = {name("opcodes"): {"unit": "count", "buckets": [
        {"name": name("push"), "count": 750, "share": 0.75},
        {"name": name("add"), "count": 250, "share": 0.25}]}}
    run["phases"] = in_order({
        name("run"): {"depth": 0, "count": 1, "log": spans((5, 95)),
                      "events": {"real-time": event(70 * MS, 20 * MS, unit="ns")}},
        name("run/compile"): {"depth": 1, "count": 2, "log": spans((5, 15), (40, 55)),
                              "events": {"real-time": event(23 * MS, 2 * MS, unit="ns")}}})
    run["threads"] = [
        {"tid": 7, "name": name("main"), "role": "mutator", "real_ns": 100 * MS, "cpu_ns": 95 * MS,
         "events": {"cpu-time": event(75 * MS, 20 * MS, unit="ns")}},
        {"tid": 8, "name": name("marker"), "role": "gc", "spawned": True, "real_ns": 50 * MS,
         "cpu_ns": 25 * MS, "events": {"cpu-time": event(0, 10 * MS, 15 * MS, unit="ns")}}]
    return run


class ResultTest(support.CommandTest):
    def save(self, result, name="result.json"):
        (self.folder / name).write_text(json.dumps(result))
        return name

    def report(self, result, *flags):
        """Returns what was printed."""
        return self.perfsplit("report", self.save(result), *flags).stdout
