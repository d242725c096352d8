/* A checkpoint: the tensors of one safetensors file, or of the shards that an index names, sorted
 * by name. */
#include <ferrule/io.h>

#include "../support.h"
#include "safetensors.h"

struct fr_checkpoint {
    char path[PATH_MAX];
    tensor_list tensors;
    shared_file **files;
    size_t file_count, file_capacity;
};

static int by_name(const void *first, const void *second) {
    return strcmp(((const stored_tensor *)first)->name, ((const stored_tensor *)second)->name);
}

static const stored_tensor *find(const fr_checkpoint *c, const char *name) {
    if (!c || !name) return NULL;
    stored_tensor key = {.name = (char *)name};
    return bsearch(&key, c->tensors.items, c->tensors.count, sizeof key, by_name);
}

static fr_status sort_tensors(fr_checkpoint *c) {
    stored_tensor *tensors = c->tensors.items;
    qsort(tensors, c->tensors.count, sizeof *tensors, by_name);
    for (size_t i = 1; i < c->tensors.count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return fr_fail(FR_ERROR_FORMAT, "%s: tensor %s is in two shards", c->path,
                           tensors[i].name);
    return FR_OK;
}

static fr_status add_file(fr_checkpoint *c, const char *path) {
    shared_file **files =
        grow_items(c->files, &c->file_capacity, c->file_count + 1, sizeof(shared_file *));
    if (!files) return FR_ERROR_MEMORY;
    c->files = files;
    TRY(shared_file_open(path, &files[c->file_count]));
    return blame(path, safetensors_list(files[c->file_count++], &c->tensors));
}

/* `opened` is the set of shards seen so far. */
static fr_status add_shards(fr_checkpoint *c, json_t *weight_map, json_t *opened) {
    const char *slash = strrchr(c->path, '/'), *tensor;
    int folder_length = slash ? (int)(slash + 1 - c->path) : 0;
    json_t *shard;
    json_object_foreach(weight_map, tensor, shard) {
        const char *name = json_string_value(shard);
        if (json_object_get(opened, name)) continue;
        if (json_object_set_new(opened, name, json_true()) != 0) return out_of_memory();
        char path[PATH_MAX];
        TRY(format_path(path, "%.*s%s", folder_length, c->path, name));
        TRY(add_file(c, path));
    }
    TRY(sort_tensors(c));
    json_object_foreach(weight_map, tensor, shard) {
        if (!find(c, tensor))
            return fr_fail(FR_ERROR_FORMAT, "%s: tensor %s is not in its shard, %s", c->path,
                           tensor, json_string_value(shard));
    }
    return FR_OK;
}

static fr_status open_index(fr_checkpoint *c) {
    json_t *weight_map;
    TRY(load_weight_map(c->path, &weight_map));
    json_t *opened = json_object();
    fr_status status = opened ? add_shards(c, weight_map, opened) : out_of_memory();
    json_decref(opened);
    json_decref(weight_map);
    return status;
}

static fr_status locate(const char *given, char path[PATH_MAX]) {
    if (!given) return fr_fail(FR_ERROR_VALUE, "checkpoint_open: the path is NULL");
    if (!is_folder(given)) return format_path(path, "%s", given);
    TRY(format_path(path, "%s/" WEIGHTS_FILE, given));
    if (path_exists(path)) return FR_OK;
    TRY(format_path(path, "%s/" INDEX_FILE, given));
    if (path_exists(path)) return FR_OK;
    return fr_fail(FR_ERROR_IO,
                   "%s has neither " WEIGHTS_FILE " nor " INDEX_FILE
                   "; only safetensors weights can be read",
                   given);
}

static fr_status open_checkpoint(fr_checkpoint *c, const char *path) {
    TRY(locate(path, c->path));
    if (ends_with(c->path, ".json")) return open_index(c);
    TRY(add_file(c, c->path));
    return sort_tensors(c);
}

fr_checkpoint *fr_checkpoint_open(const char *path) {
    fr_checkpoint *checkpoint = new_items(1, sizeof *checkpoint);
    if (checkpoint && open_checkpoint(checkpoint, path) == FR_OK) return checkpoint;
    fr_checkpoint_close(checkpoint);
    return NULL;
}

void fr_checkpoint_close(fr_checkpoint *checkpoint) {
    if (!checkpoint) return;
    for (size_t i = 0; i < checkpoint->tensors.count; i++) free(checkpoint->tensors.items[i].name);
    for (size_t i = 0; i < checkpoint->file_count; i++) shared_file_release(checkpoint->files[i]);
    free(checkpoint->tensors.items);
    free(checkpoint->files);
    free(checkpoint);
}

size_t fr_checkpoint_count(const fr_checkpoint *checkpoint) {
    return checkpoint ? checkpoint->tensors.count : 0;
}

const char *fr_checkpoint_name(const fr_checkpoint *checkpoint, size_t index) {
    return index < fr_checkpoint_count(checkpoint) ? checkpoint->tensors.items[index].name : NULL;
}

bool fr_checkpoint_has(const fr_checkpoint *checkpoint, const char *name) {
    return find(checkpoint, name) != NULL;
}

fr_array *fr_checkpoint_get(const fr_checkpoint *checkpoint, const char *name) {
    const stored_tensor *t = find(checkpoint, name);
    if (t) return shared_file_array(t->file, t->begin, (fr_ints){t->shape, t->rank}, t->dtype);
    if (checkpoint) {
        fr_fail(FR_ERROR_VALUE, "%s has no tensor %s", checkpoint->path, name ? name : "NULL");
    } else if (fr_last_status() == FR_OK) {
        fr_fail(FR_ERROR_VALUE, "checkpoint_get: the checkpoint is NULL");
    }
    return fr_error_array();
}
