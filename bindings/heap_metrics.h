/* The metrics "heap-size" and "bytes-allocated", for the bindings that are written in C. All but
 * registering is hook-safe. */
#ifndef PERFSPLIT_HEAP_METRICS_H
#define PERFSPLIT_HEAP_METRICS_H

#include <stdatomic.h>

#include "perfsplit/metrics.h"

typedef struct heap_metrics {
  perfsplit_metric* size;
  perfsplit_metric* allocated;
  _Atomic int64_t published; /* the runtime's total of allocated bytes, as last passed on */
  _Atomic int64_t freed;     /* by the collections that note_collection was told of */
} heap_metrics;

static inline void register_heap_size(heap_metrics* heap) {
  heap->size = perfsplit_metric_register("heap-size", PERFSPLIT_METRIC_GAUGE, "bytes");
}

static inline void register_bytes_allocated(heap_metrics* heap, int64_t so_far) {
  heap->published = so_far;
  heap->allocated = perfsplit_metric_register("bytes-allocated", PERFSPLIT_METRIC_COUNTER, "bytes");
}

/* A total that is older than the last one changes nothing. */
static inline void publish_heap(heap_metrics* heap, int64_t in_use, int64_t total_allocated) {
  perfsplit_metric_set(heap->size, in_use);
  int64_t published = heap->published;
  while (published < total_allocated) {
    if (atomic_compare_exchange_weak(&heap->published, &published, total_allocated)) {
      perfsplit_metric_add(heap->allocated, total_allocated - published);
      return;
    }
  }
}

/* For a runtime with no total of its own, where it is the bytes in use plus the bytes freed. */
static inline void note_collection(heap_metrics* heap, int64_t before, int64_t after) {
  heap->freed += before - after;
  perfsplit_metric_set(heap->size, after);
}

#endif
