/* What the architectures share: how one is loaded, and the layers that it is written with. */
#ifndef LIB_LLM_MODEL_H
#define LIB_LLM_MODEL_H

#include <ferrule/ferrule.h>
#include <ferrule/io.h>
#include <ferrule/llm.h>

#include "settings.h"

/* Limits on config.json, far above any real model's, which keep products of sizes in range. */
enum { MAX_LAYERS = 4096, MAX_SIZE = 1 << 24 };

typedef struct dimensions {
    int64_t vocabulary, context_length, layers;
    int64_t width, hidden; /* of the residual stream, and inside the feed-forward block */
    int64_t heads, kv_heads, head_width;
} dimensions;

typedef struct architecture architecture;

struct fr_model {
    const architecture *architecture;
    dimensions dims;
    void *parameters; /* the architecture's own struct, which borrows from `arrays` */
    fr_array **arrays;
    size_t array_count, array_capacity;
    fr_dtype dtype;
    json_t *stop_tokens; /* a list of ids */
};

/* ---- Loading. As with settings, the first failure sticks in `status`. ---- */

typedef struct loader {
    fr_model *model;
    fr_checkpoint *checkpoint; /* NULL while only the configuration is being checked */
    char prefix[64];           /* of the names of the tensors being loaded */
    fr_status status;
} loader;

void set_prefix(loader *l, const char *format, ...) FR_PRINTF(2);

/* The float tensor `prefix + name + suffix`, which must have this shape. The model owns it. */
fr_array *load_weight(loader *l, const char *name, const char *suffix, fr_ints shape);

/* lm_head.weight, [vocabulary, width]; or `embedding`, if the two are tied and stored once. */
fr_array *load_output_weight(loader *l, fr_array *embedding, bool tied);

/* Makes the model an owner of `a`. */
fr_array *keep_array(loader *l, fr_array *a);

/* ---- Layers. T is the number of new tokens. ---- */

/* One layer's slots, each [kv_heads, capacity, head_width]. */
typedef struct layer_cache {
    fr_array *keys, *values;
} layer_cache;

/* A weight, and a bias that may be NULL. */
typedef struct affine {
    fr_array *weight, *bias;
} affine;

/* x [T, in] times `matrix` [in, out], plus `bias` unless it is NULL, in the matrix's dtype. */
fr_array *project(fr_array *x, fr_array *matrix, fr_array *bias);

/* [T, heads * head_width] as [heads, T, head_width]. */
fr_array *split_heads(fr_array *x, int64_t heads);

/* Stores k and v [kv_heads, T, head_width] in the cache from `position` on, and lets each query of
 * q [heads, T, head_width] attend to the cache up to its own position. Gives [T, heads *
 * head_width]. */
fr_array *attend(fr_array *q, fr_array *k, fr_array *v, layer_cache *cache, int64_t position);

/* [T, width] to [1, width]. */
fr_array *last_position(fr_array *x);

/* ---- Architectures ---- */

struct architecture {
    const char *model_type, *class_name; /* as config.json spells them */
    /* Fills in `dims` and `parameters`. The embedding is the first array that it loads. */
    void (*load)(loader *l, settings config);
    /* The logits [1, vocabulary] that follow `tokens` [T], the first of which is at `position`. */
    fr_array *(*forward)(const fr_model *model, fr_array *tokens, layer_cache *cache,
                         int64_t position);
};

extern const architecture gpt2_architecture, llama_architecture;

/* The size of a sequence's cache. */
size_t sequence_bytes(const fr_sequence *sequence);

#endif
