#include "perfsplit/boehm.h"

#include <gc/gc.h>
#include <pthread.h>
#include <stdbool.h>

#include "perfsplit/hooks.h"

static perfsplit_collector* collector;
static pthread_once_t registration = PTHREAD_ONCE_INIT;
static GC_on_collection_event_proc programs_callback;

/* libgc's allocation lock guards these. */
static bool in_full_collection;
static bool in_marking;
static bool saw_abandoned_collection;
static bool in_our_callback;
static pthread_t collecting_thread;

static void end_full_collection(void) {
  if (in_full_collection && pthread_equal(collecting_thread, pthread_self()))
    perfsplit_gc_end(collector);
  in_full_collection = false;
}

/* One that its stop function gives up before the world stops raises no further event. */
static void end_abandoned_collection(void) {
  saw_abandoned_collection = saw_abandoned_collection || in_full_collection;
  end_full_collection();
}

/* A full collection lies between START and END. An incremental one has neither, so its stops of the
 * world and its reclaiming are windows too; in a full collection they nest. */
static void draw_edges(GC_EventType event) {
  switch (event) {
    case GC_EVENT_START:
      end_abandoned_collection();
      in_full_collection = true;
      collecting_thread = pthread_self();
      perfsplit_gc_begin(collector, 0);
      break;
    case GC_EVENT_END:
      end_full_collection();
      break;
    case GC_EVENT_PRE_STOP_WORLD:
    case GC_EVENT_RECLAIM_START:
      perfsplit_gc_begin(collector, 0);
      break;
    case GC_EVENT_POST_STOP_WORLD:
      perfsplit_gc_world_stopped(collector);
      break;
    case GC_EVENT_MARK_START:
    case GC_EVENT_MARK_END:
      in_marking = event == GC_EVENT_MARK_START;
      break;
    case GC_EVENT_POST_START_WORLD:
      perfsplit_gc_end(collector);
      /* A collection that its stop function abandons gets no END. */
      if (in_marking) end_full_collection();
      in_marking = false;
      break;
    case GC_EVENT_RECLAIM_END:
      perfsplit_gc_cycle(collector, 0);
      perfsplit_gc_end(collector);
      break;
    default:
      break;
  }
}

static void GC_CALLBACK on_event(GC_EventType event) {
  /* The program's callback may pass events on to the one that it replaced, which is this. */
  if (in_our_callback) return;
  in_our_callback = true;
  draw_edges(event);
  if (programs_callback != NULL) programs_callback(event);
  in_our_callback = false;
}

static void attach(void* context) {
  (void)context;
  const GC_on_collection_event_proc current = GC_get_on_collection_event();
  if (current != on_event) programs_callback = current;
  GC_set_on_collection_event(on_event);
}

static void detach(void* context) {
  (void)context;
  if (GC_get_on_collection_event() == on_event) GC_set_on_collection_event(programs_callback);
}

static void* GC_CALLBACK check_for_abandoned_collection(void* context) {
  (void)context;
  end_abandoned_collection();
  return saw_abandoned_collection ? collector : NULL;
}

/* A session asks at both of its edges, which makes this the place to look at libgc's mode too. */
static uint64_t count_collections(void* context) {
  (void)context;
  if (GC_is_incremental_mode()) {
    perfsplit_collector_blind_spot(
        collector,
        "incremental marking and its write barrier raise no event, so GC is a lower bound");
  }
  if (GC_call_with_alloc_lock(check_for_abandoned_collection, NULL) != NULL) {
    perfsplit_collector_blind_spot(
        collector,
        "a collection that is abandoned early raises no end event, so work after it counts as GC");
  }
  return GC_get_gc_no();
}

static void register_collector(void) {
  collector = perfsplit_collector_register("boehm", PERFSPLIT_REACH_THREAD);
  perfsplit_collector_marks_cycles(collector);
  perfsplit_collector_blind_spot(collector,
                                 "lazy sweeping runs inside allocation, and counts as non-GC");
  perfsplit_collector_set_cross_check(collector, count_collections, NULL);
  perfsplit_collector_set_callbacks(collector, attach, detach, NULL);
  perfsplit_thread_role_by_name("GC-marker-*", PERFSPLIT_ROLE_GC);
}

int perfsplit_boehm_attach(void) {
  pthread_once(&registration, register_collector);
  return collector != NULL ? 0 : -1;
}
