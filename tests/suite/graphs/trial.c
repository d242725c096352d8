#include "suite/graphs/trial.h"

#include <string.h>

trial *new_trial(const graph *g, fr_stream *first, fr_stream *second) {
    trial *t = scratch(sizeof *t);
    *t = (trial){.graph = g, .streams = {first, second}};
    return t;
}

static bool succeeds(trial *t, fr_status status) {
    if (status == FR_ERROR_INDEX && t->has_bad_index) return false;
    if (status != FR_OK && !t->problem) t->problem = formatted("error: %s", fr_last_error());
    return !t->problem;
}

static fr_status read_memory(void *context, size_t offset, size_t bytes, void *destination) {
    memcpy(destination, (const char *)context + offset, bytes);
    return FR_OK;
}

static fr_array *make_input(trial *t, const node *n) {
    if (n->origin == SAME_HANDLE) return t->arrays[n->twin];
    if (n->origin == GIVEN) return to_array(&n->value);
    if (n->origin == LOADED) {
        fr_source source = {.read = read_memory, .context = to_bytes(&n->value)};
        return fr_lazy_load(source, shape_of(&n->value), n->value.dtype);
    }
    fr_array *view = fr_transpose(fr_transpose(t->arrays[n->twin]));
    succeeds(t, fr_eval(view));
    return view;
}

static void record_node(trial *t, int index, fr_array *const *sources) {
    const node *n = &t->graph->nodes[index];
    fr_array *operands[MAX_OPERANDS];
    for (int i = 0; i < n->operand_count; i++) operands[i] = sources[n->operands[i]];
    fr_set_default_stream(t->streams[n->second_stream]);
    fr_scope scope = fr_scope_open();
    fr_assign(&t->arrays[index], n->origin == COMPUTED
                                     ? record_step(&n->step, operands, n->operand_count)
                                     : make_input(t, n));
    fr_scope_close(scope, NULL);
}

static void read_node(trial *t, int index) {
    fr_status status = fr_eval(t->arrays[index]);
    t->failed[index] = status == FR_ERROR_INDEX;
    if (succeeds(t, status)) t->values[index] = read_tensor(HERE, t->arrays[index]);
}

static void finish_trial(trial *t) {
    for (int i = 0; i < t->graph->count; i++) fr_assign(&t->arrays[i], NULL);
    for (int i = 0; i < 2; i++) succeeds(t, fr_synchronize(t->streams[i]));
    fr_set_default_stream(NULL);
    fr_set_fusion(true);
}

/* Evaluates node `last` and the anchors so far, or at the end the anchors and outputs. */
static void evaluate(trial *t, int last, bool at_end) {
    fr_array *wanted[MAX_NODES];
    size_t count = 0;
    for (int i = 0; i <= last; i++) {
        const node *n = &t->graph->nodes[i];
        if (n->anchor || (at_end ? n->output : i == last)) wanted[count++] = t->arrays[i];
    }
    succeeds(t, t->graph->async ? fr_async_eval(wanted, count) : fr_eval_all(wanted, count));
}

void run_fused(trial *t) {
    const graph *g = t->graph;
    uint64_t before = fr_get_stats().kernels_launched;
    fr_set_fusion(g->fused);
    for (int i = 0; i < g->count; i++) {
        record_node(t, i, t->arrays);
        for (int k = 0; k <= i; k++) {
            const node *n = &g->nodes[k];
            bool wanted = n->output || n->anchor || n->held || (k == i && n->early);
            if (n->last_reader <= i && !wanted) fr_assign(&t->arrays[k], NULL);
        }
        if (g->nodes[i].early) evaluate(t, i, false);
    }
    evaluate(t, g->count - 1, true);
    t->kernels = fr_get_stats().kernels_launched - before;
    for (int i = 0; i < g->count; i++)
        if (g->nodes[i].output || g->nodes[i].anchor) read_node(t, i);
    for (int i = g->count - 1; i >= 0; i--)
        if (g->nodes[i].held) read_node(t, i);
    finish_trial(t);
}

void run_unfused(trial *t, const trial *fused) {
    const graph *g = t->graph;
    fr_array *sources[MAX_NODES];
    uint64_t before = fr_get_stats().kernels_launched;
    fr_scope scope = fr_scope_open();
    fr_set_fusion(false);
    for (int i = 0; i < g->count; i++) {
        record_node(t, i, sources);
        sources[i] = g->nodes[i].anchor ? to_array(&fused->values[i]) : t->arrays[i];
    }
    fr_array *wanted[MAX_NODES];
    size_t count = 0;
    for (int i = 0; i < g->count; i++)
        if (g->nodes[i].origin == COMPUTED) wanted[count++] = t->arrays[i];
    succeeds(t, fr_eval_all(wanted, count));
    t->kernels = fr_get_stats().kernels_launched - before;
    for (int i = 0; i < g->count; i++)
        if (g->nodes[i].origin == COMPUTED) read_node(t, i);
    fr_scope_close(scope, NULL);
    finish_trial(t);
}
