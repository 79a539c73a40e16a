"""Suites as people write and save them."""

import json
import random
import shutil
import unittest

from bench_support import BenchTest, logging_suite, sample_counts, shell
from support import SOURCE

GOOD = logging_suite("a", "x", "runs = 1")  # of seven lines


class Reading(BenchTest):
    def test_a_bom_and_crlf_change_nothing(self):
        suite = 'env.TEXT = """one\ntwo"""\nenv.RAW = \'\'\'one\ntwo\'\'\'\n' + GOOD
        self.bench(suite=suite)
        windows = "\ufeff" + suite.replace("\n", "\r\n")
        self.bench(suite=windows, output="windows")
        self.assertEqual(self.results("windows")["suite"], self.results()["suite"])
        self.bench("--resume")
        self.assertEqual(self.log(), ["a/x"] * 2)

    def test_mistakes_are_named_before_anything_runs(self):
        for suite, message in [
                (GOOD + "runs = = 2", "suite.toml, line 8: not valid TOML"),
                (GOOD + "[configs.a]", "line 8: not valid TOML"),
                ("retrys = 1\n" + GOOD, 'line 1: unknown key "retrys"; did you mean "retries"?'),
                (GOOD + "min-time = 1", '"benchmarks.x.min-time"; did you mean "min_time"?'),
                (GOOD.replace("command", "comand"), 'did you mean "command"?'),
                (GOOD.replace("[configs", "[config"), 'did you mean "configs"?'),
                (GOOD + "qqqq = 1", "the known ones are args, runs"),
                (GOOD + "seed = 1", "belongs above all tables"),
                (GOOD + 'command = ["true"]', "belongs in a config"),
                (GOOD + '[configs.b]\ncommand = "java -jar x"', "line 9: .* no shell splits it"),
                (GOOD + "[configs.b]\ncommand = []", "must begin with a program"),
                (GOOD + "[configs.b]", '"configs.b" has no command'),
                (GOOD + "[benchmarks.y]\nargs = [18]", r'args\[0\]" must be text'),
                (GOOD + '[benchmarks.y]\nargs = ["a\\u0000"]', "NUL"),
                (GOOD + '[benchmarks."\\u001b"]', "without control characters"),
                (GOOD + "runs = 0", "from 1 to 10,000"),
                (GOOD + "runs = 2.5", "whole number"),
                (GOOD + "timeout = 30", "must be a time in quotes"),
                (GOOD + 'timeout = "soon"', 'line 8: benchmarks.x.timeout is "soon"'),
                (GOOD + 'on_error = "halt"', "stop, report or ignore"),
                (GOOD + 'runtime = "cobol"', "must be one of auto"),
                (GOOD + 'events = ["page-fault"]', "the events of a/x: .*page-faults"),
                (GOOD + 'skip = ["aa"]', 'did you mean "a"?'),
                (GOOD + "cpus = [-1]", "from 0 to"),
                (GOOD + 'env."A=B" = "C"', "environment variable"),
                ("", r"there is no \[configs.NAME\]"),
                (GOOD.encode("utf-16"), "UTF-16"),
                (GOOD.encode() + b"# caf\xe9\n", "not valid TOML"),
                (GOOD + "#" * (1 << 20), "limit of 1 MiB"),
                (GOOD + "a." * 400_000 + "a = 1", "line 8: .*limit"),
                (GOOD + "cpus = " + "[" * 100_000, "line 8"),
                (logging_suite(range(101), range(100)), "limit of 10,000"),
                (logging_suite(range(11), "x", "runs = 10000"), "limit of 100,000")]:
            with self.subTest(message):
                self.assertRegex(self.bench(suite=suite, status=2).stderr, message)
                self.assertEqual([file.name for file in self.folder.iterdir()], ["suite.toml"])

    def test_bad_options_are_refused(self):
        self.write_suite(GOOD)
        shards = [(["--shard", text], "K/N") for text in ("0/2", "3/2", "1", "1/", "a/b", "1/2/3")]
        for flags, message in shards + [(["--seed", "1x"], "--seed"),
                                        (["--on-error", "halt"], "--on-error"),
                                        (["--config", "aa"], 'no config matches "aa"')]:
            self.assertIn(message, self.bench(*flags, status=2).stderr)
        self.assertIn("--output", self.perfsplit("bench", "suite.toml", status=2).stderr)
        self.assertIn("cannot make the folder", self.bench(output="suite.toml", status=2).stderr)
        self.assertEqual([file.name for file in self.folder.iterdir()], ["suite.toml"])

    def test_a_damaged_suite_is_read_or_refused_but_never_a_crash(self):
        chance = random.Random(1)
        whole = (SOURCE / "tests/unit/saved/suite-1/suite.toml").read_bytes()
        for _ in range(40):
            suite = bytearray(whole)
            at = chance.randrange(len(suite))
            suite[at:at + chance.randrange(4)] = bytes([chance.choice(b"[]{}\"'=.,#\n\\ 9a\xff")])
            done = self.bench("--dry-run", suite=bytes(suite), status=None)
            self.assertIn(done.returncode, (0, 2), (suite, done.stderr))

    def test_arguments_pass_through_no_shell(self):
        words = ["$(touch touched)", "; touch touched", "*", "", "two words", "'\"", "~", "é"]
        script = 'printf "%s\\n" "$@" > log'
        self.bench(suite=f"runs = 1\nconfigs.a.command = {shell(script)}\n"
                         f"benchmarks.x.args = {json.dumps(words)}")
        self.assertEqual(self.log(), words)
        line = self.bench("--dry-run").stdout.splitlines()[0].partition(": ")[2]
        (self.folder / "log").unlink()
        self.run_command("sh", "-c", line)
        self.assertEqual(self.log(), words)

    def test_any_name_stays_a_name(self):
        names = ["../up", "a/b", "a-b", "A-B", ".", "-rf", "回收", "=1+1,\"", "<script>|*", "x" * 200]
        suite = 'runs = 1\nretries = 0\nevents = ["real-time"]\n'
        suite += 'configs."no/..".command = ["false"]\nconfigs."..".command = ["true"]\n'
        suite += "".join(f"[benchmarks.{json.dumps(name)}]\n" for name in names)
        self.bench(suite=suite, status=1)
        self.bench("--resume", status=1)
        results = self.results()
        self.assertEqual(results["benchmarks"], names)
        self.assertEqual(sample_counts(results), {f"../{name}": 1 for name in names})
        self.assertEqual(len({one["report"] for one in results["failures"]}), len(names))
        self.assertEqual(sorted(file.name for file in self.folder.iterdir()), ["out", "suite.toml"])
        self.perfsplit("report", "out/results.json", "--csv", "out.csv", "--html", "out.html")
        self.assertIn(',"\'=1+1,""",', (self.folder / "out.csv").read_text())
        self.assertNotIn("<script", (self.folder / "out.html").read_text())

    def test_a_folder_of_the_first_release_is_resumed_and_merged(self):
        shutil.copytree(SOURCE / "tests/unit/saved/suite-1", self.folder, dirs_exist_ok=True)
        before = self.results()
        self.perfsplit("merge", "out", "--output", "merged")
        self.bench("--resume", "--allow-unlike")
        for results in (self.results("merged"), self.results()):
            self.assertEqual(sample_counts(results), {"pausing/small": 2, "barriers/small": 2})
            self.assertEqual(results["runs"], before["runs"])
            self.assertEqual(results["results"]["pausing"]["small"]["events"]["page-faults"]["gc"],
                             before["results"]["pausing"]["small"]["events"]["page-faults"]["gc"])


if __name__ == "__main__":
    unittest.main()
