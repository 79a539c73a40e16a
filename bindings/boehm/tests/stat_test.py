"""Programs on libgc under `perfsplit stat`. The in-process tests are boehm_test.cpp's."""

import json
import pathlib
import unittest

from collector_support import CollectorTest
from support import BUILD, SOURCE

HERE = pathlib.Path(__file__).parent
WORKLOAD = BUILD / "bin/boehm_workload"
COLLECT_THRICE = """
#include <gc/gc.h>
int collect(void) { GC_INIT(); for (int n = 0; n < 3; ++n) GC_gcollect(); return GC_get_gc_no(); }
"""


class BoehmUnderStat(CollectorTest):
    def work(self, *words, **options):
        result, done = self.stat(WORKLOAD, *words, **options)
        return result, json.loads(done.stdout)

    def assert_near_real_timer(self, result, timer_ns, waited_ns):
        """The timer starts after the begin hook, and so lacks a wait for the CPU in that."""
        ours = result["events"]["real-time"]["gc"]
        self.assertGreaterEqual(ours, 0.85 * timer_ns)
        self.assertLessEqual(ours - waited_ns, 1.15 * timer_ns)

    def test_collections_time_and_bytes_are_libgcs_own(self):
        result, own = self.work(600)
        self.assert_sound(result, "boehm")
        self.assertGreater(own["collections"], 20)
        self.assertEqual(result["gc"]["collections"], own["collections"])
        self.assertEqual(result["gc"]["kinds"]["full"]["collections"], own["collections"])
        self.assert_near_real_timer(result, own["gc_ms"] * 1e6, own["waited_ns"])
        allocated = result["events"]["bytes-allocated"]
        self.assertEqual((allocated["mutator"], allocated["gc"]), (own["bytes"], 0))
        self.assert_warned(result, "lazy sweeping")
        # The long-lived tree has 2^18 nodes, of 32 bytes with libgc's padding.
        last = result["gauges"]["heap-size"]["windows"][-1]
        self.assert_within(last["after"], 2**18 * 32, 0.15)
        self.assertGreater(last["before"], last["after"])

    def test_perfsplits_own_data_does_not_change_how_often_libgc_collects(self):
        program = self.compile_c("small_heap", """
            #include <gc/gc.h>
            #include <stdio.h>
            int main(void) {
              GC_INIT();
              for (int n = 0; n < 2000000; ++n) GC_MALLOC(16);
              printf("%lu", GC_get_gc_no());
            }""", "-lgc")
        alone = int(self.run_command(program).stdout)
        self.assertGreater(alone, 100)
        self.assert_within(self.stat(program)[0]["gc"]["collections"], alone, 0.05)

    def test_markers_are_the_collectors_from_their_start(self):
        result, own = self.work(300, "markers")
        self.assert_sound(result, "boehm")
        markers = [each for each in result["threads"] if each["name"].startswith("GC-marker-")]
        self.assertEqual([each["role"] for each in markers], ["gc", "gc"])
        counted = sum(each["events"]["cpu-time"]["gc"] for each in markers)
        self.assert_within(counted, own["markers_ns"], 0.1)

    def test_stock_guile(self):
        result, done = self.stat("guile", "--no-auto-compile", HERE / "workload.scm", 300)
        own = json.loads(done.stdout)
        self.assert_sound(result, "boehm")
        self.assertGreater(own["collections"], 20)
        self.assertEqual(result["gc"]["collections"], own["collections"])
        self.assert_within(result["events"]["cpu-time"]["gc"], own["gc_ns"], 0.15)

    def test_incremental_mode_counts_every_cycle_and_is_a_lower_bound(self):
        result, own = self.work(100, "incremental")
        self.assertTrue(own["incremental"])
        self.assert_sound(result, "boehm")
        self.assertEqual(result["gc"]["collections"], own["collections"])
        self.assertGreater(result["gc"]["kinds"]["incremental"]["collections"], 0)
        self.assert_warned(result, "lower bound")

    def test_a_program_that_sets_its_own_callback_gets_every_event_and_sees_only_its_own(self):
        result, own = self.work(100, "callback")
        self.assert_sound(result, "boehm")
        self.assertEqual(result["gc"]["collections"], own["collections"])
        self.assertEqual(own["cycles_seen"], own["collections"])
        self.assertEqual((own["had_callback"], own["has_callback"]), (0, 1))

    def test_a_forked_child_is_counted_too(self):
        result, done = self.stat(WORKLOAD, 100, "markers", "fork")
        child, parent = map(json.loads, done.stdout.splitlines())
        self.assertEqual(result["gc"]["collections"], child["collections"] + parent["collections"])

    def test_a_killed_program_gives_what_was_counted_and_its_caveat(self):
        for words, env in ((["incremental"], {}), ([], {"GC_ENABLE_INCREMENTAL": "1"})):
            result, own = self.work(30, *words, "kill", env=env, status=137)
            self.assertTrue(own["incremental"])
            self.assertEqual(result["gc"]["collections"], own["collections"])
            self.assertGreater(result["events"]["cpu-time"]["gc"], 0)
            self.assert_warned(result, "lower bound")

    def test_a_wrapper_script_and_the_users_own_preload(self):
        library = self.compile_c("users.so", """
            #include <stdio.h>
            int atoi(const char* text) { puts("theirs"); return 50; }""", "-shared", "-fPIC")
        program = self.compile_c("program", COLLECT_THRICE + """
            int atoi(const char*);
            int main(void) { return atoi("0") + collect(); }""", "-lgc")
        wrapper = self.script("wrapper", f"#!/bin/sh\n{program}\nexit $?\n")
        result, done = self.stat(wrapper, env={"LD_PRELOAD": str(library)}, status=54)
        self.assertIn("theirs", done.stdout)
        self.assertEqual(result["gc"]["collections"], 4)  # GC_INIT collects too

    def test_a_program_that_links_the_binding_has_one_collector(self):
        program = self.compile_c("program", COLLECT_THRICE + """
            #include <perfsplit/boehm.h>
            int main(void) { return perfsplit_boehm_attach() + collect(); }""",
                                 f"-I{SOURCE}/include", f"-I{SOURCE}/bindings/boehm/include",
                                 f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                                 "-lperfsplit-boehm", "-lgc")
        result, _ = self.stat(program, status=4)
        self.assert_sound(result, "boehm")
        self.assertEqual(result["gc"]["collections"], 4)

    def test_a_static_libgc_gives_totals(self):
        for flags in ([], ["-rdynamic"]):
            with self.subTest(flags):
                program = self.compile_c("static", (HERE / "workload.c").read_text(),
                                         *flags, "-l:libgc.a")
                result, done = self.stat(program, 20, "callback", "markers")
                own = json.loads(done.stdout)
                self.assertEqual(own["cycles_seen"], own["collections"])
                self.assert_no_split(result, "its own copy" if flags else "no collector")

    def test_a_libgc_from_dlopen_still_works_and_the_note_gives_a_remedy_that_does(self):
        self.compile_c("plugin.so", COLLECT_THRICE + """
            static int cycles;
            static void count(GC_EventType event) { cycles += event == GC_EVENT_RECLAIM_END; }
            int run(void) { GC_set_on_collection_event(count); collect(); return cycles; }""",
                       "-shared", "-fPIC", "-lgc")
        host = self.compile_c("host", """
            #include <dlfcn.h>
            int main(int argc, char** argv) {
              return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), argv[1]))();
            }""")
        result, _ = self.stat(host, "run", status=4)
        self.assert_no_split(result, "name it in LD_PRELOAD")
        result, _ = self.stat(host, "collect", status=4, env={"LD_PRELOAD": "libgc.so.1"})
        self.assertEqual(result["gc"]["collections"], 4)

    def test_another_runtime_can_be_chosen(self):
        self.assert_no_split(self.work(5, flags=["--runtime", "sbcl"])[0])


if __name__ == "__main__":
    unittest.main()
