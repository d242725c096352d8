/* The header of one safetensors file. */
#ifndef LIB_IO_SAFETENSORS_H
#define LIB_IO_SAFETENSORS_H

#include "file.h"

typedef struct stored_tensor {
    char *name;
    shared_file *file;
    int64_t begin, end; /* in bytes from the start of the file */
    fr_dtype dtype;
    int rank;
    int64_t shape[FR_MAX_RANK];
} stored_tensor;

/* Owns its items and their names. */
typedef struct tensor_list {
    stored_tensor *items;
    size_t count, capacity;
} tensor_list;

/* Checks the header of `file` against the file's size, and appends its tensors. */
fr_status safetensors_list(shared_file *file, tensor_list *tensors);

#endif
