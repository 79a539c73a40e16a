#include <perfsplit/hooks.h>

int main(void) {
  perfsplit_collector* collector = perfsplit_collector_register("vm", PERFSPLIT_REACH_WORLD);
  perfsplit_gc_begin(collector, perfsplit_collector_kind(collector, "minor"));
  perfsplit_gc_end(collector);
  return collector ? 0 : 1;
}
