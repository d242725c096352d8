/* The life of a node: recording, reference counts, evaluation's changes of state, and errors. */
#include "graph/node.h"

#include "base/blocks.h"
#include "base/memory.h"
#include "kernel/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* ---- Shapes ---- */

shape_text shape_to_text(fr_ints shape) {
    shape_text result = {"["};
    size_t length = 1;
    for (int i = 0; i < MIN(shape.count, FR_MAX_RANK); i++)
        length += snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                           i ? "," : "", shape.data[i]);
    result.text[length] = ']';
    return result;
}

__attribute__((cold)) static fr_status refuse_shape(const char *name, fr_ints shape, int axis) {
    if (shape.count < 0 || shape.count > FR_MAX_RANK)
        return fr_fail(FR_ERROR_VALUE, "%s: an array has 0 to %d axes, not %d", name, FR_MAX_RANK,
                       shape.count);
    if (!shape.data) return fr_fail(FR_ERROR_VALUE, "%s: the shape is NULL", name);
    return fr_fail(FR_ERROR_VALUE, "%s: shape %s %s", name, shape_to_text(shape).text,
                   shape.data[axis] < 0 ? "has a negative length"
                                        : "is too large: the limit is 2^59 elements");
}

fr_status shape_size(const char *name, fr_ints shape, int64_t *size) {
    if ((unsigned)shape.count > FR_MAX_RANK || (shape.count && !shape.data))
        return refuse_shape(name, shape, 0);
    int64_t product = 1; /* leaves out zeros, as the strides of an empty array must fit too */
    bool empty = false;
    for (int i = 0; i < shape.count; i++) {
        int64_t length = shape.data[i];
        if (length == 0) {
            empty = true;
        } else if (length < 0 || __builtin_mul_overflow(product, length, &product) ||
                   product > MAX_ELEMENTS) {
            return refuse_shape(name, shape, i);
        }
    }
    *size = empty ? 0 : product;
    return FR_OK;
}

/* ---- Errors ---- */

/* Stands in for an error node that could not be allocated. It is never freed. */
static union {
    fr_array node;
    int64_t room[sizeof(fr_array) / sizeof(int64_t) + 1];
} no_memory = {.node = {.references = 1,
                        .state = NODE_FAILED,
                        .op = OP_ERROR,
                        .dtype = FR_FLOAT32,
                        .code = FR_ERROR_MEMORY,
                        .error = &no_memory.node}};

fr_array *no_memory_node(void) {
    return fr_retain(&no_memory.node);
}

fr_array *error_node(void) {
    if (fr_last_status() == FR_OK) fr_fail(FR_ERROR_VALUE, "an error array was asked for");
    size_t message_bytes = strlen(fr_last_error()) + 1;
    size_t bytes = sizeof(fr_array) + sizeof(int64_t) + message_bytes;
    fr_array *a = block_new(bytes);
    if (!a) return no_memory_node();
    *a = (fr_array){.references = 1,
                    .state = NODE_FAILED,
                    .op = OP_ERROR,
                    .dtype = FR_FLOAT32,
                    .code = fr_last_status(),
                    .bytes = bytes,
                    .error = a};
    a->numbers[0] = 0;
    memcpy(node_parameters(a), fr_last_error(), message_bytes);
    return a;
}

fr_array *fr_error_array(void) {
    return scope_adopt(error_node());
}

fr_status fr_check(const fr_array *a) {
    if (!a) return fr_fail(FR_ERROR_VALUE, "an array is NULL");
    if (!node_failed(a)) return FR_OK;
    if (a->error == &no_memory.node) return fr_fail(FR_ERROR_MEMORY, "out of memory");
    return fr_fail(a->error->code, "%s", (const char *)node_parameters(a->error));
}

/* ---- Recording ---- */

static fr_stream *stream_for(const node_spec *spec) {
    fr_stream *stream = fr_default_stream();
    if (!stream || stream->device->limits.float64) return stream;
    bool needs_float64 = spec->dtype == FR_FLOAT64;
    for (size_t i = 0; i < spec->input_count; i++)
        needs_float64 |= spec->inputs[i]->dtype == FR_FLOAT64;
    if (!needs_float64) return stream;
    count(CPU_FALLBACKS, 1);
    return fr_device_stream(FR_CPU);
}

fr_array *node_record(const node_spec *spec) {
    for (size_t i = 0; i < spec->input_count; i++)
        if (node_failed(spec->inputs[i]) && fr_check(spec->inputs[i])) return fr_error_array();
    int64_t size = 0;
    if (shape_size("the result", spec->shape, &size) != FR_OK) return fr_error_array();
    fr_stream *stream = stream_for(spec);
    if (!stream) return fr_error_array();

    bool has_dependencies = spec->op == OP_VIEW && spec->input_count > 1;
    bool nothing_to_do = size == 0 && !has_dependencies;
    size_t input_count = nothing_to_do ? 0 : spec->input_count;
    size_t number_count = 1 + (size_t)spec->shape.count + (size_t)spec->parameters.count;
    size_t bytes =
        sizeof(fr_array) + number_count * sizeof(int64_t) + input_count * sizeof(fr_array *);
    fr_array *a = block_new(bytes);
    if (!a) return fr_error_array();
    *a = (fr_array){
        .references = 1,
        .state = nothing_to_do ? NODE_READY : NODE_LAZY,
        .op = nothing_to_do ? OP_DATA : spec->op,
        .dtype = spec->dtype,
        .code = spec->code,
        .rank = spec->shape.count,
        .parameter_count = spec->parameters.count,
        .input_count = input_count,
        .bytes = MIN(bytes, UINT32_MAX),
        .stream = stream,
        .inputs = (fr_array **)(a->numbers + number_count),
    };
    int64_t *number = a->numbers;
    *number++ = size;
    for (int i = 0; i < spec->shape.count; i++) *number++ = spec->shape.data[i];
    for (int i = 0; i < spec->parameters.count; i++) *number++ = spec->parameters.data[i];
    for (size_t i = 0; i < input_count; i++) a->inputs[i] = fr_retain(spec->inputs[i]);
    return scope_adopt(a);
}

/* ---- Lifetime ---- */

fr_array *fr_retain(fr_array *a) {
    if (a) atomic_fetch_add_explicit(&a->references, 1, memory_order_relaxed);
    return a;
}

/* Drops a reference, and adds `a` to the list of the dead if that was the last. */
static void unreference(fr_array *a, fr_array **dead) {
    /* Nobody can race with a sole owner, who may spare the locked instruction. */
    if (atomic_load_explicit(&a->references, memory_order_acquire) > 1 &&
        atomic_fetch_sub_explicit(&a->references, 1, memory_order_acq_rel) > 1)
        return;
    a->next_dead = *dead;
    *dead = a;
}

static void release_source(fr_array *a) {
    fr_source source;
    memcpy(&source, node_parameters(a), sizeof source);
    if (source.release) source.release(source.context);
}

static void release_outcome(outcome *o, fr_array **dead) {
    if (atomic_fetch_sub_explicit(&o->references, 1, memory_order_acq_rel) > 1) return;
    if (o->failure) unreference(o->failure, dead);
    for (size_t i = 0; i < o->entry_count; i++)
        if (o->errors[i]) unreference(o->errors[i], dead);
    free(o->errors);
    free(o);
}

static void release_buffer(fr_array *a) {
    if (!a->buffer) return;
    atomic_fetch_sub_explicit(&a->buffer->owners, 1, memory_order_release);
    buffer_release(a->buffer);
    a->buffer = NULL;
}

static void free_dead(fr_array *dead) {
    while (dead) {
        fr_array *a = dead;
        dead = a->next_dead;
        for (uint32_t i = 0; i < a->input_count; i++) unreference(a->inputs[i], &dead);
        node_state state = node_state_of(a);
        if (state == NODE_LAZY && a->op == OP_LOAD) release_source(a);
        if (state == NODE_QUEUED) release_outcome(a->outcome, &dead);
        if (state == NODE_FAILED && a->error != a) unreference(a->error, &dead);
        release_buffer(a);
        block_free(a, a->bytes);
    }
}

void fr_release(fr_array *a) {
    fr_array *dead = NULL;
    if (a) unreference(a, &dead);
    free_dead(dead);
}

void fr_assign(fr_array **slot, fr_array *value) {
    if (!slot) return;
    fr_array *old = *slot;
    *slot = fr_retain(value);
    fr_release(old);
}

/* ---- Changes of state ---- */

void node_set_buffer(fr_array *a, buffer *b) {
    atomic_fetch_add_explicit(&b->owners, 1, memory_order_relaxed);
    a->buffer = buffer_retain(b);
}

void node_drop_inputs(fr_array *a) {
    fr_array *dead = NULL;
    if (a->op == OP_LOAD) release_source(a);
    for (uint32_t i = 0; i < a->input_count; i++) unreference(a->inputs[i], &dead);
    a->input_count = 0;
    free_dead(dead);
}

void node_fail(fr_array *a, fr_array *error) {
    a->error = fr_retain(error);
    node_set_state(a, NODE_FAILED);
    node_drop_inputs(a);
}

fr_array *outcome_error(const outcome *o, int32_t entry) {
    return o->failure ? o->failure : o->errors ? o->errors[entry] : NULL;
}

void outcome_release(outcome *o) {
    fr_array *dead = NULL;
    release_outcome(o, &dead);
    free_dead(dead);
}

void node_settle(fr_array *a) {
    outcome *o = a->outcome;
    a->error = fr_retain(outcome_error(o, a->outcome_entry));
    if (a->error) release_buffer(a);
    node_set_state(a, a->error ? NODE_FAILED : NODE_READY);
    outcome_release(o);
}

/* ---- Properties ---- */

fr_dtype fr_dtype_of(const fr_array *a) {
    return a ? a->dtype : FR_FLOAT32;
}

fr_device fr_device_of(const fr_array *a) {
    return a ? fr_stream_device(a->stream) : FR_DEVICE_COUNT;
}

int fr_ndim(const fr_array *a) {
    return a ? a->rank : 0;
}

int64_t fr_size(const fr_array *a) {
    return a ? node_size(a) : 0;
}

size_t fr_nbytes(const fr_array *a) {
    return (size_t)fr_size(a) * dtypes[fr_dtype_of(a)].size;
}

fr_ints fr_shape(const fr_array *a) {
    return a ? node_shape(a) : FR_NONE;
}

int64_t fr_dim(const fr_array *a, int axis) {
    int rank = fr_ndim(a);
    if (axis < -rank || axis >= rank) return 0;
    return node_shape(a).data[axis < 0 ? axis + rank : axis];
}
