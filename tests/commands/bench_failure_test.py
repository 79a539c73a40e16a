"""`perfsplit bench` on a bad night."""

import collections
import os
import pathlib
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest

from bench_support import BenchTest, logging_suite, runs_of, sample_counts
from support import PERFSPLIT

PAIRS = ["a/x", "a/y", "b/x", "b/y"]
# While the file "hang" exists, a run starts a child, writes both ids to "pids", and waits.
HANG = "if [ -e hang ]; then sleep 300 & echo $$ $! > pids.new; mv pids.new pids; wait; fi"


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class NightTest(BenchTest):
    def start(self, *flags, log="log"):
        process = subprocess.Popen(
            [PERFSPLIT, "bench", "suite.toml", "--output", "out", *flags], cwd=self.folder,
            env={**os.environ, "LOG": log}, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.001)

    def start_hanging(self, suite):
        self.write_suite(suite)
        (self.folder / "hang").touch()
        process = self.start()
        self.wait_until((self.folder / "pids").exists)
        (self.folder / "hang").unlink()
        return process

    def assert_run_is_gone(self):
        pids = (self.folder / "pids").read_text().split()
        self.assertEqual(len(pids), 2)
        self.wait_until(lambda: not any(is_running(pid) for pid in pids))

    def saved_runs(self):
        return {file.name: file.read_bytes() for file in self.folder.glob("out/runs/[!.]*")}


class FailedRuns(NightTest):
    def test_a_failed_attempt_is_retried_reported_and_left_out(self):
        flaky = "[ $(wc -l < log) -gt 2 ] || { seq 200000; printf 'last\\033[2J' >&2; exit 3; }"
        done = self.bench(suite=logging_suite("a", "x", "runs = 2\nretries = 2", then=flaky))
        results = self.results()
        self.assertEqual((len(self.log()), sample_counts(results)), (4, {"a/x": 2}))
        self.assertEqual(results["failures"], [])
        self.assertEqual([(one["attempt"], one["status"]) for one in results["retried"]],
                         [(1, 3), (2, 3)])
        report = (self.folder / "out" / results["retried"][1]["report"]).read_text()
        self.assertRegex(report, r"command: +sh -c 'echo a/.* sh x\nstatus: +3\n")
        self.assertTrue(report.endswith("199999\n200000\nlast?[2J\n"), report[-50:])
        self.assertLess(len(report), 10000)
        self.assertIn("2 failed attempts were tried again", done.stdout)

    def test_report_goes_on_ignore_also_succeeds_and_stop_stops(self):
        self.write_suite(logging_suite("a", "xy", "runs = 2\nretries = 1",
                                       then="[ $1 = x ] || [ -e fixed ] || kill -KILL $$"))
        for mode, status in [("report", 1), ("ignore", 0)]:
            flags = [] if mode == "report" else ["--on-error", mode]
            done = self.bench(*flags, output=mode, status=status, env={"LOG": mode + ".log"})
            self.assertEqual(collections.Counter(self.log(mode + ".log")), {"a/x": 2, "a/y": 4})
            results = self.results(mode)
            self.assertEqual(sample_counts(results), {"a/x": 2})
            self.assertEqual([(one["config"], one["benchmark"], one["number"], one["status"])
                              for one in results["failures"]],
                             [("a", "y", 1, 137), ("a", "y", 2, 137)])
            self.assertRegex(done.stdout, r"a: .* failed")
            self.assertIn("signal 9", done.stdout)
        self.bench("--on-error", "stop", status=1)
        self.assertEqual(self.log()[self.log().index("a/y"):], ["a/y", "a/y"])
        (self.folder / "fixed").touch()
        self.bench("--resume")
        results = self.results()
        self.assertEqual(sample_counts(results), {"a/x": 2, "a/y": 2})
        self.assertEqual((len(results["failures"]), len(results["retried"])), (0, 2))

    def test_a_pair_that_fails_does_not_chase_its_least_time(self):
        self.bench(suite=logging_suite("a", "x", 'runs = 2\nretries = 0\nwarmup = 1\n'
                                       'min_time = "1h"', then="false"), status=1)
        failures = self.results()["failures"]
        self.assertEqual([one["warmup"] for one in failures], [False, False, True])

    def test_a_missing_program_directory_or_cpu_spoils_no_other_config(self):
        done = self.bench(status=1, suite=logging_suite("a", "x", "runs = 1")
                          + '[configs.b]\ncommand = ["./absent"]\n'
                          + '[configs.c]\ncommand = ["true"]\ndirectory = "absent"\n'
                          + '[configs.d]\ncommand = ["true"]\ncpus = [1023]')
        self.assertRegex(done.stderr, '^.* no directory ".*absent"\n.* no program "./absent"')
        self.assertEqual(sample_counts(self.results()), {"a/x": 1})
        self.assertEqual([one["status"] for one in self.results()["failures"]], [127, 126, 126])

    def test_a_timeout_ends_the_whole_process_group(self):
        (self.folder / "hang").touch()
        self.bench(status=1, suite=logging_suite(
            "a", "x", 'runs = 1\nretries = 0\ntimeout = "2s"', then="trap '' TERM; " + HANG))
        self.assert_run_is_gone()
        self.assertEqual([one["reason"] for one in self.results()["failures"]], ["it timed out"])


class Resuming(NightTest):
    def test_kills_at_random_moments_lose_and_double_nothing(self):
        self.write_suite(logging_suite(top="runs = 25"))
        chance = random.Random(7)
        saved, lives = {}, []
        while len(saved) < 100:
            log = f"log{len(lives)}"
            process = self.start("--resume", log=log)
            runs = chance.randrange(5)
            self.wait_until(lambda: len(self.log(log)) >= runs or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.01 if runs else 0.1))
            process.kill()
            self.assertIn(process.wait(), (0, -signal.SIGKILL), process.communicate()[1])
            now = self.saved_runs()
            self.assertLessEqual(saved.items(), now.items())
            lives.append((log, len(now) - len(saved)))
            saved = now
        self.assertGreater(len(lives), 10)
        # Only the run that a kill met may have been started and not saved.
        for log, added in lives:
            self.assertIn(len(self.log(log)) - added, (0, 1), log)
        self.bench("--resume")
        self.assertEqual((self.log(), self.saved_runs()), ([], saved))
        results = self.results()
        self.assertEqual(sample_counts(results), dict.fromkeys(PAIRS, 25))
        self.assertEqual(len(set(runs_of(results))), 100)
        self.assertEqual(list(self.folder.glob("out/**/*.part")), [])

    def test_killing_bench_and_its_group_ends_the_running_command(self):
        process = self.start_hanging(logging_suite(then=HANG))
        os.killpg(process.pid, signal.SIGKILL)
        self.assert_run_is_gone()

    def test_an_interrupted_run_is_neither_a_sample_nor_a_failure(self):
        process = self.start_hanging(logging_suite(then="trap 'exit 0' TERM; " + HANG))
        process.terminate()
        self.assertIn("--resume", process.communicate()[1])
        self.assertEqual(process.returncode, 128 + signal.SIGTERM)
        self.assert_run_is_gone()
        results = self.results()
        self.assertEqual((results["results"], results["failures"] + results["retried"]), ({}, []))
        self.bench("--resume")
        self.assertEqual(sample_counts(self.results()), dict.fromkeys(PAIRS, 2))

    def test_a_run_during_which_bench_was_suspended_is_made_again(self):
        process = self.start_hanging(logging_suite("a", "x", "runs = 1\nretries = 0", then=HANG))
        process.send_signal(signal.SIGSTOP)
        os.kill(int((self.folder / "pids").read_text().split()[1]), signal.SIGKILL)
        process.send_signal(signal.SIGCONT)
        self.assertIn("was suspended", process.communicate()[1])
        self.assertEqual((process.returncode, len(self.log())), (0, 2))
        self.assertEqual(sample_counts(self.results()), {"a/x": 1})

    def test_a_second_bench_on_the_folder_is_refused(self):
        self.start_hanging(logging_suite(then=HANG))
        for flags in ([], ["--resume"]):
            self.assertIn("another perfsplit is writing", self.bench(*flags, status=2).stderr)
        self.assertEqual(len(self.log()), 1)

    def test_earlier_results_are_kept_from_all_that_does_not_continue_them(self):
        suite = logging_suite(top="runs = 1\nseed = 5")
        self.bench("--config", "a", suite=suite)
        before = self.results()
        for changed, flags, cause in [
                (suite, [], "already holds results"),
                (suite.replace("runs = 1", "runs = 3"), ["--resume"], "runs was 1 and is 3"),
                (suite.replace('["y"]', '["y", "z"]'), ["--resume"], "benchmarks.y.args was"),
                (suite + "[benchmarks.z]", ["--resume"], "the suite has changed"),
                (suite + "aslr = false", ["--resume"], "benchmarks.y.aslr is new"),
                (suite, ["--resume", "--seed", "6"], "its seed is 5"),
                (suite, ["--resume", "--shard", "1/2"], "--shard 1/1")]:
            self.assertIn(cause, self.bench(*flags, suite=changed, status=2).stderr)
        (self.folder / "foreign").mkdir()
        (self.folder / "foreign/results.json").write_text("{}")
        self.bench("--resume", output="foreign", status=2)
        self.assertEqual((self.results(), self.results("foreign")), (before, {}))
        self.assertEqual(len(self.log()), 2)
        self.bench("--resume", suite="# A comment is no change.\n" + suite.replace(" = ", "="))
        self.assertEqual(sorted(self.log()), PAIRS)

    def test_another_machine_is_refused_and_another_build_is_noted(self):
        self.bench("--benchmark", "x", suite=logging_suite(top="runs = 1"))

        def change(state):
            state["invocations"][0]["machine"]["kernel"] = "2.6.32"
            state["invocations"][0]["programs"]["a"]["checksum"] = "0"

        self.edit_json("out/state.json", change)
        self.assertRegex(self.bench("--resume", status=2).stderr, "unlike machine.*2.6.32")
        done = self.bench("--resume", "--allow-unlike")
        self.assertRegex(done.stdout, "note: .*unlike machines.*\nnote: .*unlike software")

    def test_a_damaged_or_copied_run_is_named(self):
        self.bench(suite=logging_suite("a", "x"))
        first = self.folder / "out/runs" / min(self.saved_runs())
        copy = shutil.copy(first, first.with_name("copy.json"))
        self.assertIn("copy.json is not one of", self.bench("--resume", status=2).stderr)
        os.remove(copy)
        first.write_bytes(first.read_bytes()[:100])
        self.assertRegex(self.bench("--resume", status=2).stderr, first.name + ".*cut short")
        first.unlink()
        self.bench("--resume")
        self.assertEqual((sample_counts(self.results()), len(self.log())), ({"a/x": 2}, 3))


class FullDisk(NightTest):
    def assert_resumes_to(self, runs):
        self.bench("--resume")
        self.assertEqual(sample_counts(self.results()), dict.fromkeys(PAIRS, runs))
        self.assertEqual(collections.Counter(self.log()), dict.fromkeys(PAIRS, runs))

    def bench_on_tmpfs(self, kibibytes):
        """Leaves a copy of the file system in "out"."""
        unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.getuid() != 0 else [])
        mount = f"mkdir -p small && mount -t tmpfs -o size={kibibytes}k none small"
        if self.run_command(*unshare, "sh", "-c", mount, status=None).returncode != 0:
            self.skipTest("a private mount is refused here")
        done = self.run_command(
            *unshare, "sh", "-c",
            mount + ' && "$0" bench suite.toml -o small; status=$?; cp -R small out; exit $status',
            PERFSPLIT, status=2)
        self.assertIn("No space left on device", done.stderr)

    def test_a_limit_on_file_sizes(self):
        self.write_suite(logging_suite(top="runs = 10"))
        for limit, runs in [(100, 0), (10_000, 0), (40_000, 40)]:
            done = self.bench("--resume", status=2, preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_FSIZE, (limit, limit)))
            self.assertIn("File too large", done.stderr)
            self.assertEqual((len(self.log()), len(self.saved_runs())), (runs, runs))
        self.assert_resumes_to(10)

    def test_the_results_fill_the_disk(self):
        self.write_suite(logging_suite(top="runs = 10"))
        self.bench_on_tmpfs(128)
        self.assertIn(len(self.saved_runs()), range(1, 40))
        self.assert_resumes_to(10)

    def test_the_run_that_fills_the_disk_is_still_saved(self):
        self.write_suite(logging_suite(
            then="[ $(wc -l < log) != 3 ] || head -c 2000000 /dev/zero > small/filler; true"))
        self.bench_on_tmpfs(1024)
        self.assertEqual(len(self.saved_runs()), 3)
        self.assert_resumes_to(2)


if __name__ == "__main__":
    unittest.main()
