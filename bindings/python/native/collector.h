/* CPython's cycle collector. Both the package and the loader of `perfsplit stat` have a copy. */
#ifndef PERFSPLIT_PYTHON_COLLECTOR_H
#define PERFSPLIT_PYTHON_COLLECTOR_H

/* One build serves CPython 3.9 and later. */
#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

/* Hooks the collector until the interpreter ends, unless any copy has already. Needs the GIL.
 * Returns false with an exception set. */
bool perfsplit_python_attach(void);

#endif
