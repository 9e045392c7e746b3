// The extension module. _native.pyi documents its functions.
#include "dlpack_ops/python/attributes.h"
#include "dlpack_ops/python/errors.h"
#include "dlpack_ops/python/launch.h"
#include "dlpack_ops/python/reflect.h"
#include "dlpack_ops/python/torch.h"
#include "dlpack_ops/python/tuning.h"

#include "dlpack_ops/choice.h"
#include "dlpack_ops/dtype.h"
#include "dlpack_ops/xla/handler.h"

// The operand whose framework gives the results, the scratch and the stream: the subject if it can.
static const dlo_py_tensor *find_owner(const dlo_py_request *request) {
  for (int step = -1; step < DLO_MAX_OPERANDS; ++step) {
    const dlo_py_tensor *tensor = &request->tensor[step < 0 ? request->call.op->subject : step];
    if (tensor->object != NULL && (dlo_py_is_torch(tensor) || tensor->producer->empty != NULL)) {
      return tensor;
    }
  }
  return NULL;
}

static bool allocate_results(dlo_py_request *request, const dlo_py_tensor *owner) {
  dlo_call *call = &request->call;
  const dlo_op *op = call->op;
  if (owner == NULL) {
    return dlo_py_raise_type(op, op->operands[op->subject].name,
                             request->tensor[op->subject].object,
                             "out=, or an array with __array_namespace__ to allocate results from");
  }
  for (int i = op->input_count; i < dlo_operand_count(op); ++i) {
    if (!(call->present >> i & 1)) continue;
    if (!dlo_py_allocate(op, op->operands[i].name, owner, &call->operand[i], &request->tensor[i])) {
      return false;
    }
    call->tensor[i] = &request->tensor[i].tensor;
  }
  // Another allocator may not have given what was asked for.
  return dlo_py_is_torch(owner) || dlo_py_bind(request);
}

static bool mark_written(const dlo_py_request *request) {
  for (int i = request->call.op->input_count; i < DLO_MAX_OPERANDS; ++i) {
    const dlo_py_tensor *tensor = &request->tensor[i];
    if (dlo_py_is_torch(tensor) && !dlo_py_torch_mark_written(tensor->object)) return false;
  }
  return true;
}

static PyObject *result_or_none(const dlo_py_request *request, int result) {
  PyObject *object = request->tensor[request->call.op->input_count + result].object;
  return object != NULL ? object : Py_None;
}

static PyObject *run_directly(dlo_py_request *request) {
  dlo_call *call = &request->call;
  const dlo_py_tensor *owner = find_owner(request);
  const bool has_out = request->out != Py_None;
  dlo_config config;
  if (!dlo_py_bind(request) || !(has_out || allocate_results(request, owner)) ||
      !dlo_py_check(dlo_lower(call)) ||
      !dlo_py_check(dlo_choose(call, NULL, NULL, &config, NULL)) ||
      !dlo_py_launch(request, &config, owner) || (has_out && !mark_written(request))) {
    return NULL;
  }
  if (call->op->result_count == 1) return Py_NewRef(result_or_none(request, 0));
  _Static_assert(DLO_MAX_RESULTS == 3, "each result is an argument here");
  return PyTuple_Pack(call->op->result_count, result_or_none(request, 0),
                      result_or_none(request, 1),
                      call->op->result_count > 2 ? result_or_none(request, 2) : NULL);
}

// A JAX array is an ordinary producer when the results belong to another framework.
static PyObject *route_jax(const dlo_py_request *request) {
  const dlo_op *op = request->call.op;
  for (int i = 0; i < dlo_operand_count(op); ++i) {
    const dlo_py_tensor *tensor = &request->tensor[i];
    if (tensor->object == NULL || tensor->producer->kind < DLO_PY_JAX) continue;
    if (tensor->producer->kind == DLO_PY_JAX_TRACER || i >= op->input_count ||
        (i == op->subject && request->out == Py_None)) {
      return tensor->producer->divert;
    }
  }
  return NULL;
}

static PyObject *route(dlo_py_request *request) {
  PyObject *divert = route_jax(request);
  if (divert == NULL) divert = dlo_py_route_torch(request);
  if (divert == NULL) return run_directly(request);
  const dlo_call *call = &request->call;
  const int inputs = call->op->input_count;
  return PyObject_CallFunction(divert, "ONiiNO", request->name, dlo_py_plain_attrs(call),
                               call->batch_rank, (int)(call->skipped >> inputs),
                               PyTuple_GetSlice(request->arguments, 0, inputs), request->out);
}

static bool lower_dry(dlo_py_request *request) {
  request->call.dry = true;
  return dlo_py_bind(request) && dlo_py_check(dlo_lower(&request->call));
}

static PyObject *describe_choice(const dlo_call *call) {
  dlo_config config;
  dlo_query query;
  if (!dlo_py_check(dlo_choose(call, NULL, NULL, &config, &query))) return NULL;
  // The reason may hold a path, which need not be UTF-8.
  return Py_BuildValue("{sssssssN}", "variant", query.variant, "config", query.config, "source",
                       query.source, "reason", PyUnicode_DecodeFSDefault(query.reason));
}

static PyObject *explain_request(dlo_py_request *request) {
  return lower_dry(request) ? describe_choice(&request->call) : NULL;
}

static PyObject *tune_request(dlo_py_request *request) {
  return lower_dry(request) && dlo_py_tune(&request->call) ? describe_choice(&request->call) : NULL;
}

static PyObject *serve(PyObject *(*handle)(dlo_py_request *), PyObject *const *args,
                       Py_ssize_t count) {
  dlo_py_request request;
  if (!dlo_py_parse_request(&request, args, count)) return NULL;
  PyObject *result = dlo_py_hold_operands(&request) ? handle(&request) : NULL;
  dlo_py_release_request(&request);
  return result;
}

static PyObject *call(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  (void)module;
  return serve(route, args, count);
}

static PyObject *execute(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  (void)module;
  return serve(run_directly, args, count);
}

static PyObject *explain(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  (void)module;
  return serve(explain_request, args, count);
}

static PyObject *tune(PyObject *module, PyObject *const *args, Py_ssize_t count) {
  (void)module;
  return serve(tune_request, args, count);
}

static PyObject *configure(PyObject *module, PyObject *args) {
  (void)module;
  if (!PyArg_ParseTuple(args, "OO", &dlo_py_find_producer, &dlo_py_name_dtype)) return NULL;
  Py_INCREF(args);
  Py_RETURN_NONE;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef methods[] = {
    {"call", FAST(call)},
    {"execute", FAST(execute)},
    {"explain", FAST(explain)},
    {"tune", FAST(tune)},
    {"rows", dlo_py_rows, METH_NOARGS},
    {"reload", dlo_py_reload, METH_NOARGS},
    {"pin", dlo_py_pin, METH_VARARGS},
    {"describe", FAST(dlo_py_describe)},
    {"registry", dlo_py_registry, METH_NOARGS},
    {"configure", configure, METH_VARARGS},
    {"watch_torch", dlo_py_watch_torch, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "dlpack_ops._native", NULL, -1, methods};

// Consumes `value`.
static bool add(PyObject *module, const char *name, PyObject *value) {
  const bool added = PyModule_AddObjectRef(module, name, value) == 0;
  Py_XDECREF(value);
  return added;
}

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *dtypes = PyTuple_New(DLO_DTYPE_COUNT);
  for (int i = 0; dtypes != NULL && i < DLO_DTYPE_COUNT; ++i) {
    PyObject *name = dlo_py_dtype_names[i] = PyUnicode_InternFromString(dlo_dtype_name(i));
    if (name == NULL || PyTuple_SetItem(dtypes, i, Py_NewRef(name)) != 0) Py_CLEAR(dtypes);
  }
  PyObject *module = dtypes != NULL ? PyModule_Create(&definition) : NULL;
  if (module != NULL && add(module, "DTYPES", dtypes) &&
      add(module, "VERSION", PyUnicode_FromString(DLO_VERSION)) &&
      add(module, "XLA_CPU_HANDLER", PyCapsule_New((void *)dlo_xla_cpu_handler, NULL, NULL)) &&
      add(module, "XLA_CUDA_HANDLER", PyCapsule_New((void *)dlo_xla_cuda_handler, NULL, NULL))) {
    return module;
  }
  Py_XDECREF(module);
  return NULL;
}
