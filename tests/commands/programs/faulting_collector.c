/* Takes the page faults that it is told to: faulting_collector OUTSIDE_GC INSIDE_GC [WINDOWS]. */
#include <perfsplit/hooks.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void fault(long pages) {
  const long page = sysconf(_SC_PAGESIZE);
  for (; pages > 0; --pages) {
    char* memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    *(volatile char*)memory = 1;
    munmap(memory, page);
  }
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  perfsplit_collector* collector = perfsplit_collector_register("faulting", PERFSPLIT_REACH_WORLD);
  const long windows = argc > 3 ? atol(argv[3]) : 1;
  fault(atol(argv[1]));
  for (long window = 0; window < windows; ++window) {
    perfsplit_gc_begin(collector, 0);
    fault(atol(argv[2]) / windows);
    perfsplit_gc_end(collector);
  }
  perfsplit_collector_unregister(collector);
  return 0;
}
