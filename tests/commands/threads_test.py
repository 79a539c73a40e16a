"""`perfsplit threads`: its figures, against the watched threads' own clocks."""

import os
import re
import resource
import signal
import time
import unittest

from support import PERFSPLIT
from watching import WatchingTest

MS = 1_000_000
TIME = r"([\d,.]+) (ns|µs|ms|s) +(?:[\d.]+%|n/a)$"


def nanoseconds(table, start):
    """The CPU time in the one row that starts so."""
    (number, unit), = re.findall(rf"^ *{start} +{TIME}", table, re.MULTILINE)
    return float(number.replace(",", "")) * 1000 ** ["ns", "µs", "ms", "s"].index(unit)


def gc_share(table):
    return re.search(r"GC share by thread names: (.*)", table)[1]


class Figures(WatchingTest):
    def times_of(self, tid):
        return [int(row["cpu_ns"]) for row in self.rows() if int(row["tid"]) == tid]

    def end_threads(self, puppet, indices):
        for index in indices:
            self.order(puppet, f"end {index}")
        left = 1 + len(puppet.tids) - len(indices)
        self.wait_for(lambda: len(os.listdir(f"/proc/{puppet.pid}/task")) == left)

    def test_agrees_with_a_busy_threads_own_clock(self):
        puppet = self.puppet("busy", "idle")
        before = self.order(puppet, "burn 0 100")
        watcher = self.watch(puppet)
        after = self.order(puppet, "burn 0 500")
        table = self.stop(watcher)
        times = self.times_of(puppet.tids[0])
        self.assertEqual(times, sorted(times))
        self.assertGreater(len(set(times)), 10)
        self.assert_within(times[-1], after, 0.02)
        self.assert_within(times[-1] - times[0], after - before, 0.02)
        self.assert_within(nanoseconds(table, rf"busy +{puppet.tids[0]} +mutator"),
                           after - before, 0.02)

    def test_a_thread_that_wakes_shows_in_the_very_next_sample(self):
        puppet = self.puppet(*"abcd")
        watcher = self.watch(puppet)
        answers = []
        for index, tid in enumerate(puppet.tids):
            answers.append((tid, self.order(puppet, f"burn {index} 30"), time.monotonic_ns()))
            self.wait_for_sample()
        self.stop(watcher)
        for tid, clock, at_ns in answers:
            row = next(row for row in self.rows()
                       if int(row["tid"]) == tid and int(row["t_ns"]) > at_ns)
            self.assert_within(int(row["cpu_ns"]), clock, 0.02)

    def test_gc_share_goes_by_names(self):
        puppet = self.puppet("GC Thread#0", "G1 Conc#0", "C2 CompilerThread0", "worker")
        watcher = self.watch(puppet)
        clocks = [self.order(puppet, f"burn {index} {ms}")
                  for index, ms in enumerate([100, 50, 50, 300])]
        table = self.stop(watcher)
        self.assert_within(nanoseconds(table, "gc +2"), clocks[0] + clocks[1], 0.02)
        self.assert_within(nanoseconds(table, "runtime +1"), clocks[2], 0.02)
        self.assert_within(float(gc_share(table)[:-1]), 100 * sum(clocks[:2]) / sum(clocks), 0.02)
        self.assertIn("lower bound", table)

    def test_without_a_collectors_name_there_is_no_share(self):
        for name, share, note in [("worker", r"^n/a$", "program's own threads"),
                                  ("VM Thread", r"^n/a; the VM Thread has (9\d|100)\.", "Serial")]:
            with self.subTest(name):
                puppet = self.puppet(name)
                watcher = self.watch(puppet)
                self.order(puppet, "burn 0 50")
                table = self.stop(watcher)
                self.assertRegex(gc_share(table), share)
                self.assertIn(note, table)
                for leftover in ("stop", "t.csv"):
                    (self.folder / leftover).unlink()

    def test_threads_that_start_are_renamed_and_exit_keep_their_time(self):
        puppet = self.puppet("old")
        watcher = self.watch(puppet)
        tid = self.order(puppet, "spawn young")
        puppet.tids.append(tid)
        clock = self.order(puppet, "burn 1 100")
        self.order(puppet, "rename 1 GC-marker-0")
        self.wait_for(lambda: any(row["comm"] == "GC-marker-0" for row in self.rows()))
        self.end_threads(puppet, [1])
        self.order(puppet, "rename 0 asleep")
        table = self.stop(watcher)
        self.assert_within(nanoseconds(table, rf"GC-marker-0 +{tid} +gc"), clock, 0.02)
        self.assertRegex(table, rf"asleep +{puppet.tids[0]} ")
        self.assertNotEqual(int(self.rows()[-1]["tid"]), tid)

    def test_a_life_between_two_samples_is_in_the_total(self):
        puppet = self.puppet()
        watcher = self.watch(puppet, "--interval", "1h")
        puppet.tids.append(self.order(puppet, "spawn brief"))
        clock = self.order(puppet, "burn 0 200")
        self.end_threads(puppet, [0])
        table = self.stop(watcher)
        self.assert_within(nanoseconds(table, "not seen"), clock, 0.02)
        self.assert_within(nanoseconds(table, "total +1"), clock, 0.02)

    def test_exec_by_a_later_thread_counts_no_time_twice(self):
        puppet = self.puppet("busy")
        self.order(puppet, "burn 0 500")
        watcher = self.watch(puppet)
        self.order(puppet, "exec 0")
        self.assertEqual(self.order(puppet, "7"), 7)
        self.assertLess(nanoseconds(self.stop(watcher), r"total +\d"), 100 * MS)

    def test_more_threads_than_descriptors(self):
        puppet = self.puppet(*(f"w{index}" for index in range(60)))
        watcher = self.watch(
            puppet, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        clock = self.order(puppet, "burn 59 100")
        table = self.stop(watcher)
        self.assertEqual({int(row["tid"]) for row in self.rows()}, {puppet.pid, *puppet.tids})
        self.assert_within(nanoseconds(table, r"w59 +\d+ +mutator"), clock, 0.02)

    def test_only_the_busiest_threads_that_exited_are_kept(self):
        puppet = self.puppet(*(f"w{index}" for index in range(130)))
        watcher = self.watch(puppet)
        clock = self.order(puppet, "burn 129 100")
        self.wait_for_sample()
        self.end_threads(puppet, range(130))
        table = self.stop(watcher)
        self.assertIn("30 more that exited", table)
        self.assertEqual(len(re.findall(r"^ +w\d+ ", table, re.MULTILINE)), 100)
        self.assertRegex(table, r"mutator +131 ")
        self.assert_within(nanoseconds(table, r"w129 +\d+ +mutator"), clock, 0.02)

    def test_an_ordinary_user_can_watch_anothers_process(self):
        options, programs = self.as_ordinary_user()
        puppet = self.puppet("busy")
        watcher = self.start(programs / "perfsplit", "threads", "--pid", puppet.pid, "--csv",
                             "t.csv", "--until-file", "stop", **options)
        self.wait_for(self.rows)
        clock = self.order(puppet, "burn 0 100")
        self.assert_within(nanoseconds(self.stop(watcher), r"busy +\d+ +mutator"), clock, 0.02)


class Stopping(WatchingTest):
    def test_at_the_duration(self):
        puppet = self.puppet()
        before_ns = time.monotonic_ns()
        done = self.perfsplit("threads", "--pid", puppet.pid, "--duration", "200ms", "--interval",
                              "50ms", "--csv", "t.csv")
        times = [int(row["t_ns"]) for row in self.rows()]
        self.assertLess(before_ns, times[0])
        self.assertTrue(before_ns + 200 * MS <= times[-1] <= time.monotonic_ns())
        self.assertIn(len(times), range(2, 6))
        self.assertIn(f"{len(times)} samples", done.stdout)

    def test_at_a_signal_with_a_last_sample(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(number):
                puppet = self.puppet("busy")
                watcher = self.watch(puppet, "--interval", "1h")
                clock = self.order(puppet, "burn 0 50")
                watcher.send_signal(number)
                self.assertIn("stopped at a signal", self.finish(watcher)[0])
                last = [row for row in self.rows() if row["comm"] == "busy"][-1]
                self.assert_within(int(last["cpu_ns"]), clock, 0.02)
                (self.folder / "t.csv").unlink()

    def test_at_the_exit_whether_or_not_it_is_reaped(self):
        for reaped, interval in [(True, "10ms"), (False, "10ms"), (True, "1h"), (False, "1h")]:
            with self.subTest(reaped=reaped, interval=interval):
                puppet = self.puppet("worker")
                watcher = self.watch(puppet, "--interval", interval)
                puppet.kill()
                if reaped:
                    puppet.wait()
                self.assertIn("stopped when it exited", self.finish(watcher)[0])
                self.assertIn("worker", [row["comm"] for row in self.rows()])
                (self.folder / "t.csv").unlink()

    def test_not_at_the_exit_of_the_first_thread_alone(self):
        puppet = self.puppet("busy")
        self.order(puppet, "leave")
        watcher = self.watch(puppet, "--interval", "100ms")
        clock = self.order(puppet, "burn 0 200")
        table = self.stop(watcher)
        self.assertIn("stopped when stop appeared", table)
        self.assert_within(nanoseconds(table, r"busy +\d+ +mutator"), clock, 0.02)

    def test_waits_for_a_name(self):
        name = f"late-{os.getpid()}"
        watcher = self.start(PERFSPLIT, "threads", "--name", name, "--wait", "--duration", "20ms")
        self.assertIn("Waiting", watcher.stderr.readline())
        puppet = self.puppet(called=name)
        self.assertIn(f"Process {puppet.pid} ({name})", self.finish(watcher)[0])


if __name__ == "__main__":
    unittest.main()
