// The collector alone, which needs only libperfsplit-hooks.

#include "collector.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
NAPI_MODULE_INIT() {
  perfsplit::node_binding::export_collector(env, exports);
  return exports;
}
