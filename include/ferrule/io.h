/* Arrays in files: npy, npz and safetensors.
 *
 *     fr_checkpoint *checkpoint = fr_checkpoint_open("gpt2/model.safetensors");
 *     fr_array *embedding = fr_checkpoint_get(checkpoint, "wte.weight");
 *     fr_checkpoint_close(checkpoint);
 *     if (fr_save("embedding.npy", embedding) != FR_OK) fprintf(stderr, "%s\n", fr_last_error());
 *
 * Opening reads and checks only the headers. A tensor is read into Ferrule's own memory when an
 * evaluation first needs it. If its file has been changed in place by then, that evaluation fails
 * with FR_ERROR_IO; a file that was deleted or replaced by a rename still gives the old values.
 * Files that wait to be read take a bounded share of the process's descriptors; past that, a file
 * is copied into memory when it is opened.
 *
 * Saving evaluates the arrays, writes a temporary file and renames it, so a failure leaves the old
 * file as it was. That file's permissions are kept, and symbolic links are followed. */
#ifndef FERRULE_IO_H
#define FERRULE_IO_H

#include <ferrule/array.h>

#include <stdio.h>

typedef enum fr_format {
    FR_SAFETENSORS,
    FR_NPY, /* one array, whose name is "" */
    FR_NPZ,
    FR_NPZ_COMPRESSED, /* for loading, the same as FR_NPZ */
} fr_format;

/* An item of a safetensors file's metadata, in UTF-8. */
typedef struct fr_metadata {
    const char *key, *value;
    size_t value_bytes; /* for saving, 0 stands for strlen(value) */
} fr_metadata;

/* ---- Loading ---- */

/* The lazy array in an npy file. */
FR_API fr_array *fr_load(const char *path);

/* The named arrays of a file, or of a set of shards. */
typedef struct fr_checkpoint fr_checkpoint;

/* `path` is an *.npz file, a safetensors file, the *.json index of a set of shards, or a folder
 * that holds model.safetensors or model.safetensors.index.json. NULL, with an error, on failure. */
FR_API fr_checkpoint *fr_checkpoint_open(const char *path);

/* Opens one file, whatever its name. */
FR_API fr_checkpoint *fr_checkpoint_open_as(const char *path, fr_format format);

/* Opens a copy of a file's contents. `used`, unless NULL, receives the file's length, which is less
 * than `bytes` if something follows an npy file, as the next one may in a stream. */
FR_API fr_checkpoint *fr_checkpoint_from_bytes(const void *data, size_t bytes, fr_format format,
                                               size_t *used);

/* Arrays that were taken from it stay usable. NULL is ignored. */
FR_API void fr_checkpoint_close(fr_checkpoint *checkpoint);

/* The number of tensors; 0 for NULL. */
FR_API size_t fr_checkpoint_count(const fr_checkpoint *checkpoint);

/* Tensor names in sorted order, valid until the checkpoint is closed; NULL past the last. */
FR_API const char *fr_checkpoint_name(const fr_checkpoint *checkpoint, size_t index);

FR_API bool fr_checkpoint_has(const fr_checkpoint *checkpoint, const char *name);

/* A new lazy array. For a NULL checkpoint it carries the thread's latest error, which is why the
 * example needs no check. */
FR_API fr_array *fr_checkpoint_get(const fr_checkpoint *checkpoint, const char *name);

/* The items of metadata, valid until the checkpoint is closed; NULL past the last. Of a set of
 * shards, those of the first that has any. */
FR_API const fr_metadata *fr_checkpoint_metadata(const fr_checkpoint *checkpoint, size_t index);

/* ---- Saving ---- */

typedef struct fr_named_array {
    const char *name; /* UTF-8 */
    fr_array *array;
} fr_named_array;

/* What a file is to hold. Only safetensors has room for metadata. */
typedef struct fr_contents {
    fr_format format;
    const fr_named_array *arrays;
    size_t count;
    const fr_metadata *metadata;
    size_t metadata_count;
} fr_contents;

/* Saves one array as an npy file. No function here adds an extension to `path`. */
FR_API fr_status fr_save(const char *path, fr_array *a);

FR_API fr_status fr_save_contents(const char *path, fr_contents contents);

/* Writes at the position of `file`, and flushes it. For npz it must be able to seek, and not be
 * in append mode. */
FR_API fr_status fr_write_contents(FILE *file, fr_contents contents);

#endif
