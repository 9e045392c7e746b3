#include "dlpack_ops/python/tuning.h"

#include "dlpack_ops/python/errors.h"

#include "dlpack_ops/context.h"
#include "tuner/tune.h"

bool dlo_py_tune(const dlo_call *call) {
  dlo_context *context = dlo_default_context();
  if (context == NULL) return PyErr_NoMemory();
  PyThreadState *thread = PyEval_SaveThread();
  dlo_status status = dlo_tune_call(call, context->path);
  if (status == DLO_OK) status = dlo_context_reload(context);
  PyEval_RestoreThread(thread);
  return dlo_py_check(status);
}

PyObject *dlo_py_reload(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return dlo_py_check(dlo_context_reload(NULL)) ? Py_NewRef(Py_None) : NULL;
}

PyObject *dlo_py_pin(PyObject *module, PyObject *args) {
  (void)module;
  const char *configs = NULL;
  if (!PyArg_ParseTuple(args, "z:pin", &configs)) return NULL;
  return dlo_py_check(dlo_context_pin(NULL, configs)) ? Py_NewRef(Py_None) : NULL;
}

// The file's text need not be UTF-8.
static void append_row(const dlo_tuned_row *row, void *rows) {
  if (PyErr_Occurred()) return;
#define TEXT(field) #field, PyUnicode_DecodeFSDefault, row->field
#define REAL(field) #field, row->field
  PyObject *fields =
      Py_BuildValue("{sO&sO&sO&sO&sO&sO&sO&sO&sdsdsd}", TEXT(device), TEXT(op), TEXT(dtypes),
                    TEXT(layout), TEXT(bucket), TEXT(problem), TEXT(config), TEXT(state),
                    REAL(median_us), REAL(default_us), REAL(limit_us));
#undef TEXT
#undef REAL
  if (fields != NULL) PyList_Append(rows, fields);
  Py_XDECREF(fields);
}

PyObject *dlo_py_rows(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  const dlo_context *context = dlo_default_context();
  if (context == NULL) return PyErr_NoMemory();
  PyObject *rows = PyList_New(0);
  if (rows == NULL) return NULL;
  const dlo_status status = dlo_list_tuned(context->path, append_row, rows);
  if (PyErr_Occurred() || !dlo_py_check(status)) Py_CLEAR(rows);
  return rows;
}
