"""What the tests of `bench` and `merge` share."""

import json

from support import CommandTest


def shell(script):
    """A config's command, in TOML. The benchmark's first argument is $1."""
    return json.dumps(["sh", "-c", script, "sh"])


def logging_suite(configs="ab", benchmarks="xy", top="runs = 2", then=""):
    """Each run adds a line such as a/x to the file $LOG, or else to "log"."""
    text = f'events = ["real-time", "page-faults"]\nruntime = "none"\n{top}\n'
    for name in configs:
        script = f'echo {name}/$1 >> "${{LOG:-log}}"; {then}'
        text += f"[configs.{name}]\ncommand = {shell(script)}\n"
    for name in benchmarks:
        text += f'[benchmarks.{name}]\nargs = ["{name}"]\n'
    return text


def sample_counts(results):
    return {f"{config}/{benchmark}": len(summary["samples"])
            for config, row in results["results"].items() for benchmark, summary in row.items()}


def runs_of(results):
    return sorted((run["config"], run["benchmark"], run["number"]) for run in results["runs"])


class BenchTest(CommandTest):
    def write_suite(self, text):
        (self.folder / "suite.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def bench(self, *flags, suite=None, output="out", **options):
        if suite is not None:
            self.write_suite(suite)
        return self.perfsplit("bench", "suite.toml", "--output", output, *flags, **options)

    def results(self, output="out"):
        return json.loads((self.folder / output / "results.json").read_text())

    def log(self, name="log"):
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []

    def edit_json(self, name, change):
        file = self.folder / name
        document = json.loads(file.read_text())
        change(document)
        file.write_text(json.dumps(document))
