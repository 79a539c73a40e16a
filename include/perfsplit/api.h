/* Linkage of the public API. */
#ifndef PERFSPLIT_API_H
#define PERFSPLIT_API_H

#define PERFSPLIT_EXPORT __attribute__((visibility("default")))

/* Bound at load time where the compiler can, so that a first call inside a measured region does not
 * run the dynamic linker. */
#if defined(__has_attribute)
#if __has_attribute(noplt)
#define PERFSPLIT_API __attribute__((visibility("default"), noplt))
#endif
#endif
#ifndef PERFSPLIT_API
#define PERFSPLIT_API PERFSPLIT_EXPORT
#endif

#endif
