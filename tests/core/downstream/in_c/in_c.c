/* A C extension that smooths without the GIL. */
#include <Python.h>

#include "kernsmooth.h"

static const kernsmooth_api *ks;

/* smooth(x, y, bandwidth, out), for contiguous float64 arrays of one length */
static PyObject *smooth(PyObject *self, PyObject *args) {
    Py_buffer x, y, out;
    double bandwidth;
    int status = KERNSMOOTH_BAD_SIZE;
    (void)self;
    if (!PyArg_ParseTuple(args, "y*y*dw*", &x, &y, &bandwidth, &out)) return NULL;

    if (x.len == y.len && x.len == out.len) {
        kernsmooth_options options = kernsmooth_defaults(bandwidth);
        int64_t n = x.len / (Py_ssize_t)sizeof(double);
        Py_BEGIN_ALLOW_THREADS
        status = ks->smooth(&options, n, x.buf, y.buf, NULL, n, NULL, 0, out.buf);
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&x);
    PyBuffer_Release(&y);
    PyBuffer_Release(&out);
    if (status < 0) return PyErr_Format(PyExc_ValueError, "%s", ks->status_name(status));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"smooth", smooth, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "in_c", .m_methods = methods};

PyMODINIT_FUNC PyInit_in_c(void) {
    ks = kernsmooth_import();
    return ks ? PyModule_Create(&module) : NULL;
}
