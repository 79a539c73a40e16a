#include <perfsplit/perfsplit.h>
#include <stdio.h>

static void collect_twice(void* collector) {
  for (int collection = 0; collection < 2; ++collection) {
    perfsplit_gc_begin(collector, 0);
    perfsplit_gc_end(collector);
  }
}

int main(void) {
  perfsplit_collector* collector = perfsplit_collector_register("vm", PERFSPLIT_REACH_WORLD);
  perfsplit_result* summary = NULL;
  double collections = 0;
  if (perfsplit_sample(collect_twice, collector, NULL, &summary) != PERFSPLIT_OK ||
      perfsplit_result_statistic(summary, "gc-count", PERFSPLIT_COLUMN_TOTAL,
                                 PERFSPLIT_STATISTIC_MEAN, &collections) != PERFSPLIT_OK) {
    puts(perfsplit_last_error());
  }
  perfsplit_result_free(summary);
  return collections == 2 ? 0 : 1;
}
