/* The differential test: random graphs, fused, against the same graphs unfused, against the
 * reference, and against the CPU.
 *
 * The unfused run gives every node's value. Each is checked against the reference applied to that
 * run's own operands, so no error builds up and each bound is that of one op. The fused run must
 * then give the same bits. The exception is a sum that rounds, whose order is the kernel's choice:
 * as an anchor, its fused value is checked against the bound and then replaces it in the unfused
 * run. If it is no anchor, what depends on it goes unjudged, and a count shows that this is rare.
 */
#include "suite/graphs/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One evaluation of a graph. */
typedef struct trial {
    const graph *graph;
    fr_stream *streams[2];
    fr_array *arrays[MAX_NODES];
    tensor values[MAX_NODES]; /* with no `values` for nodes that were not read */
    uint64_t kernels;         /* launched before any held node is read */
    const char *problem;
} trial;

typedef struct tally {
    uint64_t nodes, judged, unjudged, fused_kernels, unfused_kernels, variants, replays;
    uint64_t ops[OP_COUNT], dtypes[FR_DTYPE_COUNT];
} tally;

/* ---- Running a graph ---- */

static trial *new_trial(const graph *g, fr_stream *first, fr_stream *second) {
    trial *t = scratch(sizeof *t);
    *t = (trial){.graph = g, .streams = {first, second}};
    return t;
}

static bool succeeds(trial *t, fr_status status) {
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
    fr_array *view =
        fr_squeeze(fr_expand_dims(fr_reshape(t->arrays[n->twin], FR_SHAPE(n->value.size)), 0), 0);
    view = fr_reshape(view, shape_of(&n->value));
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
    if (succeeds(t, fr_eval(t->arrays[index])))
        t->values[index] = read_tensor(HERE, t->arrays[index]);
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

/* As a program would: each handle is dropped after its last use, so that its buffer can be reused.
 */
static void run_fused(trial *t) {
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

static void run_unfused(trial *t, const trial *fused) {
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

/* ---- Judging ---- */

typedef struct verdict {
    const tensor *truth; /* what later nodes of the unfused run were given */
    bool may_differ;     /* from that, in the fused run */
    bool portable;       /* exact from the inputs on, and so the same on any device */
} verdict;

static const char *blame(const char *who, int index, const char *problem) {
    return problem ? formatted("%%%d, %s: %s", index, who, problem) : NULL;
}

static const char *judge_node(int index, const trial *fused, const trial *unfused,
                              const trial *on_cpu, verdict *verdicts, tally *counts) {
    const node *n = &fused->graph->nodes[index];
    const tensor *got = &fused->values[index], *plain = &unfused->values[index];
    verdict *v = &verdicts[index];
    *v = (verdict){&n->value, false, true};
    if (n->origin != COMPUTED)
        return got->values ? blame("input", index, bit_mismatch(got, v->truth)) : NULL;

    tensor operands[MAX_OPERANDS];
    bool unsure = false;
    for (int i = 0; i < n->operand_count; i++) {
        const verdict *operand = &verdicts[n->operands[i]];
        operands[i] = *operand->truth;
        unsure |= operand->may_differ;
        v->portable &= operand->portable;
    }
    tensor expected = expected_result(&n->step, operands, n->operand_count);
    v->truth = n->anchor ? got : plain;
    v->may_differ = !n->anchor && (unsure || expected.depends_on_order);
    v->portable &= !expected.error && !expected.depends_on_order;
    counts->nodes++;
    counts->ops[n->step.op]++;
    counts->dtypes[expected.dtype]++;

    const char *problem = blame("unfused against the reference", index, mismatch(plain, &expected));
    if (problem || !got->values) return problem;
    ++*(unsure ? &counts->unjudged : &counts->judged);
    if (unsure) return NULL;
    if (expected.depends_on_order)
        return blame("fused against the reference", index, mismatch(got, &expected));
    problem = blame("fused against unfused", index, bit_mismatch(got, plain));
    if (problem || !on_cpu || !v->portable) return problem;
    return blame("against the CPU", index, bit_mismatch(got, &on_cpu->values[index]));
}

static bool has_shape_of(const node *a, const node *b) {
    for (int i = 0; i < a->form.rank && i < b->form.rank; i++)
        if (a->form.axes[i].length != b->form.axes[i].length) return false;
    return a->form.rank == b->form.rank;
}

/* An element-wise op that only one other reads, point for point, needs no kernel. */
static bool must_fuse(const graph *g, const node *n) {
    const node *reader = &g->nodes[n->last_reader];
    return is_elementwise(n->step.op) && n->readers == 1 && is_elementwise(reader->step.op) &&
           has_shape_of(n, reader) && n->second_stream == reader->second_stream && !n->output &&
           !n->early;
}

static int most_kernels(const node *n) {
    switch (n->step.op) {
    case OP_softmax:
    case OP_logsumexp: return 4; /* two reductions and two maps, if the row is not held on chip */
    case OP_matmul:
    case OP_addmm: return 4;        /* each operand, the product, and what follows it */
    case OP_slice_update: return 3; /* the new part, a copy, and the store */
    case OP_concatenate: return n->operand_count;
    case OP_pad:
    case OP_random_bits: return 2;
    default: return is_reduction(n->step.op) ? 2 : 1;
    }
}

static uint64_t kernel_bound(const graph *g) {
    int bound = g->count / 24; /* a kernel has only so many buffers */
    for (const node *n = g->nodes; n < g->nodes + g->count; n++)
        if (n->origin == COMPUTED && !must_fuse(g, n)) bound += most_kernels(n);
    return (uint64_t)bound;
}

static const char *judge_kernels(const trial *fused, const trial *unfused, tally *counts) {
    uint64_t bound = kernel_bound(fused->graph);
    counts->fused_kernels += fused->kernels;
    counts->unfused_kernels += unfused->kernels;
    if (!fused->graph->fused || fused->kernels <= bound) return NULL;
    return formatted("%" PRIu64 " kernels, where %" PRIu64 " would do", fused->kernels, bound);
}

/* The second stream is the CPU's, so that arrays cross between streams or between devices. */
static const char *check_graph(const graph *g, bool is_variant, tally *counts) {
    fr_stream *own = fr_default_stream(), *cpu = fr_device_stream(FR_CPU);
    static fr_stream *second;
    if (!second) second = own == cpu ? fr_stream_new(FR_CPU) : cpu;
    trial *fused = new_trial(g, own, second), *unfused = new_trial(g, own, second);
    trial *on_cpu = own == cpu ? NULL : new_trial(g, cpu, cpu);

    fr_stats before = fr_get_stats();
    run_fused(fused);
    counts->variants += is_variant;
    counts->replays += is_variant && fr_get_stats().plans_built == before.plans_built;
    if (fused->problem) return formatted("fused: %s", fused->problem);
    run_unfused(unfused, fused);
    if (unfused->problem) return formatted("unfused: %s", unfused->problem);
    if (on_cpu) run_fused(on_cpu);
    if (on_cpu && on_cpu->problem) return formatted("on the CPU: %s", on_cpu->problem);
    if (fr_get_stats().active_bytes > before.active_bytes) return "buffers have leaked";

    verdict verdicts[MAX_NODES];
    for (int i = 0; i < g->count; i++) {
        const char *problem = judge_node(i, fused, unfused, on_cpu, verdicts, counts);
        if (problem) return problem;
    }
    return judge_kernels(fused, unfused, counts);
}

/* ---- Seeds ---- */

typedef enum printing { PRINT_NOTHING, PRINT_FAILURE, PRINT_ALL } printing;

/* Checks a graph, then variants of it, each of which differs from the last in some aspects. */
static bool check_seed(uint64_t seed, uint64_t skipped_moves, printing print, tally *counts) {
    static const int64_t sizes[] = {24,   24,   200,  200,  200,  200,  1500,
                                    1500, 1500, 1500, 1500, 9000, 9000, 9000};
    rng r = {seed};
    recipe plan = {.skipped_moves = skipped_moves, .max_size = RNG_PICK(&r, sizes)};
    if (rng_chance(&r, 4)) plan.max_size = rng_chance(&r, 70) ? 80000 : 400000;
    bool passed = true;
    for (int variant = 0; variant < (is_sample() ? 2 : 4) && passed; variant++) {
        int surely = (int)rng_between(&r, LENGTHS, HANDLES);
        for (int i = 0; i < ASPECT_COUNT; i++)
            if (variant == 0 || i == surely || (i != STRUCTURE && rng_chance(&r, 35)))
                plan.seeds[i] = rng_bits(&r);
        graph *g = generate_graph(&plan);
        if (print == PRINT_ALL) print_graph(g);
        const char *problem = check_graph(g, variant > 0, counts);
        if (problem && print == PRINT_FAILURE) print_graph(g);
        if (problem && print != PRINT_NOTHING) printf("variant %d: %s\n", variant, problem);
        passed = !problem;
        scratch_release(g);
    }
    return passed;
}

/* Leaves out each move in turn, as long as the graph goes on failing. */
static void print_shrunk(uint64_t seed) {
    tally ignored = {0};
    uint64_t skipped = 0;
    for (int i = MAX_MOVES - 1; i >= 0; i--)
        if (!check_seed(seed, skipped | 1ULL << i, PRINT_NOTHING, &ignored)) skipped |= 1ULL << i;
    printf("shrunk, with FERRULE_TEST_SKIP=%#" PRIx64 ", to this ", skipped);
    check_seed(seed, skipped, PRINT_FAILURE, &ignored);
}

/* The test must not pass by comparing little. */
static void check_reach(const tally *counts) {
    printf("\n%" PRIu64 " nodes; %" PRIu64 " fused results judged and %" PRIu64 " not; %" PRIu64
           " kernels fused and %" PRIu64 " unfused; %" PRIu64 " of %" PRIu64 " variants replayed\n",
           counts->nodes, counts->judged, counts->unjudged, counts->fused_kernels,
           counts->unfused_kernels, counts->replays, counts->variants);
    if (counts->nodes < 20000) return;
    assert_true(counts->judged > 9 * counts->unjudged);
    assert_true(counts->replays > counts->variants / 5);
    for (op o = 0; o < OP_COUNT; o++)
        if (!counts->ops[o]) fail_at(HERE, "no graph used %s", op_name(o));
    for (int dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) assert_true(counts->dtypes[dtype] > 0);
}

TEST_WITH(random_graphs, IN_SAMPLE | EVERY_SHARD) {
    uint64_t usual = is_sample() ? 6 : device_under_test() == FR_CPU ? 400 : 128;
    uint64_t first = setting("FERRULE_TEST_SEED", 0), count = setting("FERRULE_TEST_GRAPHS", usual);
    uint64_t skipped_moves = setting("FERRULE_TEST_SKIP", 0);
    tally counts = {0};
    printf("seeds:");
    for (uint64_t seed = first; seed < first + count; seed++) {
        if (!is_my_turn(seed - first)) continue;
        printf(" %" PRIu64 "%s", seed, count == 1 ? "\n" : ""); /* the last one shown has crashed */
        fflush(stdout);
        if (check_seed(seed, skipped_moves, count == 1 ? PRINT_ALL : PRINT_FAILURE, &counts))
            continue;
        if (!skipped_moves) print_shrunk(seed);
        fail_at(HERE, "to repeat: FERRULE_TEST_SEED=%" PRIu64 " FERRULE_TEST_GRAPHS=1", seed);
    }
    check_reach(&counts);
}
