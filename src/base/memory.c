#include "base/memory.h"

#include <string.h>

static void *checked(void *memory, size_t bytes) {
    if (!memory) fr_fail(FR_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", bytes);
    return memory;
}

void *allocate(size_t bytes) {
    return checked(malloc(MAX(bytes, 1)), bytes);
}

void *allocate_zeroed(size_t count, size_t size) {
    return checked(calloc(MAX(count, 1), MAX(size, 1)), count * size);
}

void *duplicate(const void *data, size_t bytes) {
    void *copy = allocate(bytes);
    if (copy && bytes) memcpy(copy, data, bytes);
    return copy;
}

bool vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = MAX(MAX(needed, 2 * *capacity), 8), bytes;
    if (__builtin_mul_overflow(grown, item_size, &bytes)) return checked(NULL, SIZE_MAX);
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = checked(realloc(memory, bytes), bytes);
    if (!memory) return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}
