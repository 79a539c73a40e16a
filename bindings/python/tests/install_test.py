"""pip, into a virtual environment."""

import unittest

from interpreter_support import InstallChecks
from python_support import PythonTest

TYPED_USE = """
import perfsplit
value: str = perfsplit.ascertain(lambda: 1)
with perfsplit.measure(scope="all") as result:
    pass
total = perfsplit.sample(int, samples=3).events["cpu-time"]["total"]
print(total["median"])
with perfsplit.ascertain(events=["cpu-time"]) as fine:
    count: int = perfsplit.ascertain(lambda: 1) + fine.gc["collections"]
"""


class InstallTest(InstallChecks, PythonTest):
    manifest = "pyproject.toml"

    def install(self, source, env):
        python = self.folder / "venv/bin/python"
        self.run_command(self.interpreter, "-m", "venv", "--without-pip", "--system-site-packages",
                         "venv")
        self.run_command(python, "-m", "pip", "install", "--no-index", "--no-build-isolation",
                         "--no-cache-dir", source, env=env)
        checked = self.run_command(
            "mypy", "--strict", "--enable-incomplete-feature=Unpack", "--python-executable", python,
            self.write("typed.py", TYPED_USE), status=1)
        lines = [line.split(":")[1] for line in checked.stdout.splitlines() if ": error" in line]
        self.assertEqual(sorted(set(lines)), ["3", "4", "7"], checked.stdout)
        return [python], {}


if __name__ == "__main__":
    unittest.main()
