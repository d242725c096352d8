/* The interpreter: runs steps on the current tile. Values are views, so a load from dense memory
 * moves nothing, and a value that is the same along a line is one element with no step. */
#include "backend/cpu/views.h"

#include "base/platform.h"

/* The part of the tile over which a value differs. */
static area area_of(const frame *f, const tile_value *v) {
    return (area){v->spread == PER_TILE ? 1 : f->size.lines,
                  v->spread == PER_POINT ? f->size.width : 1};
}

/* ---- Views ---- */

int64_t position_stride(const frame *f, int axis) {
    return kernel_points(f->l->k, axis + 1, f->l->k->rank);
}

int64_t tile_position(const frame *f) {
    int64_t position = 0;
    for (int axis = f->l->k->outer_rank; axis < f->l->k->rank; axis++)
        position = position * f->l->k->shape[axis] + f->origin[axis];
    return position;
}

static view row_value(const frame *f, const step *s) {
    view row = f->views[s->args[0]];
    switch (value_at(f, s->result)->spread) {
    case PER_POINT: return (view){row.data, 0, row.step};
    case PER_LINE: return (view){row.data, row.step, 0};
    default: return (view){row.data, 0, 0};
    }
}

/* ---- Steps ---- */

static view view_in_place(const frame *f, const step *s) {
    view v = window(f, &f->l->k->accesses[s->slot]);
    if (s->args[0] != NO_VALUE)
        v.data += *(int64_t *)f->views[s->args[0]].data * value_at(f, s->result)->size;
    return v;
}

static void load(frame *f, const step *s) {
    const tile_value *v = value_at(f, s->result);
    view from = window(f, &f->l->k->accesses[s->slot]), to = result_view(f, s->result);
    if (s->args[0] == NO_VALUE)
        isa->copy(to, from, area_of(f, v), v->size);
    else
        isa->gather(to, from, f->views[s->args[0]], area_of(f, v), v->size);
}

static void number_points(frame *f, const step *s) {
    const memory_access *a = &f->l->k->accesses[s->slot];
    area size = area_of(f, value_at(f, s->result));
    view to = result_view(f, s->result);
    int64_t start = a->offset + tile_offset(f, a), stride = a->strides[f->run_axis];
    for (int64_t line = 0; line < size.lines; line++, start += stride_on(a, f->line_axis))
        isa->ramp((int64_t *)view_at(to, line, 0).data, start, stride, size.width);
}

static void check_indices(frame *f, const step *s) {
    const index_bounds *bounds = &f->l->k->bounds[s->slot];
    area size = area_of(f, value_at(f, s->result));
    view indices = unit_view(f, s->args[0], size, 0), to = result_view(f, s->result), bases = {0};
    if (s->args[1] != NO_VALUE) bases = unit_view(f, s->args[1], size, 1);
    for (int64_t line = 0; line < size.lines; line++) {
        const int64_t *base = bases.data ? (int64_t *)view_at(bases, line, 0).data : NULL;
        isa->offsets((int64_t *)view_at(to, line, 0).data,
                     (int64_t *)view_at(indices, line, 0).data, base, size.width, bounds,
                     &f->context->faults[bounds->fault]);
    }
}

static void run_block(frame *f, const step *s) {
    const tile_value *v = value_at(f, s->result);
    area size = area_of(f, v);
    view to = result_view(f, s->result);
    char *in[3] = {0};
    int64_t pitches[3] = {0};
    bool dense = to.pitch == size.width * v->size;
    for (int i = 0; i < 3 && s->args[i] != NO_VALUE; i++) {
        view from = unit_view(f, s->args[i], size, i);
        in[i] = from.data;
        pitches[i] = from.pitch;
        dense &= from.pitch == size.width * value_at(f, s->args[i])->size;
    }
    if (dense) size = (area){1, size.lines * size.width};
    for (int64_t line = 0;;) {
        s->loop(s->code, view_at(to, line, 0).data, in, size.width);
        if (++line == size.lines) return;
        for (int i = 0; i < 3 && in[i]; i++) in[i] += pitches[i];
    }
}

/* Streaming pays only for an output that nothing else here reads. */
static bool may_stream(const frame *f, const chain_link *links, int count, int value) {
    const tile_value *v = value_at(f, value);
    if (v->home != HOME_OUTPUT || v->uses) return false;
    for (int i = 0; i < count - 1; i++)
        if (links[i].operand.data == links[count - 1].operand.data) return false;
    return true;
}

static view fetched_view(const frame *f, int value) {
    const tile_value *v = value_at(f, value);
    view ahead = v->fetch == FETCH_NEXT_GATHER ? f->next_gather : f->views[value];
    int axis = f->l->row_axis;
    if (v->fetch == FETCH_ONWARD) ahead.data += FETCH_DISTANCE;
    if (v->fetch == FETCH_NEXT_BATCH)
        ahead.data += f->l->tile_shape[axis] * f->l->k->accesses[v->place].strides[axis] * v->size;
    return ahead;
}

static view operand_of(frame *f, const program_link *link) {
    if (link->value == NO_VALUE) return (view){f->spills, 0, 0};
    if (link->code == LINK_PREFETCH) return fetched_view(f, link->value);
    return link->writes ? result_view(f, link->value) : f->views[link->value];
}

static void run_links(chain_link *links, int count, area size, bool streams) {
    bool dense = size.lines > 1;
    for (int i = 0; i < count && dense; i++)
        dense = links[i].operand.pitch == size.width * links[i].operand.step;
    if (dense) size = (area){1, size.lines * size.width};
    if (streams) {
        /* The ragged ends of short lines would cost more than streaming saves. */
        view to = links[count - 1].operand;
        if (size.width * to.step >= 2048 || ((uintptr_t)to.data | to.pitch) % CACHE_LINE == 0)
            links[count - 1].code += LINK_STREAM - LINK_PUT;
    }
    isa->chain(links, count, size);
}

static void run_chain(frame *f, const step *s) {
    const program_link *plan = f->l->program->links.items + s->first_link;
    chain_link links[MAX_CHAIN_LINKS];
    int count = s->link_count;
    if (count < 2) __builtin_unreachable(); /* a get and a put at least */
    for (int i = 0; i < count; i++) links[i] = (chain_link){plan[i].code, operand_of(f, &plan[i])};
    bool streams = f->l->program->key.streams && may_stream(f, links, count, plan[count - 1].value);
    run_links(links, count, f->size, streams);
}

/* A chain can stream the bytes of any dtype, as 4-byte words. */
static void store(const frame *f, const step *s) {
    view to = window(f, &f->l->k->accesses[s->slot]);
    int64_t size = value_at(f, s->args[0])->size, bytes = f->size.width * size;
    if (!f->l->program->key.streams || to.step != size ||
        ((uintptr_t)to.data | to.pitch | bytes) % sizeof(float)) {
        isa->copy(to, f->views[s->args[0]], f->size, (int)size);
        return;
    }
    view from = unit_view(f, s->args[0], f->size, 0);
    to.step = from.step = sizeof(float);
    chain_link links[] = {{LINK_GET, from}, {LINK_PUT, to}};
    run_links(links, 2, (area){f->size.lines, bytes / to.step}, true);
}

void run_steps(frame *f, int first, int end) {
    const kernel *k = f->l->k;
    const step *steps = f->l->program->steps.items;
    for (const step *s = steps + first; s < steps + end; s++) {
        switch (s->kind) {
        case STEP_SCALAR:
            f->views[s->result] = (view){(char *)&f->context->scalars[k->scalars[s->slot]], 0, 0};
            break;
        case STEP_VIEW: f->views[s->result] = view_in_place(f, s); break;
        case STEP_LOAD: load(f, s); break;
        case STEP_POSITION: number_points(f, s); break;
        case STEP_OFFSET: check_indices(f, s); break;
        case STEP_BLOCK: run_block(f, s); break;
        case STEP_CHAIN: run_chain(f, s); break;
        case STEP_DOT: dot_tile(f, s); break;
        case STEP_ROW_VALUE: f->views[s->result] = row_value(f, s); break;
        case STEP_RECALL: result_view(f, s->result); break;
        case STEP_REDUCE: reduce_tile(f, s); break;
        case STEP_REDUCED: reduce_finish(f, s); break;
        case STEP_STORE: store(f, s); break;
        }
    }
}
