/* A checkpoint: the tensors of one file, or of the safetensors shards that an index names, sorted
 * by name. */
#include "formats.h"

struct fr_checkpoint {
    char path[PATH_MAX];
    tensor_list tensors;
    json_t *metadata_map; /* owns the text of `metadata` */
    fr_metadata *metadata;
};

static int by_name(const void *first, const void *second) {
    return strcmp(((const stored_tensor *)first)->name, ((const stored_tensor *)second)->name);
}

static const stored_tensor *find(const fr_checkpoint *c, const char *name) {
    if (!c || !c->tensors.items || !name) return NULL;
    stored_tensor key = {.name = (char *)name};
    return bsearch(&key, c->tensors.items, c->tensors.count, sizeof key, by_name);
}

static fr_status sort_tensors(fr_checkpoint *c, const char *parts) {
    stored_tensor *tensors = c->tensors.items;
    if (!tensors) return FR_OK;
    qsort(tensors, c->tensors.count, sizeof *tensors, by_name);
    for (size_t i = 1; i < c->tensors.count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return fr_fail(FR_ERROR_FORMAT, "%s: tensor %s is in two %s", c->path, tensors[i].name,
                           parts);
    return FR_OK;
}

static fr_status list_metadata(fr_checkpoint *c) {
    fr_metadata *item = c->metadata = new_items(json_object_size(c->metadata_map), sizeof *item);
    if (!item) return FR_ERROR_MEMORY;
    const char *key;
    json_t *value;
    json_object_foreach(c->metadata_map, key, value) {
        *item++ = (fr_metadata){key, json_string_value(value), json_string_length(value)};
    }
    return FR_OK;
}

static fr_status list_tensors(fr_checkpoint *c, shared_file *file, fr_format format) {
    switch (format) {
    case FR_SAFETENSORS: return safetensors_list(file, &c->tensors, &c->metadata_map);
    case FR_NPY: return npy_list((origin){.file = file}, shared_file_size(file), "", &c->tensors);
    case FR_NPZ:
    case FR_NPZ_COMPRESSED: return npz_list(file, &c->tensors);
    }
    return fr_fail(FR_ERROR_VALUE, "%d is not a format", (int)format);
}

/* Takes over the caller's reference to `file`. */
static fr_status add_file(fr_checkpoint *c, shared_file *file, fr_format format) {
    fr_status status = list_tensors(c, file, format);
    if (status != FR_ERROR_IO) blame(shared_file_path(file), status); /* a failed read names it */
    shared_file_release(file);
    return status;
}

static fr_status add_path(fr_checkpoint *c, const char *path, fr_format format) {
    shared_file *file;
    TRY(shared_file_open(path, &file));
    return add_file(c, file, format);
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
        TRY(add_path(c, path, FR_SAFETENSORS));
    }
    TRY(sort_tensors(c, "shards"));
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

static fr_status check_path(const char *path) {
    return path ? FR_OK : fr_fail(FR_ERROR_VALUE, "load: the path is NULL");
}

static fr_status locate(const char *given, char path[PATH_MAX]) {
    TRY(check_path(given));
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

static fr_status open_any(fr_checkpoint *c, const char *path) {
    TRY(locate(path, c->path));
    if (ends_with(c->path, ".json")) return open_index(c);
    return add_path(c, c->path, ends_with(c->path, ".npz") ? FR_NPZ : FR_SAFETENSORS);
}

static fr_status open_as(fr_checkpoint *c, const char *path, fr_format format) {
    TRY(check_path(path));
    TRY(format_path(c->path, "%s", path));
    return add_path(c, path, format);
}

static fr_status open_bytes(fr_checkpoint *c, const void *data, size_t bytes, fr_format format) {
    if (!data) return fr_fail(FR_ERROR_VALUE, "load: the data is NULL");
    TRY(format_path(c->path, "the file in memory"));
    shared_file *file;
    TRY(shared_file_from_bytes(c->path, data, bytes, &file));
    return add_file(c, file, format);
}

/* `c` made ready for use, or else closed. `status` is that of adding its files. */
static fr_checkpoint *completed(fr_checkpoint *c, fr_status status) {
    if (status == FR_OK && sort_tensors(c, "members") == FR_OK && list_metadata(c) == FR_OK)
        return c;
    fr_checkpoint_close(c);
    return NULL;
}

fr_checkpoint *fr_checkpoint_open(const char *path) {
    fr_checkpoint *c = new_items(1, sizeof *c);
    return c ? completed(c, open_any(c, path)) : NULL;
}

fr_checkpoint *fr_checkpoint_open_as(const char *path, fr_format format) {
    fr_checkpoint *c = new_items(1, sizeof *c);
    return c ? completed(c, open_as(c, path, format)) : NULL;
}

fr_checkpoint *fr_checkpoint_from_bytes(const void *data, size_t bytes, fr_format format,
                                        size_t *used) {
    fr_checkpoint *c = new_items(1, sizeof *c);
    if (c) c = completed(c, open_bytes(c, data, bytes, format));
    if (c && used) *used = format == FR_NPY ? (size_t)c->tensors.items[0].end : bytes;
    return c;
}

fr_array *fr_load(const char *path) {
    fr_checkpoint *c = fr_checkpoint_open_as(path, FR_NPY);
    fr_array *a = fr_checkpoint_get(c, "");
    fr_checkpoint_close(c);
    return a;
}

void fr_checkpoint_close(fr_checkpoint *checkpoint) {
    if (!checkpoint) return;
    tensor_list_free(&checkpoint->tensors);
    json_decref(checkpoint->metadata_map);
    free(checkpoint->metadata);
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
    if (t) return tensor_array(t);
    if (checkpoint) {
        fr_fail(FR_ERROR_VALUE, "%s has no tensor %s", checkpoint->path, name ? name : "NULL");
    } else if (fr_last_status() == FR_OK) {
        fr_fail(FR_ERROR_VALUE, "checkpoint_get: the checkpoint is NULL");
    }
    return fr_error_array();
}

const fr_metadata *fr_checkpoint_metadata(const fr_checkpoint *checkpoint, size_t index) {
    bool exists = checkpoint && index < json_object_size(checkpoint->metadata_map);
    return exists ? &checkpoint->metadata[index] : NULL;
}
