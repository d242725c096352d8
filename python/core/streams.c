/* Devices and streams. Python sees two devices: `cpu`, and `gpu` for the one of fr_gpu_stream.
 *
 * The default device is the process's. Each thread may also choose a stream for each device, and
 * keeps those choices alive in its state dictionary, under the device's type. */
#include "table.h"

#include <structmember.h>

enum { CPU, GPU };

typedef struct device_object {
    PyObject base;
    PyObject *type; /* borrowed */
    int index;
} device_object;

typedef struct stream_object {
    PyObject base;
    fr_stream *stream;
    int index; /* 0 for a device's own, which is not freed */
} stream_object;

typedef struct context_object {
    PyObject base;
    PyObject *stream;
    PyObject *replaced; /* the thread's earlier stream for that device; NULL until entered */
    fr_stream *chosen;  /* and its earlier default */
} context_object;

static PyTypeObject *type_class, *device_class, *stream_class, *context_class;
static PyObject *types[2], *own_streams[2];

/* ---- Devices ---- */

static PyObject *new_device(PyObject *type, int index) {
    device_object *d = PyObject_New(device_object, device_class);
    if (d) *d = (device_object){d->base, type, index};
    return (PyObject *)d;
}

static bool is_device(PyObject *object) {
    return object && (Py_IS_TYPE(object, type_class) || Py_IS_TYPE(object, device_class));
}

static device_object unpack(PyObject *device) {
    if (Py_IS_TYPE(device, device_class)) return *(device_object *)device;
    return (device_object){.type = device};
}

static PyObject *type_of(const fr_stream *stream) {
    return types[fr_stream_device(stream) != FR_CPU];
}

/* The device's own stream. A missing device raises ValueError. */
static fr_stream *own_stream(PyObject *device) {
    if (!is_device(device))
        return raise_expected(PyExc_TypeError, "a device", device ? device : Py_None);
    device_object d = unpack(device);
    if (d.index) return (void *)PyErr_Format(PyExc_ValueError, "there is no %R", device);
    fr_stream *stream = d.type == types[CPU] ? fr_device_stream(FR_CPU) : fr_gpu_stream();
    return stream ? stream : (void *)PyErr_Format(PyExc_ValueError, "%s", fr_last_error());
}

static PyObject *device_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords) {
    (void)class;
    PyObject *type;
    int index = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|i:Device",
                                     (char *[]){"type", "index", NULL}, type_class, &type, &index))
        return NULL;
    return new_device(type, index);
}

static PyObject *device_repr(PyObject *self) {
    device_object d = unpack(self);
    return PyUnicode_FromFormat("Device(%s, %d)", ((constant *)d.type)->name, d.index);
}

static PyObject *device_compare(PyObject *self, PyObject *other, int relation) {
    if (!is_device(other) || (relation != Py_EQ && relation != Py_NE)) Py_RETURN_NOTIMPLEMENTED;
    device_object a = unpack(self), b = unpack(other);
    return PyBool_FromLong((a.type == b.type && a.index == b.index) == (relation == Py_EQ));
}

static Py_hash_t device_hash(PyObject *self) {
    return PyObject_Hash(unpack(self).type);
}

/* ---- Streams ---- */

static fr_stream *stream_in(PyObject *object) {
    return ((stream_object *)object)->stream;
}

static PyObject *new_stream(fr_stream *stream, int index) {
    stream_object *s = PyObject_New(stream_object, stream_class);
    if (s) *s = (stream_object){s->base, stream, index};
    return (PyObject *)s;
}

static void stream_dealloc(PyObject *self) {
    PyThreadState *thread = PyEval_SaveThread();
    if (((stream_object *)self)->index) fr_stream_free(stream_in(self));
    PyEval_RestoreThread(thread);
    free_object(self);
}

static PyObject *stream_device(PyObject *self, void *unused) {
    (void)unused;
    return new_device(type_of(stream_in(self)), 0);
}

static PyObject *stream_repr(PyObject *self) {
    return PyUnicode_FromFormat("Stream(Device(%s, 0), %d)",
                                ((constant *)type_of(stream_in(self)))->name,
                                ((stream_object *)self)->index);
}

static PyObject *thread_choices(void) {
    PyObject *choices = PyThreadState_GetDict();
    return choices ? choices : PyErr_NoMemory();
}

/* This thread's Stream for a device, borrowed. */
static PyObject *default_for(PyObject *device) {
    fr_stream *own = own_stream(device);
    PyObject *choices = own ? thread_choices() : NULL;
    if (!choices) return NULL;
    PyObject *chosen = PyDict_GetItem(choices, type_of(own));
    if (chosen) return chosen;
    PyObject **slot = &own_streams[code_of(type_of(own))];
    return *slot ? *slot : (*slot = new_stream(own, 0));
}

static bool choose(PyObject *stream) {
    PyObject *choices = thread_choices();
    return choices && PyDict_SetItem(choices, type_of(stream_in(stream)), stream) == 0;
}

/* The Stream that a stream or a device stands for, borrowed. */
static PyObject *resolve(PyObject *object) {
    if (object && Py_IS_TYPE(object, stream_class)) return object;
    if (is_device(object)) return default_for(object);
    return raise_expected(PyExc_TypeError, "a stream or a device", object ? object : Py_None);
}

fr_stream *stream_from(PyObject *object) {
    PyObject *stream = resolve(object);
    return stream ? stream_in(stream) : NULL;
}

/* ---- with stream(s) ---- */

static PyObject *context_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    context_object *c = (context_object *)self;
    if (c->replaced) return PyErr_Format(PyExc_RuntimeError, "this context is already entered");
    c->replaced = Py_XNewRef(default_for(type_of(stream_in(c->stream))));
    if (!c->replaced || !choose(c->stream)) {
        Py_CLEAR(c->replaced);
        return NULL;
    }
    c->chosen = fr_set_default_stream(stream_in(c->stream));
    Py_RETURN_NONE;
}

static PyObject *context_exit(PyObject *self, PyObject *exception) {
    (void)exception;
    context_object *c = (context_object *)self;
    if (!c->replaced) Py_RETURN_NONE;
    bool restored = choose(c->replaced);
    fr_set_default_stream(c->chosen);
    Py_CLEAR(c->replaced);
    return restored ? Py_NewRef(Py_None) : NULL;
}

static void context_dealloc(PyObject *self) {
    Py_DECREF(((context_object *)self)->stream);
    Py_XDECREF(((context_object *)self)->replaced);
    free_object(self);
}

FUNCTION("stream(s: StreamOrDevice) -> StreamContext",
         "A context in which this thread records its ops on `s`.") {
    PyObject *stream = resolve(v[0].object);
    context_object *c = stream ? PyObject_New(context_object, context_class) : NULL;
    if (c) *c = (context_object){c->base, Py_NewRef(stream), NULL, NULL};
    return (PyObject *)c;
}

/* ---- Functions ---- */

FUNCTION("default_device() -> Device", "The device on which this thread records its ops.") {
    fr_stream *stream = fr_default_stream();
    return stream ? new_device(type_of(stream), 0) : raise_error();
}

FUNCTION("set_default_device(device: Device | DeviceType) -> None",
         "Sets the device of this thread, and of all that have not chosen a stream.") {
    fr_stream *own = own_stream(v[0].object), *mine = own ? stream_from(v[0].object) : NULL;
    if (!mine) return NULL;
    fr_set_initial_stream(own);
    fr_set_default_stream(mine == own ? NULL : mine);
    Py_RETURN_NONE;
}

FUNCTION("default_stream(device: Device | DeviceType) -> Stream",
         "The stream that this thread uses for `device`.") {
    return Py_XNewRef(default_for(v[0].object));
}

FUNCTION("set_default_stream(stream: Stream) -> None",
         "Makes this thread use `stream` for its device. The default device stays.") {
    PyObject *stream = v[0].object ? v[0].object : Py_None;
    if (!Py_IS_TYPE(stream, stream_class))
        return raise_expected(PyExc_TypeError, "a Stream", stream);
    if (fr_stream_device(fr_default_stream()) == fr_stream_device(stream_in(stream)))
        fr_set_default_stream(stream_in(stream));
    return choose(stream) ? Py_NewRef(Py_None) : NULL;
}

FUNCTION("new_stream(device: Device | DeviceType) -> Stream",
         "A stream that runs beside the others. Any thread may use it.",
         .aliases = "new_thread_unsafe_stream") {
    static int made;
    fr_stream *own = own_stream(v[0].object);
    if (!own) return NULL;
    fr_stream *stream = fr_stream_new(fr_stream_device(own));
    if (!stream) return raise_error();
    PyObject *object = new_stream(stream, made = made % INT_MAX + 1);
    if (!object) fr_stream_free(stream);
    return object;
}

FUNCTION("synchronize(stream: StreamOrDevice | None = None) -> None",
         "Waits for the work that is queued on a stream, by default this thread's.") {
    fr_stream *stream = v[0].object ? stream_from(v[0].object) : NULL;
    if (v[0].object && !stream) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    fr_status status = fr_synchronize(stream);
    PyEval_RestoreThread(thread);
    return none_or_error(status);
}

/* 1 or 0, as a bool or an int. */
static PyObject *presence(PyObject *device, PyObject *(*convert)(long)) {
    if (own_stream(device)) return convert(1);
    if (!is_device(device)) return NULL;
    PyErr_Clear();
    return convert(0);
}

FUNCTION("is_available(device: Device | DeviceType) -> bool", "Whether the device can be used.") {
    return presence(v[0].object, PyBool_FromLong);
}

FUNCTION("device_count(device_type: DeviceType) -> int",
         "How many such devices can be used: 1 or 0.") {
    return presence(v[0].object, PyLong_FromLong);
}

FUNCTION("device_info(d: Device | DeviceType | None = None) -> dict[str, str | int]",
         "The device_name, backend and memory_size of a device, by default this thread's.") {
    fr_stream *stream = v[0].object ? own_stream(v[0].object) : fr_default_stream();
    if (!stream) return v[0].object ? NULL : raise_error();
    fr_device device = fr_stream_device(stream);
    fr_device_info info;
    if (fr_device_query(device, &info) != FR_OK) return raise_error();
    return Py_BuildValue("{ss ss sk}", "device_name", info.description, "backend",
                         fr_device_name(device), "memory_size", info.memory_bytes);
}

FUNCTION("cuda.is_available() -> bool", "Whether a CUDA device can be used.") {
    return PyBool_FromLong(fr_device_query(FR_CUDA, NULL) == FR_OK);
}

FUNCTION("metal.is_available() -> bool", "False: Ferrule has no Metal back end.") {
    Py_RETURN_FALSE;
}

/* ---- The module's names ---- */

static bool add_devices(PyObject *module) {
    static PyMemberDef members[] = {
        {"type", T_OBJECT, offsetof(device_object, type), READONLY, "DeviceType: cpu or gpu."},
        {0}};
    PyType_Slot slots[] = {
        {Py_tp_doc, "Device(type: DeviceType, index: int = 0)\n\nA place where ops run."},
        {Py_tp_new, device_new},
        {Py_tp_repr, device_repr},
        {Py_tp_richcompare, device_compare},
        {Py_tp_hash, device_hash},
        {Py_tp_members, members},
        {0}};
    return (type_class = add_constant_class(module, "ferrule.core.DeviceType",
                                            "A type of device: cpu or gpu.", NULL)) &&
           (types[CPU] = add_constant(module, type_class, "DeviceType", "cpu", CPU)) &&
           (types[GPU] = add_constant(module, type_class, "DeviceType", "gpu", GPU)) &&
           (device_class =
                add_class(module, "ferrule.core.Device", sizeof(device_object), 0, slots));
}

bool add_streams(PyObject *module) {
    static PyGetSetDef members[] = {{"device", stream_device, NULL, "Device: Where it runs.", NULL},
                                    {0}};
    static PyMethodDef methods[] = {
        {"__enter__", context_enter, METH_NOARGS, "__enter__(self) -> None"},
        {"__exit__", context_exit, METH_VARARGS, "__exit__(self, *exception: object) -> None"},
        {0}};
    PyType_Slot stream_slots[] = {{Py_tp_doc, "A queue of work that runs in order on one device."},
                                  {Py_tp_dealloc, stream_dealloc},
                                  {Py_tp_repr, stream_repr},
                                  {Py_tp_getset, members},
                                  {0}};
    PyType_Slot context_slots[] = {{Py_tp_doc, "What stream() returns."},
                                   {Py_tp_dealloc, context_dealloc},
                                   {Py_tp_methods, methods},
                                   {0}};
    unsigned flags = Py_TPFLAGS_DISALLOW_INSTANTIATION;
    return add_devices(module) &&
           (stream_class = add_class(module, "ferrule.core.Stream", sizeof(stream_object), flags,
                                     stream_slots)) &&
           (context_class = add_class(module, "ferrule.core.StreamContext", sizeof(context_object),
                                      flags, context_slots));
}
