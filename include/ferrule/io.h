/* Arrays from files, in the safetensors format.
 *
 *     fr_checkpoint *checkpoint = fr_checkpoint_open("gpt2/model.safetensors");
 *     fr_array *embedding = fr_checkpoint_get(checkpoint, "wte.weight");
 *     fr_checkpoint_close(checkpoint);
 *
 * Opening reads and checks only the headers. A tensor is read into Ferrule's own memory when an
 * evaluation first needs it. If its file has been changed in place by then, that evaluation fails
 * with FR_ERROR_IO; a file that was deleted or replaced by a rename still gives the old values. */
#ifndef FERRULE_IO_H
#define FERRULE_IO_H

#include <ferrule/array.h>

typedef struct fr_checkpoint fr_checkpoint;

/* `path` is a safetensors file, the *.json index of a set of shards, or a folder that holds
 * model.safetensors or model.safetensors.index.json. NULL, with an error, on failure. */
FR_API fr_checkpoint *fr_checkpoint_open(const char *path);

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

#endif
