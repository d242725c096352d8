/* Saving: all that can be checked or computed is, before the first byte is written. */
#include "formats.h"
#include "pieces.h"
#include "replace.h"

#include <ferrule/eval.h>

static fr_status check_layout(fr_contents c) {
    if ((unsigned)c.format > FR_NPZ_COMPRESSED)
        return fr_fail(FR_ERROR_VALUE, "save: %d is not a format", (int)c.format);
    if ((c.count && !c.arrays) || (c.metadata_count && !c.metadata))
        return fr_fail(FR_ERROR_VALUE, "save: a list is NULL");
    if (c.format == FR_NPY && c.count != 1)
        return fr_fail(FR_ERROR_VALUE, "save: npy holds one array, not %zu", c.count);
    if (c.format != FR_SAFETENSORS && c.metadata_count)
        return fr_fail(FR_ERROR_VALUE, "save: only safetensors holds metadata");
    return FR_OK;
}

static fr_status check_names(fr_contents c) {
    json_t *seen = json_object();
    fr_status status = seen ? FR_OK : out_of_memory();
    for (size_t i = 0; status == FR_OK && i < c.count; i++) {
        errno = 0;
        status = c.arrays[i].name ? add_unique(seen, "the name", c.arrays[i].name, json_null())
                                  : fr_fail(FR_ERROR_VALUE, "save: a name is NULL");
    }
    json_decref(seen);
    return status;
}

static fr_status prepare(fr_contents c) {
    TRY(check_layout(c));
    if (c.format != FR_NPY) TRY(check_names(c));
    fr_array **arrays = new_items(c.count, sizeof(fr_array *));
    if (!arrays) return FR_ERROR_MEMORY;
    for (size_t i = 0; i < c.count; i++) arrays[i] = c.arrays[i].array;
    fr_status status = fr_eval_all(arrays, c.count);
    free(arrays);
    return status;
}

static size_t least_bytes(fr_contents c) {
    size_t bytes = c.format == FR_NPY ? npy_header_of(c.arrays[0].array).length : 0;
    for (size_t i = 0; i < c.count; i++) bytes += fr_nbytes(c.arrays[i].array);
    return c.format == FR_NPZ_COMPRESSED ? 0 : bytes;
}

static fr_status write_prepared(FILE *file, fr_contents c) {
    if (c.format == FR_SAFETENSORS) return safetensors_write(file, c);
    return c.format == FR_NPY ? npy_write(file, c.arrays[0].array) : npz_write(file, c);
}

fr_status fr_write_contents(FILE *file, fr_contents contents) {
    if (!file) return fr_fail(FR_ERROR_VALUE, "save: the file is NULL");
    TRY(prepare(contents));
    TRY(write_prepared(file, contents));
    return fflush(file) == 0 ? FR_OK : write_failure();
}

fr_status fr_save_contents(const char *path, fr_contents contents) {
    if (!path) return fr_fail(FR_ERROR_VALUE, "save: the path is NULL");
    TRY(prepare(contents));
    replacement *r = new_items(1, sizeof *r);
    if (!r) return FR_ERROR_MEMORY;
    fr_status status = replacement_start(r, path, least_bytes(contents));
    if (status == FR_OK) status = write_prepared(r->file, contents);
    status = replacement_finish(r, status);
    free(r);
    return status == FR_ERROR_IO ? blame(path, status) : status;
}

fr_status fr_save(const char *path, fr_array *a) {
    return fr_save_contents(path, (fr_contents){FR_NPY, &(fr_named_array){"", a}, .count = 1});
}
