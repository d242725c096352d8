/* GPT-2: learned positions, layer norm, and a GELU feed-forward block.
 *
 * T is the number of new tokens. The residual stream is float32; matrices are [in, out]. */
#include "model.h"

#include <math.h>

typedef struct gpt2_layer {
    affine attention_norm, qkv, attention_out;
    affine mlp_norm, up, down;
} gpt2_layer;

typedef struct gpt2 {
    double epsilon;
    fr_array *embedding, *positions, *output;
    affine final_norm;
    gpt2_layer layers[];
} gpt2;

/* ---- The model ---- */

static fr_array *layer_norm(fr_array *x, affine norm, double epsilon) {
    x = fr_subtract(x, fr_mean(x, FR_AXES(-1), true));
    fr_array *variance = fr_mean(fr_square(x), FR_AXES(-1), true);
    x = fr_multiply(x, fr_rsqrt(fr_add(variance, fr_float(epsilon))));
    return fr_add(fr_multiply(x, norm.weight), norm.bias);
}

/* The tanh approximation, with (1 + tanh(u)) / 2 written as sigmoid(2u). */
static fr_array *gelu(fr_array *x) {
    x = fr_astype(x, FR_FLOAT32);
    fr_array *u = fr_add(x, fr_multiply(fr_float(0.044715), fr_multiply(x, fr_square(x))));
    return fr_multiply(x, fr_sigmoid(fr_multiply(fr_float(2 * sqrt(2 / M_PI)), u)));
}

static fr_array *linear(fr_array *x, affine layer) {
    return project(x, layer.weight, layer.bias);
}

static fr_array *forward(const fr_model *model, fr_array *tokens, layer_cache *cache,
                         int64_t position) {
    const gpt2 *m = model->parameters;
    const dimensions *d = &model->dims;
    fr_array *x = fr_astype(fr_take(m->embedding, tokens, 0), FR_FLOAT32); // [T, width]
    x = fr_add(x, fr_slice_axis(m->positions, 0, position, position + fr_size(tokens)));

    for (int64_t i = 0; i < d->layers; i++) {
        const gpt2_layer *layer = &m->layers[i];
        fr_array *h = layer_norm(x, layer->attention_norm, m->epsilon);
        fr_array *qkv[3];
        fr_split(linear(h, layer->qkv), 3, 1, qkv); // each [T, width]
        h = attend(split_heads(qkv[0], d->heads), split_heads(qkv[1], d->heads),
                   split_heads(qkv[2], d->heads), &cache[i], position);
        x = fr_add(x, linear(h, layer->attention_out));

        if (i == d->layers - 1) x = last_position(x); // nothing reads the others any more
        h = layer_norm(x, layer->mlp_norm, m->epsilon);
        h = gelu(linear(h, layer->up)); // [T, hidden]
        x = fr_add(x, linear(h, layer->down));
    }
    return project(layer_norm(x, m->final_norm, m->epsilon), fr_transpose(m->output), NULL);
}

/* ---- Loading ---- */

static dimensions read_dimensions(settings config) {
    dimensions d;
    d.vocabulary = setting_size(config, "vocab_size", REQUIRED, MAX_SIZE);
    d.context_length = setting_size(config, "n_positions", REQUIRED, MAX_SIZE);
    d.layers = setting_size(config, "n_layer", REQUIRED, MAX_LAYERS);
    d.width = setting_size(config, "n_embd", REQUIRED, MAX_SIZE);
    d.hidden = setting_size(config, "n_inner", 4 * d.width, MAX_SIZE);
    d.heads = d.kv_heads = setting_size(config, "n_head", REQUIRED, MAX_SIZE);
    d.head_width = d.width / d.heads;
    if (d.width % d.heads != 0) settings_fail(config, "n_head does not divide n_embd");
    return d;
}

static void refuse_variants(settings config) {
    const char *activation = setting_text(config, "activation_function", "gelu_new");
    if (strcmp(activation, "gelu_new") != 0 && strcmp(activation, "gelu_pytorch_tanh") != 0)
        refuse_setting(config, "activation_function", "gelu_new, gelu_pytorch_tanh");
    if (!setting_flag(config, "scale_attn_weights", true))
        refuse_setting(config, "scale_attn_weights", NULL);
    refuse_if_set(config, "scale_attn_by_inverse_layer_idx");
    refuse_if_set(config, "add_cross_attention");
}

/* The bias runs along the weight's last axis. */
static affine load_affine(loader *l, const char *name, fr_ints shape) {
    fr_array *weight = load_weight(l, name, ".weight", shape);
    return (affine){weight, load_weight(l, name, ".bias", FR_SHAPE(shape.data[shape.count - 1]))};
}

static void load(loader *l, settings config) {
    dimensions d = l->model->dims = read_dimensions(config);
    refuse_variants(config);
    gpt2 *m = l->model->parameters = new_items(1, sizeof *m + d.layers * sizeof(gpt2_layer));
    if (!m) return;
    m->epsilon = setting_positive(config, "layer_norm_epsilon", 1e-5);

    /* The original checkpoints have no prefix; those that transformers saves do. */
    const char *root = fr_checkpoint_has(l->checkpoint, "wte.weight") ? "" : "transformer.";
    set_prefix(l, "%s", root);
    m->embedding = load_weight(l, "wte", ".weight", FR_SHAPE(d.vocabulary, d.width));
    m->positions = load_weight(l, "wpe", ".weight", FR_SHAPE(d.context_length, d.width));
    m->final_norm = load_affine(l, "ln_f", FR_SHAPE(d.width));
    for (int i = 0; i < d.layers; i++) {
        gpt2_layer *layer = &m->layers[i];
        set_prefix(l, "%sh.%d.", root, i);
        layer->attention_norm = load_affine(l, "ln_1", FR_SHAPE(d.width));
        layer->qkv = load_affine(l, "attn.c_attn", FR_SHAPE(d.width, 3 * d.width));
        layer->attention_out = load_affine(l, "attn.c_proj", FR_SHAPE(d.width, d.width));
        layer->mlp_norm = load_affine(l, "ln_2", FR_SHAPE(d.width));
        layer->up = load_affine(l, "mlp.c_fc", FR_SHAPE(d.width, d.hidden));
        layer->down = load_affine(l, "mlp.c_proj", FR_SHAPE(d.hidden, d.width));
    }
    bool tied = setting_flag(config, "tie_word_embeddings", true);
    m->output = load_output_weight(l, m->embedding, tied);
}

const architecture gpt2_architecture = {"gpt2", "GPT2LMHeadModel", load, forward};
