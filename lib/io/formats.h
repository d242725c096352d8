/* The formats. Each can check a file's headers and append its tensors to a list, and can write
 * evaluated arrays whose names have been checked. */
#ifndef LIB_IO_FORMATS_H
#define LIB_IO_FORMATS_H

#include "../support.h"
#include "tensor.h"

#include <ferrule/io.h>

/* Sets `*metadata`, if that is still NULL, to the file's map of strings, if it has one. */
fr_status safetensors_list(shared_file *file, tensor_list *tensors, json_t **metadata);
fr_status safetensors_write(FILE *file, fr_contents contents);

#define NPY_SUFFIX ".npy"

/* All that precedes the elements. */
typedef struct npy_header {
    char bytes[512];
    size_t length;
} npy_header;

/* `from` has `size` bytes. Its tensor is given `name`, less any NPY_SUFFIX. */
fr_status npy_list(origin from, int64_t size, const char *name, tensor_list *tensors);
npy_header npy_header_of(const fr_array *a);
fr_status npy_write(FILE *file, fr_array *a);

fr_status npz_list(shared_file *file, tensor_list *tensors);
fr_status npz_write(FILE *file, fr_contents contents);

/* Gives `value` to `map` under a new `key`; `what` is for messages. Jansson fails alike for bad
 * UTF-8 and for want of memory, so clear errno before making `value`. */
static inline fr_status add_unique(json_t *map, const char *what, const char *key, json_t *value) {
    size_t before = json_object_size(map);
    if (json_object_set_new(map, key, value) != 0)
        return errno == ENOMEM ? out_of_memory()
                               : fr_fail(FR_ERROR_VALUE, "save: %s %s is not UTF-8", what, key);
    if (json_object_size(map) > before) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "save: %s %s is given twice", what, key);
}

#endif
