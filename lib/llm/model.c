/* Loading a model: config.json picks an architecture, which asks for each weight by name and shape.
 * No weight is read until all of them have been found and checked. */
#include "model.h"

#include <inttypes.h>
#include <strings.h>

static const architecture *const architectures[] = {&gpt2_architecture, &llama_architecture};

/* ---- Weights ---- */

void set_prefix(loader *l, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(l->prefix, sizeof l->prefix, format, arguments);
    va_end(arguments);
}

fr_array *keep_array(loader *l, fr_array *a) {
    if (l->status == FR_OK) l->status = fr_check(a);
    if (l->status != FR_OK) return NULL;
    fr_model *m = l->model;
    fr_array **arrays =
        grow_items(m->arrays, &m->array_capacity, m->array_count + 1, sizeof(fr_array *));
    if (!arrays) {
        l->status = FR_ERROR_MEMORY;
        return NULL;
    }
    m->arrays = arrays;
    return arrays[m->array_count++] = fr_retain(a);
}

typedef struct shape_text {
    char text[FR_MAX_RANK * 22];
} shape_text;

static shape_text spell_shape(fr_ints shape) {
    shape_text s = {""};
    size_t used = 0;
    for (int i = 0; i < shape.count; i++)
        used += (size_t)snprintf(s.text + used, sizeof s.text - used, "%s%" PRId64, i ? "," : "",
                                 shape.data[i]);
    return s;
}

static fr_status check_weight(const fr_array *weight, const char *name, fr_ints shape) {
    TRY(fr_check(weight));
    fr_dtype dtype = fr_dtype_of(weight);
    if (dtype != FR_FLOAT32 && dtype != FR_FLOAT16 && dtype != FR_BFLOAT16)
        return fr_fail(FR_ERROR_FORMAT,
                       "tensor %s is %s; weights must be float32, float16 or bfloat16", name,
                       fr_dtype_name(dtype));
    fr_ints found = fr_shape(weight);
    if (found.count == shape.count &&
        memcmp(found.data, shape.data, shape.count * sizeof *shape.data) == 0)
        return FR_OK;
    shape_text has = spell_shape(found), needs = spell_shape(shape);
    return fr_fail(FR_ERROR_FORMAT, "tensor %s has shape [%s], but config.json implies [%s]", name,
                   has.text, needs.text);
}

fr_array *load_weight(loader *l, const char *name, const char *suffix, fr_ints shape) {
    if (!l->checkpoint || l->status != FR_OK) return NULL;
    char full_name[128];
    snprintf(full_name, sizeof full_name, "%s%s%s", l->prefix, name, suffix);
    if (!fr_checkpoint_has(l->checkpoint, full_name)) {
        l->status = fr_fail(FR_ERROR_FORMAT, "tensor %s is missing", full_name);
        return NULL;
    }
    fr_array *weight = fr_checkpoint_get(l->checkpoint, full_name);
    l->status = check_weight(weight, full_name, shape);
    return keep_array(l, weight);
}

fr_array *load_output_weight(loader *l, fr_array *embedding, bool tied) {
    if (tied && !fr_checkpoint_has(l->checkpoint, "lm_head.weight")) return embedding;
    const dimensions *d = &l->model->dims;
    l->prefix[0] = '\0';
    return load_weight(l, "lm_head", ".weight", FR_SHAPE(d->vocabulary, d->width));
}

/* ---- Configuration ---- */

static const architecture *find_architecture(settings config) {
    const char *type = setting_text(config, "model_type", NULL);
    const char *class_name = json_string_value(json_array_get(setting(config, "architectures"), 0));
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const architecture *a = architectures[i];
        if (strcmp(type, a->model_type) != 0) continue;
        if (class_name && strcasecmp(class_name, a->class_name) != 0)
            refuse_setting(config, "architectures", a->class_name);
        return a;
    }
    refuse_setting(config, "model_type", "gpt2, llama");
    return NULL;
}

/* eos_token_id is one id or a list of them. */
static void add_stop_tokens(fr_model *model, settings s) {
    json_t *given = setting(s, "eos_token_id");
    size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;
    for (size_t i = 0; i < count && *s.status == FR_OK; i++) {
        json_t *id = json_is_array(given) ? json_array_get(given, i) : given;
        if (!is_whole_number(id, UINT32_MAX)) {
            refuse_setting(s, "eos_token_id", "a token id or a list of them");
        } else if (json_array_append(model->stop_tokens, id) != 0) {
            *s.status = out_of_memory();
        }
    }
}

/* As in transformers, this file's stop tokens replace those of config.json. */
static fr_status read_generation_config(fr_model *model, const char *folder) {
    char path[PATH_MAX];
    fr_status status = FR_OK;
    settings generation = {.status = &status};
    TRY(load_settings(folder, "generation_config.json", true, path, &generation.json));
    if (setting(generation, "eos_token_id")) json_array_clear(model->stop_tokens);
    add_stop_tokens(model, generation);
    json_decref(generation.json);
    return blame(path, status);
}

static fr_status read_config(fr_model *model, const char *folder, fr_checkpoint *checkpoint) {
    char path[PATH_MAX];
    loader l = {.model = model, .checkpoint = checkpoint};
    settings config = {.status = &l.status};
    TRY(load_settings(folder, "config.json", false, path, &config.json));
    model->architecture = find_architecture(config);
    refuse_if_set(config, "quantization_config");
    refuse_if_set(config, "quantization");
    add_stop_tokens(model, config);
    if (model->architecture && l.status == FR_OK) {
        fr_scope scope = fr_scope_open();
        model->architecture->load(&l, config);
        fr_scope_close(scope, NULL);
        if (!model->parameters) l.status = out_of_memory();
    }
    json_decref(config.json);
    return blame(checkpoint ? folder : path, l.status);
}

/* A model whose weights are still to be read; without a checkpoint, one that has none. */
static fr_model *assemble(const char *folder, fr_checkpoint *checkpoint) {
    fr_model *model = new_items(1, sizeof *model);
    if (!model) return NULL;
    model->stop_tokens = json_array();
    fr_status status =
        model->stop_tokens ? read_config(model, folder, checkpoint) : out_of_memory();
    if (status == FR_OK && read_generation_config(model, folder) == FR_OK) return model;
    fr_model_free(model);
    return NULL;
}

/* ---- The public functions ---- */

fr_status fr_model_check(const char *folder) {
    fr_model *model = assemble(folder, NULL);
    if (!model) return fr_last_status();
    fr_model_free(model);
    return FR_OK;
}

fr_model *fr_model_load(const char *folder) {
    if (!fr_default_stream() || fr_model_check(folder) != FR_OK) return NULL;
    fr_checkpoint *checkpoint = fr_checkpoint_open(folder);
    fr_model *model = checkpoint ? assemble(folder, checkpoint) : NULL;
    fr_checkpoint_close(checkpoint);
    if (!model || fr_eval_all(model->arrays, model->array_count) != FR_OK) {
        fr_model_free(model);
        return NULL;
    }
    model->dtype = fr_dtype_of(model->arrays[0]);
    return model;
}

void fr_model_free(fr_model *model) {
    if (!model) return;
    for (size_t i = 0; i < model->array_count; i++) fr_release(model->arrays[i]);
    json_decref(model->stop_tokens);
    free(model->arrays);
    free(model->parameters);
    free(model);
}

fr_model_info fr_model_describe(const fr_model *model) {
    if (!model) return (fr_model_info){0};
    fr_model_info info = {model->architecture->model_type, model->dtype, model->dims.vocabulary,
                          model->dims.context_length, 0};
    for (size_t i = 0; i < model->array_count; i++)
        info.weight_bytes += fr_nbytes(model->arrays[i]);
    return info;
}

bool fr_model_stops_at(const fr_model *model, uint32_t token) {
    for (size_t i = 0; model && i < json_array_size(model->stop_tokens); i++)
        if (json_number_value(json_array_get(model->stop_tokens, i)) == token) return true;
    return false;
}
