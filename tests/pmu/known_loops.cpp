// A command whose instructions are known, in millions: 50 outside windows; 10 in minor windows, and
// 4 in a major one; and on a GC thread 6 in that window and 20 outside it. A forked child adds 2 in
// a window. With an argument it then kills itself.

#include <perfsplit/hooks.h>
#include <sys/wait.h>

#include <csignal>

#include "pmu/instructions.hpp"
#include "support/work.hpp"

int main(int argc, char** /*argv*/) {
  using support::run_instructions;
  perfsplit_collector* collector = perfsplit_collector_register("loops", PERFSPLIT_REACH_THREAD);
  const int minor = perfsplit_collector_kind(collector, "minor");
  const int major = perfsplit_collector_kind(collector, "major");
  run_instructions<50'000'000>();
  for (int window = 0; window < 5; ++window) {
    perfsplit_gc_begin(collector, minor);
    run_instructions<2'000'000>();
    perfsplit_gc_end(collector);
  }
  support::Worker marker;
  marker.run([] {
    perfsplit_thread_role(PERFSPLIT_ROLE_GC);
    run_instructions<20'000'000>();
  });
  perfsplit_gc_begin(collector, major);
  run_instructions<4'000'000>();
  marker.run([] { run_instructions<6'000'000>(); });
  perfsplit_gc_end(collector);
  if (fork() == 0) {
    perfsplit_gc_begin(collector, minor);
    run_instructions<2'000'000>();
    perfsplit_gc_end(collector);
    _exit(0);
  }
  wait(nullptr);
  if (argc > 1) raise(SIGKILL);
}
