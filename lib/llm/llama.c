/* Llama: rotary positions, RMS norm, grouped queries, and a gated SiLU feed-forward block.
 *
 * T is the number of new tokens. The residual stream is float32; matrices are [out, in]. */
#include "model.h"

#include <math.h>

typedef struct llama_layer {
    fr_array *attention_norm, *mlp_norm;
    affine q, k, v, attention_out;
    affine gate, up, down;
} llama_layer;

typedef struct llama {
    double epsilon;
    fr_array *embedding, *final_norm, *output;
    fr_array *frequencies; // [head_width / 2], in radians a position
    llama_layer layers[];
} llama;

/* ---- The model ---- */

static fr_array *rms_norm(fr_array *x, fr_array *weight, double epsilon) {
    fr_array *mean_square = fr_mean(fr_square(x), FR_AXES(-1), true);
    return fr_multiply(fr_multiply(x, fr_rsqrt(fr_add(mean_square, fr_float(epsilon)))), weight);
}

/* Turns each pair (x[i], x[i + head_width / 2]) of x [heads, T, head_width] by its angle. */
static fr_array *rotate(fr_array *x, fr_array *cosine, fr_array *sine) {
    fr_array *half[2];
    fr_split(x, 2, -1, half);
    fr_array *first = fr_subtract(fr_multiply(half[0], cosine), fr_multiply(half[1], sine));
    fr_array *second = fr_add(fr_multiply(half[1], cosine), fr_multiply(half[0], sine));
    fr_array *turned[] = {fr_astype(first, fr_dtype_of(x)), fr_astype(second, fr_dtype_of(x))};
    return fr_concatenate(turned, 2, -1);
}

static fr_array *silu(fr_array *x) {
    x = fr_astype(x, FR_FLOAT32);
    return fr_multiply(x, fr_sigmoid(x));
}

static fr_array *linear(fr_array *x, affine layer) {
    return project(x, fr_transpose(layer.weight), layer.bias);
}

static fr_array *forward(const fr_model *model, fr_array *tokens, layer_cache *cache,
                         int64_t position) {
    const llama *m = model->parameters;
    const dimensions *d = &model->dims;
    double start = (double)position, stop = (double)(position + fr_size(tokens));
    fr_array *positions = fr_expand_dims(fr_arange(start, stop, 1, FR_FLOAT32), 1); // [T, 1]
    fr_array *angles = fr_multiply(positions, m->frequencies); // [T, head_width / 2]
    fr_array *cosine = fr_cos(angles), *sine = fr_sin(angles);
    fr_array *x = fr_astype(fr_take(m->embedding, tokens, 0), FR_FLOAT32); // [T, width]

    for (int64_t i = 0; i < d->layers; i++) {
        const llama_layer *layer = &m->layers[i];
        fr_array *h = fr_astype(rms_norm(x, layer->attention_norm, m->epsilon), model->dtype);
        fr_array *q = split_heads(linear(h, layer->q), d->heads);    // [heads, T, head_width]
        fr_array *k = split_heads(linear(h, layer->k), d->kv_heads); // [kv_heads, T, head_width]
        fr_array *v = split_heads(linear(h, layer->v), d->kv_heads);
        h = attend(rotate(q, cosine, sine), rotate(k, cosine, sine), v, &cache[i], position);
        x = fr_add(x, linear(h, layer->attention_out));

        if (i == d->layers - 1) x = last_position(x); // nothing reads the others any more
        h = fr_astype(rms_norm(x, layer->mlp_norm, m->epsilon), model->dtype);
        h = fr_multiply(silu(linear(h, layer->gate)), linear(h, layer->up)); // [T, hidden]
        x = fr_add(x, linear(h, layer->down));
    }
    return project(rms_norm(x, m->final_norm, m->epsilon), fr_transpose(m->output), NULL);
}

/* ---- Rotary frequencies, in float32 as they were in training ---- */

/* Llama 3.1's longer context: waves that were long for the original context are slowed by
 * `factor`, short ones are kept, and those between are blended. */
static void stretch_llama3(settings rope, float *frequencies, int64_t count) {
    float factor = (float)setting_positive(rope, "factor", REQUIRED);
    float low = (float)setting_positive(rope, "low_freq_factor", REQUIRED);
    float high = (float)setting_positive(rope, "high_freq_factor", REQUIRED);
    float original = (float)setting_positive(rope, "original_max_position_embeddings", REQUIRED);
    if (high <= low) settings_fail(rope, "high_freq_factor must be above low_freq_factor");
    for (int64_t i = 0; i < count; i++) {
        float turns = original / ((float)(2 * M_PI) / frequencies[i]);
        float kept = fminf(fmaxf((turns - low) / (high - low), 0), 1);
        frequencies[i] = (1 - kept) * frequencies[i] / factor + kept * frequencies[i];
    }
}

static void refuse_partial_rotation(settings s) {
    if (setting_positive(s, "partial_rotary_factor", 1) != 1)
        refuse_setting(s, "partial_rotary_factor", "1");
}

/* transformers 4 writes rope_theta and rope_scaling; version 5 has both in rope_parameters. */
static fr_array *rotary_frequencies(settings config, int64_t count) {
    settings rope =
        setting_group(config, setting(config, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    double theta = setting_positive(config, "rope_theta", 10000);
    theta = setting_positive(rope, "rope_theta", theta);
    refuse_partial_rotation(config);
    refuse_partial_rotation(rope);

    float *frequencies = new_items(count, sizeof *frequencies);
    if (!frequencies) return fr_error_array();
    for (int64_t i = 0; i < count; i++)
        frequencies[i] = 1 / powf((float)theta, (float)i / (float)count);
    const char *type_key = setting(rope, "rope_type") ? "rope_type" : "type";
    const char *type = setting_text(rope, type_key, "default");
    if (strcmp(type, "llama3") == 0) {
        stretch_llama3(rope, frequencies, count);
    } else if (strcmp(type, "default") != 0) {
        settings_fail(rope, "unsupported rope_type: \"%s\"; supported: default, llama3", type);
    }
    fr_array *result = fr_from_data(frequencies, FR_SHAPE(count), FR_FLOAT32);
    free(frequencies);
    return result;
}

/* ---- Loading ---- */

static dimensions read_dimensions(settings config) {
    dimensions d;
    d.vocabulary = setting_size(config, "vocab_size", REQUIRED, MAX_SIZE);
    d.context_length = setting_size(config, "max_position_embeddings", 2048, MAX_SIZE);
    d.layers = setting_size(config, "num_hidden_layers", REQUIRED, MAX_LAYERS);
    d.width = setting_size(config, "hidden_size", REQUIRED, MAX_SIZE);
    d.hidden = setting_size(config, "intermediate_size", REQUIRED, MAX_SIZE);
    d.heads = setting_size(config, "num_attention_heads", REQUIRED, MAX_SIZE);
    d.kv_heads = setting_size(config, "num_key_value_heads", d.heads, MAX_SIZE);
    d.head_width = setting_size(config, "head_dim", d.width / d.heads, MAX_SIZE);
    if (d.heads % d.kv_heads != 0)
        settings_fail(config, "num_key_value_heads does not divide num_attention_heads");
    if (d.head_width % 2 != 0) settings_fail(config, "rotary positions need an even head_dim");
    return d;
}

static affine load_linear(loader *l, const char *name, int64_t out, int64_t in, bool biased) {
    fr_array *weight = load_weight(l, name, ".weight", FR_SHAPE(out, in));
    return (affine){weight, biased ? load_weight(l, name, ".bias", FR_SHAPE(out)) : NULL};
}

static void load_layer(loader *l, settings config, llama_layer *layer) {
    dimensions d = l->model->dims;
    int64_t queries = d.heads * d.head_width, keys = d.kv_heads * d.head_width;
    bool biased = setting_flag(config, "attention_bias", false);
    layer->attention_norm = load_weight(l, "input_layernorm", ".weight", FR_SHAPE(d.width));
    layer->q = load_linear(l, "self_attn.q_proj", queries, d.width, biased);
    layer->k = load_linear(l, "self_attn.k_proj", keys, d.width, biased);
    layer->v = load_linear(l, "self_attn.v_proj", keys, d.width, biased);
    layer->attention_out = load_linear(l, "self_attn.o_proj", d.width, queries, biased);

    biased = setting_flag(config, "mlp_bias", false);
    layer->mlp_norm = load_weight(l, "post_attention_layernorm", ".weight", FR_SHAPE(d.width));
    layer->gate = load_linear(l, "mlp.gate_proj", d.hidden, d.width, biased);
    layer->up = load_linear(l, "mlp.up_proj", d.hidden, d.width, biased);
    layer->down = load_linear(l, "mlp.down_proj", d.width, d.hidden, biased);
}

static void load(loader *l, settings config) {
    dimensions d = l->model->dims = read_dimensions(config);
    if (strcmp(setting_text(config, "hidden_act", "silu"), "silu") != 0)
        refuse_setting(config, "hidden_act", "silu");
    refuse_if_set(config, "rope_interleaved");
    refuse_if_set(config, "rope_traditional");
    refuse_if_set(config, "sliding_window");
    llama *m = l->model->parameters = new_items(1, sizeof *m + d.layers * sizeof(llama_layer));
    if (!m) return;
    m->epsilon = setting_positive(config, "rms_norm_eps", 1e-6);

    set_prefix(l, "model.");
    m->embedding = load_weight(l, "embed_tokens", ".weight", FR_SHAPE(d.vocabulary, d.width));
    m->final_norm = load_weight(l, "norm", ".weight", FR_SHAPE(d.width));
    for (int i = 0; i < d.layers; i++) {
        set_prefix(l, "model.layers.%d.", i);
        load_layer(l, config, &m->layers[i]);
    }
    bool tied = setting_flag(config, "tie_word_embeddings", false);
    m->output = load_output_weight(l, m->embedding, tied);
    m->frequencies = keep_array(l, rotary_frequencies(config, d.head_width / 2));
}

const architecture llama_architecture = {"llama", "LlamaForCausalLM", load, forward};
