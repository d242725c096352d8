/* Tiny random models: what the cache, the device and fusion must not change, and what decoding may
 * cost. tests/python compares the logits themselves with transformers'. */
#include "files.h"

#include <ferrule/llm.h>

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { VOCABULARY = 101, WIDTH = 48, HIDDEN = 70, KV_WIDTH = 24, LAYERS = 3, CONTEXT = 2048 };

/* ---- Writing checkpoints ---- */

typedef struct writer {
    fr_dtype dtype; /* float32 or bfloat16 */
    json_t *header;
    char *data;
    size_t bytes;
} writer;

/* `columns` is 0 for a vector, whose values lie around 1. */
static void add_tensor(writer *w, const char *name, int rows, int columns) {
    size_t size = fr_dtype_size(w->dtype), start = w->bytes;
    for (int i = 0; i < rows * (columns ? columns : 1); i++) {
        float value = (float)rng_real(case_rng(), -0.25, 0.25) + (columns ? 0.0F : 1.0F);
        memcpy(w->data + w->bytes, (char *)&value + sizeof value - size, size);
        w->bytes += size;
    }
    json_t *shape = columns ? json_pack("[ii]", rows, columns) : json_pack("[i]", rows);
    json_object_set_new(w->header, name,
                        json_pack("{ss so s[ii]}", "dtype", size == 4 ? "F32" : "BF16", "shape",
                                  shape, "data_offsets", (int)start, (int)w->bytes));
}

static const char *add_llama(writer *w) {
    const struct {
        const char *name;
        int rows, columns;
    } parts[] = {
        {"input_layernorm", WIDTH, 0},         {"post_attention_layernorm", WIDTH, 0},
        {"self_attn.q_proj", WIDTH, WIDTH},    {"self_attn.k_proj", KV_WIDTH, WIDTH},
        {"self_attn.v_proj", KV_WIDTH, WIDTH}, {"self_attn.o_proj", WIDTH, WIDTH},
        {"mlp.gate_proj", HIDDEN, WIDTH},      {"mlp.up_proj", HIDDEN, WIDTH},
        {"mlp.down_proj", WIDTH, HIDDEN},
    };
    add_tensor(w, "model.embed_tokens.weight", VOCABULARY, WIDTH);
    add_tensor(w, "model.norm.weight", WIDTH, 0);
    add_tensor(w, "lm_head.weight", VOCABULARY, WIDTH);
    for (int i = 0; i < LAYERS; i++)
        for (int j = 0; j < LENGTH(parts); j++)
            add_tensor(w, formatted("model.layers.%d.%s.weight", i, parts[j].name), parts[j].rows,
                       parts[j].columns);
    return formatted("{'model_type':'llama','vocab_size':%d,'hidden_size':%d,"
                     "'intermediate_size':%d,'num_hidden_layers':%d,'max_position_embeddings':%d,"
                     "'num_attention_heads':4,'num_key_value_heads':2,'eos_token_id':[7,9]}",
                     VOCABULARY, WIDTH, HIDDEN, LAYERS, CONTEXT);
}

static void add_affine(writer *w, const char *name, int rows, int columns) {
    add_tensor(w, formatted("%s.weight", name), rows, columns);
    add_tensor(w, formatted("%s.bias", name), columns ? columns : rows, 0);
}

static const char *add_gpt2(writer *w) {
    add_tensor(w, "wte.weight", VOCABULARY, WIDTH);
    add_tensor(w, "wpe.weight", CONTEXT, WIDTH);
    add_affine(w, "ln_f", WIDTH, 0);
    for (int i = 0; i < LAYERS; i++) {
        add_affine(w, formatted("h.%d.ln_1", i), WIDTH, 0);
        add_affine(w, formatted("h.%d.ln_2", i), WIDTH, 0);
        add_affine(w, formatted("h.%d.attn.c_attn", i), WIDTH, 3 * WIDTH);
        add_affine(w, formatted("h.%d.attn.c_proj", i), WIDTH, WIDTH);
        add_affine(w, formatted("h.%d.mlp.c_fc", i), WIDTH, HIDDEN);
        add_affine(w, formatted("h.%d.mlp.c_proj", i), HIDDEN, WIDTH);
    }
    return formatted("{'model_type':'gpt2','vocab_size':%d,'n_embd':%d,'n_inner':%d,'n_layer':%d,"
                     "'n_positions':%d,'n_head':4}",
                     VOCABULARY, WIDTH, HIDDEN, LAYERS, CONTEXT);
}

/* Adds an architecture's tensors, and gives its config.json. */
typedef const char *family(writer *w);

static const char *write_model(family *add_tensors, fr_dtype dtype) {
    const char *folder = new_folder();
    writer w = {dtype, json_object(), scratch(1 << 20), 0};
    write_text(folder, "config.json", add_tensors(&w));
    char *header = scratch(1 << 14);
    json_dumpb(w.header, header, 1 << 14, JSON_COMPACT);
    json_decref(w.header);
    write_safetensors(folder, "model.safetensors", header, w.data, w.bytes);
    return folder;
}

static fr_model *load(const char *folder) {
    fr_model *model = fr_model_load(folder);
    assert_ok(status_of(model));
    return model;
}

/* ---- Logits ---- */

static const uint32_t *random_tokens(int count) {
    uint32_t *tokens = scratch(count * sizeof *tokens);
    for (int i = 0; i < count; i++) tokens[i] = rng_below(case_rng(), VOCABULARY);
    return tokens;
}

/* The logits after `count` tokens, fed `stride` at a time. */
static const float *logits_after(const char *folder, const uint32_t *tokens, int count,
                                 int stride) {
    fr_model *model = load(folder);
    fr_sequence *sequence = fr_sequence_new(model, 0);
    float *logits = scratch(VOCABULARY * sizeof *logits);
    for (int done = 0; done < count; done += stride) {
        fr_scope scope = fr_scope_open();
        fr_array *piece = fr_from_data(tokens + done, FR_SHAPE(stride), FR_UINT32);
        assert_ok(fr_read(fr_sequence_feed(sequence, piece), logits, VOCABULARY * sizeof *logits));
        fr_scope_close(scope, NULL);
    }
    fr_sequence_free(sequence);
    fr_model_free(model);
    return logits;
}

static void assert_match(const float *actual, const float *expected) {
    double error = 0, norm = 0;
    for (int i = 0; i < VOCABULARY; i++) {
        error = hypot(error, actual[i] - expected[i]);
        norm = hypot(norm, expected[i]);
    }
    if (!(error < 1e-4 * norm)) fail_at(HERE, "the logits' relative error is %g", error / norm);
}

/* 70 tokens take three chunks when fed at once, and make the cache grow when fed singly. */
static void check_logits(family *add_tensors) {
    const char *folder = write_model(add_tensors, FR_FLOAT32);
    const uint32_t *tokens = random_tokens(70);
    fr_stream *stream = fr_default_stream();
    assert_ok(fr_set_default_device(FR_CPU));
    fr_set_fusion(false);
    const float *expected = logits_after(folder, tokens, 70, 70);
    fr_set_fusion(true);
    fr_set_default_stream(stream);
    assert_match(logits_after(folder, tokens, 70, 70), expected);
    assert_match(logits_after(folder, tokens, 70, 1), expected);
}

SAMPLED_TEST(llama_logits_equal_the_unfused_cpu) {
    check_logits(add_llama);
}

TEST(gpt2_logits_equal_the_unfused_cpu) {
    check_logits(add_gpt2);
}

/* ---- Generation ---- */

static fr_generator *start(const fr_model *model, int prompt_length, fr_generate_options options) {
    fr_generator *g = fr_generator_new(model, random_tokens(prompt_length), prompt_length, options);
    assert_ok(status_of(g));
    return g;
}

/* The counters after `count` more tokens. */
static fr_stats after_tokens(fr_generator *generator, int count) {
    for (int i = 0; i < count; i++) {
        uint32_t token;
        assert_ok(fr_generator_next(generator, &token));
        assert_in_range(token, 0, VOCABULARY - 1);
    }
    return fr_get_stats();
}

static void check_decoding_cost(family *add_tensors, fr_dtype dtype, double temperature) {
    enum { STEPS = 200 };
    fr_model *model = load(write_model(add_tensors, dtype));
    fr_generator *generator = start(model, 5, (fr_generate_options){.temperature = temperature});
    fr_stats before = after_tokens(generator, 5);
    fr_reset_peak_memory();
    fr_stats after = after_tokens(generator, STEPS);
    size_t slot_bytes = fr_generator_cache_bytes(generator) / (2 * LAYERS);
    fr_generator_free(generator);
    fr_model_free(model);

    assert_int_equal(after.kernels_compiled, before.kernels_compiled);
    assert_in_range(after.plans_built - before.plans_built, 0, 8); /* one as the length doubles */
    assert_in_range((after.kernels_launched - before.kernels_launched) / STEPS, 1,
                    11 * LAYERS + 10);
    /* A copy of even one layer's keys would pass either bound. */
    assert_in_range((after.bytes_written - before.bytes_written) / STEPS, 1, slot_bytes / 2);
    assert_in_range(after.peak_bytes, 1, before.active_bytes + slot_bytes / 2);
}

TEST(llama_decodes_without_compiling_or_copying) {
    check_decoding_cost(add_llama, FR_BFLOAT16, 0);
}

TEST(gpt2_samples_without_compiling_or_copying) {
    check_decoding_cost(add_gpt2, FR_FLOAT32, 0.8);
}

TEST(a_vanishing_temperature_is_greedy) {
    fr_model *model = load(write_model(add_llama, FR_FLOAT32));
    const double temperatures[] = {0, 1e-37, 1e-300};
    uint32_t prompt[] = {1, 2, 3}, tokens[LENGTH(temperatures)][8];
    for (int i = 0; i < LENGTH(temperatures); i++) {
        fr_generate_options options = {.temperature = temperatures[i]};
        fr_generator *generator = fr_generator_new(model, prompt, LENGTH(prompt), options);
        for (int j = 0; j < 8; j++) assert_ok(fr_generator_next(generator, &tokens[i][j]));
        fr_generator_free(generator);
        assert_memory_equal(tokens[i], tokens[0], sizeof tokens[0]);
    }
    fr_model_free(model);
}

TEST(generation_ends_at_its_limit) {
    fr_model *model = load(write_model(add_llama, FR_FLOAT32));
    assert_true(fr_model_stops_at(model, 9) && !fr_model_stops_at(model, 8));
    const struct {
        int prompt, max_tokens, expected;
    } cases[] = {{1, 1, 1}, {1, 4, 4}, {CONTEXT - 2, 0, 3}, {CONTEXT, 50, 1}};
    for (int i = 0; i < LENGTH(cases); i++) {
        fr_generate_options options = {.max_tokens = cases[i].max_tokens};
        fr_generator *generator = start(model, cases[i].prompt, options);
        after_tokens(generator, cases[i].expected);
        uint32_t token;
        assert_ok(fr_generator_next(generator, &token));
        assert_int_equal(token, FR_NO_TOKEN);
        fr_generator_free(generator);
    }
    fr_model_free(model);
}

static fr_status try_generator(const fr_model *model, uint32_t token, size_t count, double heat) {
    fr_generate_options options = {.temperature = heat};
    return status_of(fr_generator_new(model, &token, count, options));
}

TEST(bad_requests_name_the_cause) {
    fr_model *model = load(write_model(add_llama, FR_FLOAT32));
    assert_fails(try_generator(model, 0, 0, 0), FR_ERROR_VALUE, "empty");
    assert_fails(try_generator(model, VOCABULARY, 1, 0), FR_ERROR_INDEX, "101 vocabulary");
    assert_fails(try_generator(model, 0, 1, NAN), FR_ERROR_VALUE, "temperature");
    assert_fails(try_generator(NULL, 0, 1, 0), FR_ERROR_VALUE, "NULL");

    fr_sequence *s = fr_sequence_new(model, 0);
    assert_refused(fr_sequence_feed(s, fr_zeros(FR_SHAPE(3), FR_FLOAT32)), "integers");
    assert_refused(fr_sequence_feed(s, fr_zeros(FR_SHAPE(1, 3), FR_INT32)), "row");
    assert_refused(fr_sequence_feed(s, fr_zeros(FR_SHAPE(CONTEXT + 1), FR_INT32)), "2049 context");
    assert_fails(fr_eval(fr_sequence_feed(s, fr_full(FR_SHAPE(1), fr_int(555), FR_INT32))),
                 FR_ERROR_INDEX, "555");
    fr_sequence_free(s);
    fr_model_free(model);
}

TEST(a_model_that_fails_to_load_leaves_nothing) {
    const char *folder = write_model(add_llama, FR_FLOAT32);
    write_text(folder, "config.json",
               "{'model_type':'llama','vocab_size':101,'hidden_size':48,'intermediate_size':70,"
               "'num_hidden_layers':4,'num_attention_heads':4,'num_key_value_heads':2}");
    assert_ok(fr_model_check(folder));
    assert_fails(status_of(fr_model_load(folder)), FR_ERROR_FORMAT, "model.layers.3 missing");
    assert_fails(status_of(fr_model_load(new_folder())), FR_ERROR_IO, "config.json");
}
