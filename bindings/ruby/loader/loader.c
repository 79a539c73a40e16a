/* Requiring it hooks the collector. It needs only libperfsplit-hooks. */
#include "../ext/perfsplit/collector.h"
#include "perfsplit/api.h"

/* NOLINTNEXTLINE(readability-identifier-naming) */
PERFSPLIT_EXPORT void Init_perfsplit_collector(void) { perfsplit_ruby_attach(); }
