/* Scopes: each thread keeps one stack of references, and a scope is a height on it. */
#include "base/memory.h"
#include "graph/node.h"

typedef struct scope_stack {
    VECTOR(fr_array *) owned;
    size_t depth;
} scope_stack;

enum { SPARE_CAPACITY = 1 << 16 }; /* what an empty stack may keep */

static _Thread_local scope_stack stack;
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

static void release_down_to(scope_stack *s, size_t height) {
    while (s->owned.count > height) fr_release(s->owned.items[--s->owned.count]);
}

static void free_stack(void *context) {
    scope_stack *s = context;
    release_down_to(s, 0);
    free(s->owned.items);
    *s = (scope_stack){0};
}

static void make_exit_key(void) {
    pthread_key_create(&exit_key, free_stack);
}

fr_array *scope_adopt(fr_array *a) {
    scope_stack *s = &stack;
    if (!s->depth) return a;
    if (!s->owned.items) {
        pthread_once(&exit_key_once, make_exit_key);
        pthread_setspecific(exit_key, s);
    }
    if (VECTOR_PUSH(s->owned, a)) return a;
    fr_release(a);
    return no_memory_node();
}

fr_scope fr_scope_open(void) {
    scope_stack *s = &stack;
    return (fr_scope){s->owned.count, s->depth++};
}

fr_array *fr_scope_close(fr_scope scope, fr_array *keep) {
    scope_stack *s = &stack;
    fr_retain(keep);
    if (scope.depth < s->depth) {
        release_down_to(s, scope.start);
        s->depth = scope.depth;
    }
    if (!s->depth && s->owned.capacity > SPARE_CAPACITY) free_stack(s);
    return keep ? scope_adopt(keep) : NULL;
}
