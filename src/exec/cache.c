#include "exec/cache.h"

#include <string.h>
#include <xxhash.h>

enum {
    MAX_PLANS = 256,
    MAX_ENTRIES = 1 << 19, /* in all plans together */
    MAX_REFITS_TRIED = 4,
};

static uint64_t hash_structure(const tape *t) {
    uint64_t entries = XXH3_64bits(t->entries.items, t->entries.count * sizeof(entry));
    return entries ^ XXH3_64bits(t->inputs.items, t->inputs.count * sizeof(int32_t));
}

static uint64_t hash_numbers(const tape *t) {
    return XXH3_64bits(t->numbers.items, t->numbers.count * sizeof(int64_t));
}

static bool same_bytes(const void *a, const void *b, size_t bytes) {
    return !bytes || memcmp(a, b, bytes) == 0;
}

static bool same_structure(const cached_plan *p, const tape *t, uint64_t hash) {
    const tape *own = &p->plan.tape;
    return p->hash == hash && !p->broken && own->fuse == t->fuse &&
           own->entries.count == t->entries.count &&
           same_bytes(own->entries.items, t->entries.items, t->entries.count * sizeof(entry)) &&
           same_bytes(own->inputs.items, t->inputs.items, t->inputs.count * sizeof(int32_t));
}

static cached_plan *plan_at(list_link *link) {
    return link ? LIST_ITEM(link, cached_plan, link) : NULL;
}

static cached_plan *find_exact(const plan_cache *c, const tape *t, uint64_t hash) {
    for (cached_plan *p = plan_at(c->plans.newest); p; p = plan_at(p->link.older))
        if (same_structure(p, t, hash) && same_bytes(p->plan.tape.numbers.items, t->numbers.items,
                                                     t->numbers.count * sizeof(int64_t)))
            return p;
    return NULL;
}

/* Numbers that come back are alternating, not drifting, and deserve a plan of their own. */
static bool had_lately(const cached_plan *p, uint64_t numbers) {
    for (size_t i = 0; i < MIN(p->fit_count, REMEMBERED_FITS); i++)
        if (p->fits[i] == numbers) return true;
    return false;
}

static fr_status refit_one(plan_cache *c, const tape *t, uint64_t hash, cached_plan **result) {
    int tried = 0;
    uint64_t numbers = hash_numbers(t);
    for (cached_plan *p = plan_at(c->plans.newest); p; p = plan_at(p->link.older)) {
        if (!same_structure(p, t, hash)) continue;
        if (tried++ == MAX_REFITS_TRIED || had_lately(p, numbers)) break;
        bool fits = false;
        fr_status status = plan_refit(&p->plan, t, &fits);
        p->broken = status != FR_OK;
        if (p->broken) return status;
        if (!fits) continue;
        p->fits[p->fit_count++ % REMEMBERED_FITS] = numbers;
        *result = p;
        break;
    }
    return FR_OK;
}

static fr_status add_plan(plan_cache *c, const tape *t, uint64_t hash, cached_plan **result) {
    cache_trim(c, false);
    cached_plan *p = allocate_zeroed(1, sizeof *p);
    if (!p) return FR_ERROR_MEMORY;
    fr_status status = plan_build(&p->plan, t, c->device, c->queue);
    if (status != FR_OK) {
        plan_free(&p->plan);
        free(p);
        return status;
    }
    p->hash = hash;
    p->fits[p->fit_count++] = hash_numbers(t);
    list_push(&c->plans, &p->link);
    c->plan_count++;
    c->entry_count += t->entries.count;
    *result = p;
    return FR_OK;
}

fr_status cache_get(plan_cache *c, const tape *t, cached_plan **result) {
    uint64_t hash = hash_structure(t);
    *result = find_exact(c, t, hash);
    if (!*result) TRY(refit_one(c, t, hash, result));
    if (!*result) return add_plan(c, t, hash, result);
    list_remove(&c->plans, &(*result)->link);
    list_push(&c->plans, &(*result)->link);
    return FR_OK;
}

void cache_trim(plan_cache *c, bool all) {
    cached_plan *p = plan_at(c->plans.oldest);
    while (p && (all || c->plan_count > MAX_PLANS || c->entry_count > MAX_ENTRIES)) {
        cached_plan *next = plan_at(p->link.newer);
        if (!p->in_flight) {
            list_remove(&c->plans, &p->link);
            c->plan_count--;
            c->entry_count -= p->plan.tape.entries.count;
            plan_free(&p->plan);
            free(p);
        }
        p = next;
    }
}
