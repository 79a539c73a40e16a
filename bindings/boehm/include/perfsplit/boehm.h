/* Splits counts across the Boehm-Demers-Weiser collector. Link perfsplit::boehm. */
#ifndef PERFSPLIT_BOEHM_H
#define PERFSPLIT_BOEHM_H

#include "perfsplit/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Call it before or after GC_INIT, from any thread; more calls do nothing. libgc is hooked only
 * while a session runs, and a collection callback that the program set before then is still called.
 * Returns 0, or -1 if there is no room for another collector. */
PERFSPLIT_API int perfsplit_boehm_attach(void);

#ifdef __cplusplus
}
#endif

#endif
