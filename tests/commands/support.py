"""What the tests of the command and of the bindings share."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("PERFSPLIT_BUILD", SOURCE / "build/release"))
PERFSPLIT = BUILD / "bin/perfsplit"


class CommandTest(unittest.TestCase):
    """Each test has a scratch folder, in which its commands run."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="perfsplit-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def run_command(self, *command, status=0, env=None, **options):
        """Fails unless it exits with `status`; None takes any. `env` is laid over ours."""
        done = subprocess.run(
            [str(word) for word in command], capture_output=True, text=True, errors="replace",
            env={**os.environ, **(env or {})}, **{"cwd": self.folder, "timeout": 300, **options})
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def perfsplit(self, *arguments, **options):
        return self.run_command(PERFSPLIT, *arguments, **options)

    def stat(self, *command, flags=(), **options):
        """Returns the JSON and the finished process."""
        result = self.folder / "stat.json"
        done = self.perfsplit("stat", "--json", result, *flags, "--", *command, **options)
        return json.loads(result.read_text()), done

    def assert_within(self, value, expected, share):
        self.assertAlmostEqual(value, expected, delta=abs(expected) * share)

    def assert_no_split(self, result, cause=""):
        self.assertEqual(result["gc"]["collectors"], [])
        for name in "cpu-time", "real-time", "page-faults":
            self.assertGreater(result["events"][name]["total"], 0)
            self.assertIsNone(result["events"][name]["gc"])
            self.assertIn(cause, result["events"][name]["split_reason"])
        self.assertIsNone(result["events"]["gc-count"]["total"])
