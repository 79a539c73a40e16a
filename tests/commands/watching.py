"""What the tests of `threads` and `profile` share: processes to look at, and waiting for them."""

import csv
import os
import shutil
import subprocess
import time

from support import BUILD, PERFSPLIT, CommandTest

PUPPET = BUILD / "bin/thread_puppet"


class WatchingTest(CommandTest):
    def start(self, *command, **options):
        """The process is ended with the test."""
        process = subprocess.Popen(
            [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True, errors="replace", cwd=self.folder, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def puppet(self, *names, called=None, program=PUPPET, **options):
        """See programs/thread_puppet.c. `tids` has the ids of the threads of these names."""
        if called:
            program = shutil.copy(program, self.folder / called)
        process = self.start(program, **options)
        process.tids = [self.order(process, f"spawn {name}") for name in names]
        self.order(process, "tick 0")
        return process

    def order(self, puppet, line):
        print(line, file=puppet.stdin, flush=True)
        return int(puppet.stdout.readline())

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            time.sleep(0.01)

    def finish(self, process, status=0):
        """Returns its two streams."""
        out, err = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, out + err)
        return out, err

    def rows(self, name="t.csv"):
        """Those that are whole so far."""
        path = self.folder / name
        text = path.read_bytes().rpartition(b"\n")[0].decode() if path.exists() else ""
        return list(csv.DictReader(text.splitlines()))

    def watch(self, puppet, *flags, **options):
        """Starts `threads`, and returns after its first sample. `stop` ends it."""
        watcher = self.start(PERFSPLIT, "threads", "--pid", puppet.pid, "--csv", "t.csv",
                             "--until-file", "stop", *flags, **options)
        self.wait_for(lambda: self.rows() or watcher.poll() is not None)
        return watcher

    def wait_for_sample(self):
        now_ns = time.monotonic_ns()
        self.wait_for(lambda: int(self.rows()[-1]["t_ns"]) > now_ns)

    def stop(self, process):
        (self.folder / "stop").touch()
        return self.finish(process)[0]

    def as_ordinary_user(self, *programs):
        """Returns Popen's options for that, and a bin folder that such a user can reach."""
        if os.geteuid() != 0:
            return {}, BUILD / "bin"
        self.folder.chmod(0o777)
        (self.folder / "bin").mkdir()
        (self.folder / "lib/perfsplit").mkdir(parents=True)
        shutil.copy(BUILD / "lib/perfsplit/launch", self.folder / "lib/perfsplit")
        for program in ("perfsplit", *programs):
            shutil.copy(BUILD / "bin" / program, self.folder / "bin")
        for library in (BUILD / "lib").glob("libperfsplit*.so.0"):
            shutil.copy(library, self.folder / "lib")
        env = {**os.environ, "LD_LIBRARY_PATH": str(self.folder / "lib"), "HOME": str(self.folder)}
        return {"user": 65534, "group": 65534, "extra_groups": [], "env": env}, self.folder / "bin"
