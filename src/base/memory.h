/* Host allocation. Every failure is recorded with fr_fail before NULL or false is returned. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <ferrule/types.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        fr_status status_ = (call);                                                                \
        if (status_ != FR_OK) return status_;                                                      \
    } while (0)

/* Release all three with free(). */
void *allocate(size_t bytes);
void *allocate_zeroed(size_t count, size_t size);
void *duplicate(const void *data, size_t bytes);

/* A growable array; the zero value is empty. Release it with free(v.items). */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

bool vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `extra` more items, or gives false. */
#define VECTOR_RESERVE(v, extra)                                                                   \
    ((v).count + (extra) <= (v).capacity ||                                                        \
     vector_grow((void *)&(v).items, &(v).capacity, (v).count + (extra), sizeof(*(v).items)))

/* Appends an item, or gives false. */
#define VECTOR_PUSH(v, ...)                                                                        \
    (VECTOR_RESERVE(v, 1) && ((v).items[(v).count] = (__VA_ARGS__), (v).count++, true))

static inline int64_t ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple) {
    return ceil_div(a, multiple) * multiple;
}

#endif
