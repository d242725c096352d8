/* The differential test: random graphs, fused, against the same graphs unfused, against the
 * reference, and against the CPU.
 *
 * The unfused run gives every node's value. Each is checked against the reference applied to that
 * run's own operands, so no error builds up and each bound is that of one op. The fused run must
 * then give the same bits. The exception is a sum that rounds, whose order is the kernel's choice:
 * as an anchor, its fused value is checked against the bound and then replaces it in the unfused
 * run. If it is no anchor, what depends on it goes unjudged, and a count shows that this is rare.
 */
#include "suite/graphs/trial.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct tally {
    uint64_t nodes, judged, unjudged, fused_kernels, unfused_kernels, variants, replays;
    uint64_t ops[OP_COUNT], dtypes[FR_DTYPE_COUNT];
} tally;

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

/* ---- The same graph with an index out of range ---- */

typedef enum fate { SOUND, UNCERTAIN, FAILS } fate;

/* Spoils an index that only one gather reads, and gives that gather. */
static int spoil_an_index(graph *g) {
    for (int i = 0; i < g->count; i++) {
        const node *n = &g->nodes[i];
        if (n->origin != COMPUTED || (n->step.op != OP_take && n->step.op != OP_gather)) continue;
        node *indices = &g->nodes[n->operands[n->operand_count - 1]];
        tensor *t = &indices->value;
        if (indices->origin != GIVEN || indices->readers > 1 || indices->last_reader > i ||
            bits_of(t->dtype) < 32 || t->size == 0)
            continue;
        t->values[i % t->size] = INT32_MAX;
        return i;
    }
    return NO_NODE;
}

/* An empty array needs none of its operands, so an error may stop there. */
static fate fate_of(const trial *unfused, int index, int spoiled, const fate *fates) {
    const node *n = &unfused->graph->nodes[index];
    fate worst = index == spoiled ? FAILS : SOUND;
    for (int i = 0; i < n->operand_count; i++)
        if (fates[n->operands[i]] > worst) worst = fates[n->operands[i]];
    return worst == FAILS && unfused->values[index].size == 0 ? UNCERTAIN : worst;
}

static const char *check_bad_index(graph *g, const trial *unfused, const verdict *verdicts) {
    int spoiled = spoil_an_index(g);
    if (spoiled == NO_NODE) return NULL;
    trial *t = new_trial(g, unfused->streams[0], unfused->streams[1]);
    t->has_bad_index = true;
    run_fused(t);
    fate fates[MAX_NODES];
    const char *problem = t->problem;
    for (int i = 0; i < g->count && !problem; i++) {
        const tensor *got = &t->values[i];
        fates[i] = fate_of(unfused, i, spoiled, fates);
        if (fates[i] == FAILS && got->values) problem = "has a value";
        if (fates[i] == SOUND && t->failed[i]) problem = "has failed";
        if (fates[i] == SOUND && got->values && verdicts[i].portable)
            problem = bit_mismatch(got, verdicts[i].truth);
        if (problem) problem = formatted("%%%d, with a bad index in %%%d: %s", i, spoiled, problem);
    }
    return problem;
}

/* ---- One graph ---- */

/* The second stream is the CPU's, so that arrays cross between streams or between devices. */
static const char *check_graph(graph *g, bool is_variant, tally *counts) {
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

    verdict verdicts[MAX_NODES];
    for (int i = 0; i < g->count; i++) {
        const char *problem = judge_node(i, fused, unfused, on_cpu, verdicts, counts);
        if (problem) return problem;
    }
    const char *problem = judge_kernels(fused, unfused, counts);
    if (!problem) problem = check_bad_index(g, unfused, verdicts);
    if (!problem && fr_get_stats().active_bytes > before.active_bytes) return "buffers have leaked";
    return problem;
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
    /* Short axes are cheap, and are the most often 1 or equal by chance. */
    int variants = is_sample() ? 2 : plan.max_size <= 200 && device_under_test() == FR_CPU ? 10 : 4;
    bool passed = true;
    for (int variant = 0; variant < variants && passed; variant++) {
        int surely = (int)rng_between(&r, LENGTHS, HANDLES);
        for (int i = 0; i < ASPECT_COUNT; i++)
            if (variant == 0 || i == surely || (i != STRUCTURE && rng_chance(&r, 35)))
                plan.seeds[i] = rng_bits(&r);
        graph *g = generate_graph(&plan);
        if (print == PRINT_ALL) print_graph(g);
        const char *problem = check_graph(g, variant > 0, counts);
        if (problem && print == PRINT_FAILURE) {
            printf("\n");
            print_graph(g);
        }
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
    printf("shrunk, with FERRULE_TEST_SKIP=%#" PRIx64 ", to:", skipped);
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
    uint64_t usual = is_sample() ? 6 : device_under_test() == FR_CPU ? 300 : 128;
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
