/* Between the Boehm binding and the preload of the same release; no part of the API. */
#ifndef PERFSPLIT_BOEHM_CHAIN_H
#define PERFSPLIT_BOEHM_CHAIN_H

/* libgc's GC_on_collection_event_proc; the preload is built without libgc's headers. */
typedef void (*boehm_callback)(unsigned event);

/* libgc has one slot for a callback. It holds `ours`, which passes every event on to `programs`. */
typedef struct boehm_chain {
  boehm_callback ours;
  _Atomic boehm_callback programs;
  void (*look_at_mode)(void); /* declares incremental mode's blind spot, if it is on */
} boehm_chain;

#endif
