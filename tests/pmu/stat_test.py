"""perfsplit stat with hardware counters, on the emulated PMU."""

import json
import unittest

from support import BUILD, PERFSPLIT, SOURCE, CommandTest

LOOPS = BUILD / "bin/known_loops"
MILLION = 1_000_000


class Counters(CommandTest):
    def stat_in_vm(self, events, *arguments, status=0):
        done = self.run_command(
            SOURCE / "tools/pmu-vm", "run", "--add", BUILD / "lib/perfsplit", "--add", LOOPS,
            PERFSPLIT, "stat", "-e", events, "--json", "/proc/self/fd/1", LOOPS, *arguments,
            env={"PMU_VM_USER": "nobody"}, status=status)
        return json.loads(done.stdout)

    def assert_millions(self, value, millions, slack):
        self.assertGreaterEqual(value, millions * MILLION)
        self.assertLess(value, millions * MILLION + slack)

    def assert_known_loops(self, result):
        value = result["events"]["PAPI_TOT_INS"]
        self.assertEqual(value["status"], "exact")
        # The dynamic linker, and opening two ledgers.
        self.assert_millions(value["mutator"], 50, 8 * MILLION)
        self.assert_millions(value["gc_pause"], 22, 20_000)
        self.assert_millions(value["gc_concurrent"], 20, 20_000)
        for kind, millions in ("minor", 12), ("major", 10):
            cost = result["gc"]["kinds"][kind]["events"]["PAPI_TOT_INS"]["total"]
            self.assert_millions(cost, millions, 20_000)

    def test_instructions_land_in_their_columns(self):
        result = self.stat_in_vm("PAPI_TOT_INS,PAPI_TOT_CYC,cpu-time")
        self.assert_known_loops(result)
        self.assertEqual(result["events"]["PAPI_TOT_INS"]["split_status"], "exact")

    def test_also_after_a_kill(self):
        self.assert_known_loops(self.stat_in_vm("PAPI_TOT_INS", "kill", status=137))

    def test_events_that_do_not_fit_twice_are_scaled_and_marked(self):
        result = self.stat_in_vm("PAPI_TOT_INS,PAPI_TOT_CYC,r03,r04,r10")
        value = result["events"]["PAPI_TOT_INS"]
        self.assertEqual((value["status"], value["split_status"]), ("estimated", "estimated"))
        self.assertLess(value["coverage"], 1)
        self.assert_within(value["total"], 95 * MILLION, 0.3)
        self.assertEqual(value["total"], value["mutator"] + value["gc"])


if __name__ == "__main__":
    unittest.main()
