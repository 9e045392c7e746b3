// The extension's functions on the tuning database. _native.pyi documents them.
#ifndef DLPACK_OPS_PYTHON_TUNING_H_
#define DLPACK_OPS_PYTHON_TUNING_H_

#include "dlpack_ops/python/request.h"

// For a lowered call. False with an exception set.
bool dlo_py_tune(const dlo_call *call);

PyObject *dlo_py_reload(PyObject *module, PyObject *unused);
PyObject *dlo_py_pin(PyObject *module, PyObject *args);
PyObject *dlo_py_rows(PyObject *module, PyObject *unused);

#endif  // DLPACK_OPS_PYTHON_TUNING_H_
