#include "kernel/kernel.h"

#include "base/memory.h"

#include <string.h>

static void *append(char **cursor, const void *items, size_t bytes) {
    void *start = *cursor;
    if (bytes) memcpy(start, items, bytes);
    *cursor += bytes;
    return start;
}

kernel *kernel_copy(const kernel *k) {
    size_t accesses = k->access_count * sizeof *k->accesses;
    size_t bounds = k->bounds_count * sizeof *k->bounds;
    size_t buffers = k->buffer_count * sizeof *k->buffers;
    size_t scalars = k->scalar_count * sizeof *k->scalars;
    size_t instructions = k->instruction_count * sizeof *k->instructions;
    kernel *copy = allocate(sizeof *k + accesses + bounds + buffers + scalars + instructions);
    if (!copy) return NULL;
    *copy = *k;
    char *cursor = (char *)(copy + 1); /* in falling order of alignment */
    copy->accesses = append(&cursor, k->accesses, accesses);
    copy->bounds = append(&cursor, k->bounds, bounds);
    copy->buffers = append(&cursor, k->buffers, buffers);
    copy->scalars = append(&cursor, k->scalars, scalars);
    copy->instructions = append(&cursor, k->instructions, instructions);
    return copy;
}
