#include "exec/sketch.h"

#include "exec/draft.h"

#include <string.h>

static use_kind initial_kind(const tape *t, int32_t e) {
    node_op op = entry_at(t, e)->op;
    return op == OP_DATA ? USE_LOADED : op == OP_CONSTANT ? USE_CONSTANT : USE_PENDING;
}

static fr_status append_use(sketch *s, int32_t e, use_kind kind, const map *m, int *index) {
    use u = {.entry = e, .kind = kind, .gather = -1, .map = *m};
    u.in_row = (map_axes(&s->frame.grid, m) & s->frame.grid.inner) != 0;
    if (!VECTOR_PUSH(s->uses, u)) return FR_ERROR_MEMORY;
    *index = (int)s->uses.count - 1;
    s->pending += kind == USE_PENDING;
    s->frame.uses++;
    s->frame.instructions++;
    *(kind == USE_CONSTANT ? &s->frame.scalars : &s->frame.accesses) += 1;
    return FR_OK;
}

fr_status sketch_add_use(sketch *s, const planner *p, int32_t e, const map *m, int *index) {
    use_kind kind = initial_kind(p->tape, e);
    for (*index = (int)s->uses.count - 1; *index >= 0; --*index) {
        const use *u = &s->uses.items[*index];
        if (u->entry != e || u->kind != kind) continue;
        if (kind == USE_CONSTANT || memcmp(&u->map, m, sizeof *m) == 0) return FR_OK;
    }
    return append_use(s, e, kind, m, index);
}

fr_status sketch_add_store(sketch *s, int32_t e, int use_index, const map *m) {
    s->frame.instructions++;
    s->frame.accesses++;
    return VECTOR_PUSH(s->stores, (store){e, use_index, *m}) ? FR_OK : FR_ERROR_MEMORY;
}

static void take_frame(sketch *s, const draft *d) {
    s->frame = d->frame;
    for (int k = 0; k < d->split_count; k++) {
        for (size_t i = 0; i < s->uses.count; i++) map_split(&s->uses.items[i].map, d->splits[k]);
        for (size_t i = 0; i < s->stores.count; i++)
            map_split(&s->stores.items[i].map, d->splits[k]);
    }
    for (size_t i = 0; d->adopted && i < s->uses.count; i++) s->uses.items[i].in_row = true;
}

fr_status sketch_inline(sketch *s, const planner *p, int index, const draft *d) {
    take_frame(s, d);
    s->uses.items[index].kind = USE_INLINED;
    s->pending--;
    if (!VECTOR_PUSH(s->inlined, index)) return FR_ERROR_MEMORY;
    for (int i = 0, arg = 0; i < d->child_count; i++) {
        const struct child *c = &d->children[i];
        int child = 0;
        if (c->role == CHILD_OPERAND) {
            TRY(append_use(s, c->entry, USE_OPERAND, &c->map, &child));
            s->uses.items[child].gather = c->gather;
            s->uses.items[child].first_index = (int32_t)s->indices.count;
        } else {
            TRY(sketch_add_use(s, p, c->entry, &c->map, &child));
            s->uses.items[child].in_row |= d->in_row;
        }
        if (c->role != CHILD_INDEX) {
            s->uses.items[index].args[arg++] = (int16_t)child;
        } else if (!VECTOR_PUSH(s->indices, (index_use){child, c->index_stride})) {
            return FR_ERROR_MEMORY;
        }
    }
    return FR_OK;
}

void sketch_load(sketch *s, int index) {
    s->uses.items[index].kind = USE_LOADED;
    s->pending--;
}

void sketch_free(sketch *s) {
    free(s->uses.items);
    free(s->stores.items);
    free(s->indices.items);
    free(s->inlined.items);
}
