// V8's collector. Both the package and the loader of `perfsplit stat` have a copy.
#pragma once

#include <node_api.h>

namespace perfsplit::node_binding {

// Gives `exports` the functions that attach.js calls. They act on the copy that was loaded first,
// so that the process has one collector.
void export_collector(napi_env env, napi_value exports);

}  // namespace perfsplit::node_binding
