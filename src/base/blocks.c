#include "base/blocks.h"

#include "base/memory.h"

#include <pthread.h>

enum { GRAIN = 16, CLASS_COUNT = 32 };

#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARE_BYTES = 0 }; /* recycling would hide a use after free */
#else
enum { MAX_SPARE_BYTES = 4 << 20 };
#endif

typedef struct spare {
    struct spare *next;
} spare;

typedef struct spares {
    spare *by_class[CLASS_COUNT];
    size_t bytes;
    bool registered; /* to be freed when the thread ends */
} spares;

static _Thread_local spares own;
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

static void free_spares(void *context) {
    spares *s = context;
    for (int i = 0; i < CLASS_COUNT; i++) {
        for (spare *block = s->by_class[i], *next; block; block = next) {
            next = block->next;
            free(block);
        }
    }
    *s = (spares){0};
}

static void make_exit_key(void) {
    pthread_key_create(&exit_key, free_spares);
}

static size_t class_of(size_t bytes) {
    return (bytes + GRAIN - 1) / GRAIN;
}

void *block_new(size_t bytes) {
    size_t c = class_of(bytes);
    spares *s = &own;
    spare *block = c < CLASS_COUNT ? s->by_class[c] : NULL;
    if (!block) return allocate(c * GRAIN);
    s->by_class[c] = block->next;
    s->bytes -= c * GRAIN;
    __builtin_prefetch(block->next, 1);
    return block;
}

void block_free(void *block, size_t bytes) {
    size_t c = class_of(bytes);
    spares *s = &own;
    if (c >= CLASS_COUNT || s->bytes + c * GRAIN > MAX_SPARE_BYTES) {
        free(block);
        return;
    }
    if (!s->registered) {
        pthread_once(&exit_key_once, make_exit_key);
        s->registered = pthread_setspecific(exit_key, s) == 0;
    }
    ((spare *)block)->next = s->by_class[c];
    s->by_class[c] = block;
    s->bytes += c * GRAIN;
}
