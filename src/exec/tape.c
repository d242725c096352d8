#include "exec/tape.h"

#include "exec/load.h"

#include <string.h>

typedef struct walk {
    recording *r;
    fr_stream *stream;
    array_list *foreign;
    uint64_t serial;
    bool found_failure;
} walk;

static bool is_own_and_lazy(const walk *w, const fr_array *a) {
    return a->stream == w->stream && node_state_of(a) == NODE_LAZY;
}

static int32_t last_entry(const recording *r) {
    return (int32_t)r->tape.entries.count - 1;
}

/* Its inputs are the last on the tape. */
static fr_status append(recording *r, entry e, fr_array *node, const int64_t *numbers,
                        size_t number_count) {
    tape *t = &r->tape;
    if (t->numbers.count + t->inputs.count + number_count > INT32_MAX)
        return fr_fail(FR_ERROR_VALUE, "eval: the graph is too large; evaluate it in parts");
    e.first_input = t->inputs.count - e.input_count;
    e.first_number = t->numbers.count;
    if (!VECTOR_RESERVE(t->numbers, number_count) || !VECTOR_PUSH(t->entries, e) ||
        !VECTOR_PUSH(r->origins, (origin){node, 0}))
        return FR_ERROR_MEMORY;
    int64_t *end = t->numbers.items + t->numbers.count;
    for (size_t i = 0; i < number_count; i++) end[i] = numbers[i];
    t->numbers.count += number_count;
    return FR_OK;
}

static entry entry_like(const fr_array *a, node_op op) {
    return (entry){.op = op, .dtype = a->dtype, .rank = a->rank};
}

/* Appends an evaluated node. Another stream's may be on that stream's tape, so it is not marked,
 * and is appended once for each use. */
static fr_status append_leaf(walk *w, fr_array *a, int32_t *result) {
    recording *r = w->r;
    bool own = a->stream == w->stream;
    buffer *b = own || !a->buffer ? a->buffer : buffer_share(a->buffer, w->stream->device);
    if (a->buffer && !b) return fr_last_status();
    entry leaf = entry_like(a, OP_DATA);
    leaf.slot = (int32_t)r->leaves.count;
    if (!VECTOR_PUSH(r->leaves, b)) return FR_ERROR_MEMORY;
    if (!own || !b || a->strided || b->shared || b->owners > 1) leaf.flags = ENTRY_HELD;
    if (b && a->strided) {
        int64_t extent = (int64_t)(b->bytes / dtypes[a->dtype].size);
        leaf.rank = 1;
        TRY(append(r, leaf, NULL, (int64_t[]){extent, extent}, 2));
        if (!VECTOR_PUSH(r->tape.inputs, last_entry(r))) return FR_ERROR_MEMORY;
        entry view = entry_like(a, OP_VIEW);
        view.input_count = 1;
        view.flags = ENTRY_LEAF_LAYOUT;
        TRY(append(r, view, a, a->numbers, 2 + 2 * (size_t)a->rank));
    } else {
        TRY(append(r, leaf, a, a->numbers, 1 + (size_t)a->rank));
    }
    *result = last_entry(r);
    if (!own) return FR_OK;
    a->tape_serial = w->serial;
    a->tape_entry = *result;
    bool queued = node_state_of(a) == NODE_QUEUED;
    return !queued || VECTOR_PUSH(r->queued, *result) ? FR_OK : FR_ERROR_MEMORY;
}

static bool is_recorded(const walk *w, const fr_array *a) {
    return a->stream == w->stream && a->tape_serial == w->serial;
}

static fr_status bind_values(recording *r, fr_array *a, entry *e) {
    const int64_t *parameters = node_parameters(a);
    if (a->op == OP_CONSTANT) {
        e->slot = (int32_t)r->scalars.count;
        if (!VECTOR_PUSH(r->scalars, (scalar){.i64 = parameters[0]})) return FR_ERROR_MEMORY;
    } else if (a->op == OP_GATHER) {
        e->slot = (int32_t)r->index_extents.count;
        for (uint32_t i = 0; i + 1 < a->input_count; i++) {
            int axis = (int)parameters[a->rank + 2 * i];
            if (!VECTOR_PUSH(r->index_extents, fr_dim(a->inputs[0], axis))) return FR_ERROR_MEMORY;
        }
    }
    return FR_OK;
}

/* Appends a lazy node whose lazy inputs are on the tape. */
static fr_status append_lazy(walk *w, fr_array *a) {
    recording *r = w->r;
    /* Leaves may append inputs of their own, so this node's are gathered first. */
    if (!VECTOR_RESERVE(r->arguments, a->input_count)) return FR_ERROR_MEMORY;
    for (uint32_t i = 0; i < a->input_count; i++) {
        fr_array *input = a->inputs[i];
        int32_t e = 0;
        if (is_recorded(w, input)) {
            e = input->tape_entry;
        } else {
            TRY(append_leaf(w, input, &e));
        }
        r->origins.items[e].users++;
        r->arguments.items[i] = e;
        if (a->op == OP_VIEW && i && node_state_of(input) == NODE_LAZY)
            r->tape.entries.items[e].flags |= ENTRY_ROOT;
    }
    if (!VECTOR_RESERVE(r->tape.inputs, a->input_count)) return FR_ERROR_MEMORY;
    for (uint32_t i = 0; i < a->input_count; i++)
        r->tape.inputs.items[r->tape.inputs.count++] = r->arguments.items[i];

    entry e = entry_like(a, a->op);
    e.code = a->code;
    e.input_count = a->input_count;
    e.flags = (a->fused_before ? ENTRY_FUSED_BEFORE : 0) | (node_size(a) ? 0 : ENTRY_EMPTY);
    TRY(bind_values(r, a, &e));
    size_t parameter_count = a->op == OP_CONSTANT ? 0 : a->parameter_count;
    TRY(append(r, e, a, a->numbers, 1 + a->rank + parameter_count));
    a->tape_entry = last_entry(r);
    return FR_OK;
}

/* Deals with a node once its lazy inputs have been. */
static fr_status finish(walk *w, fr_array *a) {
    if (a->op == OP_LOAD) return load_node(a);
    for (uint32_t i = 0; i < a->input_count; i++) {
        fr_array *input = a->inputs[i];
        bool own = input->stream == w->stream;
        if (own && node_state_of(input) == NODE_QUEUED && input->outcome->known) node_settle(input);
        node_state state = node_state_of(input);
        if (state == NODE_FAILED) {
            node_fail(a, input->error);
            w->found_failure = true;
            return FR_OK;
        }
        if (own || state == NODE_READY) continue;
        if (!VECTOR_PUSH(*w->foreign, input)) return FR_ERROR_MEMORY;
        fr_retain(input);
    }
    if (!w->found_failure && !w->foreign->count) TRY(append_lazy(w, a));
    a->tape_serial = w->serial;
    return FR_OK;
}

static fr_status walk_from(walk *w, fr_array *root) {
    recording *r = w->r;
    if (!VECTOR_PUSH(r->stack, (visit){root, 0})) return FR_ERROR_MEMORY;
    while (r->stack.count) {
        visit *top = &r->stack.items[r->stack.count - 1];
        if (top->next_input == top->node->input_count) {
            r->stack.count--;
            TRY(finish(w, top->node));
            continue;
        }
        fr_array *input = top->node->inputs[top->next_input++];
        if (!is_own_and_lazy(w, input) || is_recorded(w, input)) continue;
        if (!VECTOR_PUSH(r->stack, (visit){input, 0})) return FR_ERROR_MEMORY;
    }
    return FR_OK;
}

static fr_status walk_roots(walk *w, fr_array *const *roots, size_t count) {
    static _Atomic uint64_t serials;
    recording *r = w->r;
    r->tape.entries.count = r->tape.inputs.count = r->tape.numbers.count = 0;
    r->origins.count = r->leaves.count = r->scalars.count = r->index_extents.count = 0;
    r->queued.count = r->stack.count = r->root_count = 0;
    w->serial = atomic_fetch_add_explicit(&serials, 1, memory_order_relaxed) + 1;
    w->found_failure = false;
    for (size_t i = 0; i < count; i++) {
        fr_array *root = roots[i];
        if (is_own_and_lazy(w, root) && !is_recorded(w, root)) TRY(walk_from(w, root));
        if (w->found_failure || w->foreign->count || !is_own_and_lazy(w, root)) continue;
        r->tape.entries.items[root->tape_entry].flags |= ENTRY_ROOT;
        r->root_count++;
    }
    return FR_OK;
}

fr_status tape_record(recording *r, fr_stream *stream, fr_array *const *roots, size_t count,
                      array_list *foreign) {
    walk w = {.r = r, .stream = stream, .foreign = foreign};
    do { /* failing a node releases its inputs, which may be on the tape */
        TRY(walk_roots(&w, roots, count));
        if (foreign->count) return FR_OK;
    } while (w.found_failure);

    for (size_t e = 0; e < r->origins.count; e++) {
        const origin *o = &r->origins.items[e];
        entry *item = &r->tape.entries.items[e];
        bool matters = item->op == OP_DATA
                           ? !item->flags
                           : item->input_count && !(item->flags & ENTRY_LEAF_LAYOUT);
        if (matters && o->node->references > o->users) item->flags |= ENTRY_HELD;
    }
    return FR_OK;
}

void tape_free(tape *t) {
    free(t->entries.items);
    free(t->inputs.items);
    free(t->numbers.items);
}

fr_status tape_copy(tape *to, const tape *from) {
    *to = *from;
    to->entries.items = duplicate(from->entries.items, from->entries.count * sizeof(entry));
    to->inputs.items = duplicate(from->inputs.items, from->inputs.count * sizeof(int32_t));
    to->numbers.items = duplicate(from->numbers.items, from->numbers.count * sizeof(int64_t));
    return to->entries.items && to->inputs.items && to->numbers.items ? FR_OK : FR_ERROR_MEMORY;
}

void recording_free(recording *r) {
    tape_free(&r->tape);
    free(r->origins.items);
    free(r->leaves.items);
    free(r->scalars.items);
    free(r->index_extents.items);
    free(r->queued.items);
    free(r->stack.items);
    free(r->arguments.items);
    memset(r, 0, sizeof *r);
}
