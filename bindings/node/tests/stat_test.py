"""Unchanged Node programs under `perfsplit stat`."""

import unittest

from interpreter_support import StatChecks
from node_support import TRACE, NodeTest


class StatTest(StatChecks, NodeTest):
    collect_then_signal = """
require('v8').setFlagsFromString('--expose-gc');
const gc = require('vm').runInNewContext('gc');
require('fs').writeSync(1, String(Array.from({ length: 5 }, () => gc()).length));
process.kill(process.pid, Number(process.argv[2]));
"""
    run_child = "require('child_process').execFileSync(process.argv[2], process.argv.slice(3));"
    print_maps = "console.log(require('fs').readFileSync('/proc/self/maps', 'utf8'));"

    def loader_environment(self, loaders):
        return {"NODE_OPTIONS": f'--require "{loaders}/node/loader.js"'}

    def traced(self, *arguments, status=0):
        result, _ = self.stat(*self.to_file(self.interpreter, *TRACE, *arguments), status=status)
        return result, (self.folder / "trace.txt").read_text()

    def test_counts_and_time_are_v8s_own(self):
        self.assert_agrees(*self.traced(self.workload, 120))

    def test_workers_count_however_they_and_the_process_end(self):
        self.write("worker.js", f"""{self.load_workload}
churn(25);
threads.parentPort.postMessage(0);
if (threads.workerData) setInterval(Date, 999);
""")
        for ending, status in (("process.exit(3)", 3), ("throw new Error()", 1)):
            with self.subTest(ending):
                self.assert_counts_agree(*self.traced(self.program(f"""{self.load_workload}
const start = (workerData) =>
  require('events').once(new threads.Worker('./worker.js', {{ workerData }}), 'message');
Promise.all([start(false), start(true), churn(25)]).then(() => {{ {ending}; }});
"""), status=status))

    def test_a_worker_without_the_loader_is_a_blind_spot(self):
        result, _ = self.stat(self.interpreter, self.program(
            "new (require('worker_threads').Worker)('', { eval: true, env: {}, execArgv: [] });"))
        self.assert_warns(result, "a thread had not loaded perfsplit")

    def test_the_users_own_options_and_es_modules_work(self):
        self.write("my greeting.cjs", "console.log('hello');")
        self.write("package.json", '{"type": "module"}')
        program = self.program(f"import {{ churn }} from '{self.workload}';\n"
                               "console.log(churn(30), process.title);")
        result, done = self.stat(self.interpreter, program,
                                 env={"NODE_OPTIONS": '--require "./my greeting.cjs" --title=mine'})
        self.assertEqual(done.stdout, "hello\n16 mine\n")
        self.assert_hooked(result)


if __name__ == "__main__":
    unittest.main()
