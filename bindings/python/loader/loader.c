/* _perfsplit_loader: importing it hooks the collector. It needs only libperfsplit-hooks. */
#include "../native/collector.h"

/* NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier) */
PyMODINIT_FUNC PyInit__perfsplit_loader(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_perfsplit_loader"};
  return perfsplit_python_attach() ? PyModule_Create(&definition) : NULL;
}
