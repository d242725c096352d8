/* A tensor as a header describes it, whatever the format, and the lazy array that reads it. */
#ifndef LIB_IO_TENSOR_H
#define LIB_IO_TENSOR_H

#include "archive.h"

/* A whole file, or one member of an archive. */
typedef struct origin {
    shared_file *file;
    archive *zip; /* instead of `file` */
    uint64_t member;
} origin;

typedef struct stored_tensor {
    char *name;
    origin from;
    int64_t begin, end; /* in bytes from the start of its origin */
    fr_dtype dtype;
    bool big_endian, column_major;
    int rank;
    int64_t shape[FR_MAX_RANK];
} stored_tensor;

/* Owns its items, their names, and a reference to each one's origin. */
typedef struct tensor_list {
    stored_tensor *items;
    size_t count, capacity;
} tensor_list;

fr_status origin_read(origin from, int64_t offset, size_t bytes, void *destination);

/* The bytes that its shape and dtype call for, if that is small enough to add to an offset. */
fr_status tensor_bytes(const stored_tensor *t, int64_t *bytes);

fr_array *tensor_array(const stored_tensor *t);

/* Appends `t`, named by the first `length` bytes of `name`. */
fr_status tensor_list_add(tensor_list *list, stored_tensor t, const char *name, size_t length);
void tensor_list_free(tensor_list *list);

#endif
