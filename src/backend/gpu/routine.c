#include "backend/gpu/routine.h"

#include "backend/gpu/print.h"

#include <string.h>

fr_status gpu_routine_init(gpu_routine *r, const gpu_target *target, size_t step_count) {
    *r = (gpu_routine){.target = target, .steps = allocate_zeroed(step_count, sizeof(step))};
    if (!r->steps) return FR_ERROR_MEMORY;
    r->step_count = step_count;
    return FR_OK;
}

void gpu_routine_destroy(gpu_routine *r) {
    for (size_t i = 0; i < r->pipelines.count; i++) pipeline_release(r->pipelines.items[i]);
    for (size_t i = 0; i < r->step_count; i++) free(r->steps[i].pointers);
    free(r->pipelines.items);
    free(r->steps);
}

/* ---- Packing `arguments`, which text/access.cl declares ---- */

typedef struct packer {
    char *next;
    bool wide;
} packer;

static void pack(packer *p, int64_t value, bool wide) {
    int32_t narrow = (int32_t)value;
    size_t size = wide ? sizeof value : sizeof narrow;
    memcpy(p->next, wide ? (void *)&value : (void *)&narrow, size);
    p->next += size;
}

static void pack_index(packer *p, int64_t value) {
    pack(p, value, p->wide);
}

/* For n < 2^31, n / divisor is (n * multiplier / 2^32 + n) >> shift. */
static void pack_reciprocal(packer *p, uint64_t divisor) {
    int shift = ceil_log2((int64_t)divisor);
    pack(p, (int64_t)((((1ULL << shift) - divisor) << 32) / divisor + 1), false);
    pack(p, shift, false);
}

/* All but the offsets and scalars, which change from run to run. */
static void pack_geometry(const step *s, const schedule *plan) {
    const kernel *k = s->kernel;
    const geometry *g = &plan->geometry;
    packer p = {(char *)(s->offsets + k->access_count + k->scalar_count), plan->variant.wide};
    for (const index_bounds *b = k->bounds; b != k->bounds + k->bounds_count; b++) {
        int64_t fields[] = {b->extent, b->limit, b->stride, b->fault};
        for (size_t i = 0; i < COUNT_OF(fields); i++) pack(&p, fields[i], true);
    }
    for (int slot = 0; slot < k->access_count; slot++)
        for (int i = 0; i < k->rank; i++) pack_index(&p, k->accesses[slot].strides[g->axes[i]]);
    for (int i = 0; i < k->rank; i++) pack_index(&p, k->shape[g->axes[i]]);
    for (int i = 0; i < k->rank; i++) pack_index(&p, g->counts[i]);
    int64_t fields[] = {g->items, g->length, g->share, g->splits, g->lane_bits};
    for (size_t i = 0; i < COUNT_OF(fields); i++) pack_index(&p, fields[i]);
    for (int i = 0; i < k->rank && !p.wide; i++) pack_reciprocal(&p, MAX(g->counts[i], 1));
}

/* ---- Setting a kernel ---- */

static fr_status find_pipeline(gpu_routine *r, const kernel *k, const variant *v,
                               pipeline **result) {
    XXH128_hash_t key = pipeline_key(r->target, k, v);
    if (*result && pipeline_has_key(*result, key)) return FR_OK;
    for (size_t i = 0; i < r->pipelines.count; i++) {
        *result = r->pipelines.items[i];
        if (pipeline_has_key(*result, key)) return FR_OK;
    }
    if (!VECTOR_RESERVE(r->pipelines, 1)) return FR_ERROR_MEMORY;
    TRY(pipeline_acquire(r->target, k, v, result));
    r->pipelines.items[r->pipelines.count++] = *result;
    return FR_OK;
}

fr_status gpu_routine_set(gpu_routine *r, size_t index, const kernel *k) {
    step s = {.kernel = k,
              .changed = true,
              .pointer_count = k->buffer_count + 2,
              .argument_bytes = k->access_count * sizeof(int64_t)};
    schedule plan;
    bool is_printed = k->skeleton != SKELETON_GEMM;
    if (is_printed) {
        schedule_kernel(r->target, k, &plan);

        s.pipeline = r->steps[index].pipeline;
        TRY(find_pipeline(r, k, &plan.variant, &s.pipeline));
        s.threads = 1 << plan.variant.thread_bits;
        s.blocks = plan.geometry.blocks;
        s.splits = plan.geometry.splits;
        s.launches = s.splits > 1 && !plan.variant.cluster ? 2 : 1;
        s.argument_bytes = argument_bytes(k, &plan.variant);
    }
    s.pointers = allocate_zeroed(1, s.pointer_count * sizeof(void *) + s.argument_bytes);
    if (!s.pointers) return FR_ERROR_MEMORY;
    s.offsets = (int64_t *)(s.pointers + s.pointer_count);
    if (is_printed) pack_geometry(&s, &plan);
    free(r->steps[index].pointers);
    r->steps[index] = s;
    return FR_OK;
}

/* ---- Binding ---- */

static void bind_pointer(step *s, int index, void *pointer) {
    s->changed |= s->pointers[index] != pointer;
    s->pointers[index] = pointer;
}

static void bind_word(step *s, int index, int64_t word) {
    s->changed |= s->offsets[index] != word;
    s->offsets[index] = word;
}

static void bind_step(step *s, const bindings *b, void *faults, void *scratch) {
    const kernel *k = s->kernel;
    for (int i = 0; i < k->buffer_count; i++)
        bind_pointer(s, i, b->addresses[k->buffers[i].binding].memory);
    bind_pointer(s, k->buffer_count, k->bounds_count ? faults : NULL);
    bind_pointer(s, k->buffer_count + 1, scratch);
    for (int i = 0; i < k->access_count; i++) {
        const memory_access *a = &k->accesses[i];
        int64_t offset = a->offset;
        if (a->buffer != NO_VALUE)
            offset = offset * dtypes[a->dtype].size +
                     (int64_t)b->addresses[k->buffers[a->buffer].binding].offset;
        bind_word(s, i, offset);
    }
    for (int i = 0; i < k->scalar_count; i++)
        bind_word(s, k->access_count + i, b->scalars[k->scalars[i]].i64);
}

fr_status gpu_routine_bind(gpu_routine *r, const bindings *b, void *faults, void *scratch) {
    TRY(pipelines_build(r->pipelines.items, r->pipelines.count));
    for (step *s = r->steps; s < r->steps + r->step_count; s++) {
        if (s->blocks > INT32_MAX)
            return fr_fail(FR_ERROR_VALUE, "an operation over %lld elements is too large for a GPU",
                           (long long)kernel_points(s->kernel, 0, s->kernel->rank));
        bind_step(s, b, faults, scratch);
    }
    return FR_OK;
}
