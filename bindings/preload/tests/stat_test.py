"""preload.so in programs that have no collector."""

import re
import unittest

from collector_support import LOADERS, CollectorTest
from support import BUILD

PRELOAD = LOADERS / "preload.so"


class Preload(CollectorTest):
    def test_it_needs_only_libc(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.run_command("readelf", "-d", PRELOAD).stdout)
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if not re.match("libc.so|libdl|ld-", name)], [])

    def test_it_loads_nothing_more(self):
        _, done = self.stat("cat", "/proc/self/maps")
        self.assertIn("preload.so", done.stdout)
        self.assertNotIn("libperfsplit", done.stdout)

    def test_what_it_interposes_still_works(self):
        program = self.compile_c("program", """
            #define _GNU_SOURCE
            #include <errno.h>
            #include <pthread.h>
            #include <signal.h>
            #include <stdio.h>
            int main(void) {
              static char space[65536], name[16];
              stack_t given = {space, 0, sizeof space}, held, tiny = {space, 0, 1};
              pthread_setname_np(pthread_self(), "GC-marker-0");
              pthread_getname_np(pthread_self(), name, sizeof name);
              sigaltstack(&given, NULL);
              sigaltstack(NULL, &held);
              printf("%s %zu %d %d", name, held.ss_size,
                     sigaltstack(&tiny, NULL) && errno == ENOMEM,
                     pthread_setname_np(pthread_self(), "longer than a name can be") == ERANGE);
            }""")
        self.assertEqual(self.stat(program)[1].stdout, "GC-marker-0 65536 1 1")

    def test_a_program_with_address_sanitizer_starts(self):
        program = self.compile_c("program", "int main(void) { return 7; }", "-fsanitize=address")
        self.stat(program, status=7, env={"ASAN_OPTIONS": "detect_leaks=0"})

    def test_it_does_nothing_once_stat_has_gone(self):
        done = self.run_command(BUILD / "bin/boehm_workload", 1, env={
            "LD_PRELOAD": str(PRELOAD), "PERFSPLIT_STAT": str(self.folder / "gone"),
            "LD_DEBUG": "files"})
        self.assertIn("libgc.so", done.stderr)
        self.assertNotIn("libperfsplit-", done.stderr)


if __name__ == "__main__":
    unittest.main()
