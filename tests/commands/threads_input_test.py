"""`perfsplit threads`: names, files and options."""

import csv
import os
import pathlib
import resource
import unittest

from support import PERFSPLIT
from watching import WatchingTest


class Names(WatchingTest):
    def threads(self, *flags, **options):
        return self.perfsplit("threads", "--duration", "1ms", *flags, **options)

    def test_thread_names_stay_text(self):
        expected = {"a,b": "a,b", 'say "hi"': 'say "hi"', "x) R (1": "x) R (1", "[pool]": "[pool]",
                    "=1+1": "'=1+1", "@cmd": "'@cmd", "two|lines": "two?lines", "\x1b[2J": "?[2J",
                    "": "", "éééééééé": "ééééééé?"}
        puppet = self.puppet(*expected)
        done = self.threads("--pid", puppet.pid, "--csv", "-")
        header, *rows = csv.reader(done.stdout.splitlines())
        self.assertEqual(header, ["t_ns", "pid", "tid", "comm", "cpu_ns"])
        self.assertEqual({(len(row), row[1]) for row in rows}, {(5, str(puppet.pid))})
        names = {int(row[2]): row[3] for row in rows}
        self.assertEqual([names[tid] for tid in puppet.tids], list(expected.values()))
        self.assertIn("?[2J", done.stderr)
        self.assertNotIn("\x1b", done.stderr)

    def test_names_that_differ_only_after_15_bytes(self):
        stem = f"{os.getpid()}-long-program-"
        puppets = {stem + end: self.puppet(called=stem + end) for end in ("one", "two")}
        for name, puppet in puppets.items():
            self.assertIn(f"Process {puppet.pid} ", self.threads("--name", name).stdout)
        self.assertIn("no process", self.threads("--name", stem + "three", status=2).stderr)

    def test_an_ambiguous_name_lists_the_living_candidates(self):
        name = f"twin-{os.getpid()}"
        first = self.puppet(called=name)
        second, zombie = (self.puppet(program=self.folder / name) for _ in range(2))
        zombie.kill()
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        message = self.threads("--name", name, status=2).stderr
        self.assertIn("2 processes", message)
        for puppet in (first, second):
            self.assertIn(f"{puppet.pid}  {self.folder / name}", message)
        self.assertIn("has exited", self.threads("--pid", zombie.pid, status=2).stderr)

    def test_never_finds_itself(self):
        link = self.folder / f"self-{os.getpid()}"
        link.symlink_to(PERFSPLIT)
        done = self.run_command(link, "threads", "--name", link.name, "--duration", "1ms", status=2)
        self.assertIn("no process", done.stderr)


class Files(WatchingTest):
    def test_gauges_go_to_a_second_file(self):
        for name, text in [("temp1", "41000\n"), ("temp2,b", "-1.5\n")]:
            (self.folder / name).write_text(text)
        watcher = self.watch(self.puppet(), "--gauge-csv", "g.csv", "--gauge", "temp*")
        (self.folder / "new").write_text("18446744073709551615\n")
        (self.folder / "new").replace(self.folder / "temp1")
        (self.folder / "temp2,b").unlink()
        self.stop(watcher)
        rows = self.rows("g.csv")
        self.assertEqual([(row["gauge"], row["value"]) for row in rows[:2] + rows[-2:]],
                         [("temp1", "41000"), ("temp2,b", "-1.5"),
                          ("temp1", "18446744073709551615"), ("temp2,b", "")])
        self.assertEqual({row["t_ns"] for row in rows}, {row["t_ns"] for row in self.rows()})

    def test_a_file_that_cannot_grow_keeps_whole_samples_and_the_table(self):
        puppet = self.puppet("a", "b")
        done = self.perfsplit(
            "threads", "--pid", puppet.pid, "--csv", "t.csv", status=2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
        self.assertIn("cannot write t.csv", done.stderr)
        self.assertRegex(done.stdout, r"total +3 ")
        self.assertTrue((self.folder / "t.csv").read_text().endswith("\n"))
        self.assertIn(len(self.rows()), range(3, 100, 3))

    def test_a_reader_that_leaves_ends_the_watch(self):
        watcher = self.start(PERFSPLIT, "threads", "--pid", self.puppet().pid, "--csv", "-")
        watcher.stdout.readline()
        watcher.stdout.close()
        self.assertRegex(watcher.stderr.read(), r"(?s)total +1 .*Broken pipe")
        self.assertEqual(watcher.wait(), 2)

    def test_bad_options_are_named_and_spoil_no_file(self):
        puppet = self.puppet("worker")
        pid = ["--pid", puppet.pid]
        unused = pathlib.Path("/proc/sys/kernel/pid_max").read_text().strip()
        (self.folder / "t.csv").write_text("earlier")
        os.mkfifo(self.folder / "pipe")
        for flags, cause in [
                ([], "either --pid or --name"),
                ([*pid, "--name", "x"], "either --pid or --name"),
                (["--pid", "0"], "must be one process id"),
                (["--pid", "12 13"], "must be one process id"),
                (["--pid", unused], f"no process {unused}"),
                (["--pid", puppet.tids[0]], f"its process is {puppet.pid}"),
                (["--name", f"absent-{os.getpid()}"], "--wait"),
                ([*pid, "--wait"], "--wait needs --name"),
                ([*pid, "--interval", "10"], "--interval"),
                ([*pid, "--interval", "0"], "at least 100us"),
                ([*pid, "--duration", "0"], "--duration"),
                ([*pid, "--until-file", "pipe"], "pipe exists already"),
                ([*pid, "--gauge", "t.csv"], "needs --gauge-csv"),
                ([*pid, "--gauge-csv", "./t.csv"], "the same file"),
                ([*pid, "--gauge-csv", "no/g.csv"], "cannot write no/g.csv"),
                *(([*pid, "--gauge-csv", "g.csv", "--gauge", path], f"gauge {path} is not")
                  for path in ("t.csv", "pipe", "none*"))]:
            with self.subTest(flags):
                done = self.perfsplit("threads", "--csv", "t.csv", *flags, status=2)
                self.assertIn(cause, done.stderr)
                self.assertEqual((self.folder / "t.csv").read_text(), "earlier")


if __name__ == "__main__":
    unittest.main()
