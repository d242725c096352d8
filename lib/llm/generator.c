/* Generation. Each sampled token stays on the device as the input of the next step, and that step
 * is queued before the token is read, so the device never waits for the host. */
#include "model.h"

#include <inttypes.h>
#include <math.h>

/* The cache starts with room for at most this many new tokens: most texts end long before a
 * generous limit. */
enum { MOST_TOKENS_EXPECTED = 2048 };

struct fr_generator {
    fr_sequence *sequence;
    double temperature;
    int64_t limit, queued, given; /* counts of new tokens */
    fr_array *latest;             /* the prompt, and then the last token queued */
    fr_array *key;                /* NULL at temperature 0 */
    fr_status status;
};

static fr_status check_request(const fr_model *model, const uint32_t *prompt, size_t count,
                               fr_generate_options options) {
    if (!model) return fr_fail(FR_ERROR_VALUE, "generator_new: the model is NULL");
    if (!prompt || count == 0) return fr_fail(FR_ERROR_VALUE, "the prompt is empty");
    if (count > (size_t)model->dims.context_length)
        return fr_fail(FR_ERROR_VALUE,
                       "the prompt's %zu tokens do not fit the model's context of %" PRId64, count,
                       model->dims.context_length);
    for (size_t i = 0; i < count; i++)
        if (prompt[i] >= model->dims.vocabulary)
            return fr_fail(FR_ERROR_INDEX,
                           "token %" PRIu32 " is outside the model's vocabulary of %" PRId64,
                           prompt[i], model->dims.vocabulary);
    if (options.max_tokens < 0) return fr_fail(FR_ERROR_VALUE, "max_tokens is negative");
    if (!isfinite(options.temperature) || options.temperature < 0)
        return fr_fail(FR_ERROR_VALUE, "the temperature must be finite, and 0 or more");
    return FR_OK;
}

fr_generator *fr_generator_new(const fr_model *model, const uint32_t *prompt, size_t count,
                               fr_generate_options options) {
    if (check_request(model, prompt, count, options) != FR_OK) return NULL;
    fr_generator *g = new_items(1, sizeof *g);
    if (!g) return NULL;
    /* The last token is never read back in, so it needs no place in the context. */
    int64_t length = (int64_t)count, room = model->dims.context_length - length + 1;
    g->limit = options.max_tokens ? MIN(options.max_tokens, room) : room;
    g->temperature = options.temperature;
    g->sequence = fr_sequence_new(model, length + MIN(g->limit - 1, MOST_TOKENS_EXPECTED));

    fr_scope scope = fr_scope_open();
    fr_assign(&g->latest, fr_from_data(prompt, FR_SHAPE(length), FR_UINT32));
    if ((float)g->temperature > 0) fr_assign(&g->key, fr_random_key(options.seed));
    fr_scope_close(scope, NULL);
    if (g->sequence && fr_check(g->latest) == FR_OK) return g;
    fr_generator_free(g);
    return NULL;
}

void fr_generator_free(fr_generator *generator) {
    if (!generator) return;
    fr_release(generator->latest);
    fr_release(generator->key);
    fr_sequence_free(generator->sequence);
    free(generator);
}

size_t fr_generator_cache_bytes(const fr_generator *generator) {
    return generator ? sequence_bytes(generator->sequence) : 0;
}

/* [vocabulary] to [1]. */
static fr_array *sample(fr_generator *g, fr_array *logits) {
    if (!g->key) return fr_argmax(logits, 0, true);
    fr_array *keys[2];
    fr_split(fr_reshape(fr_random_split(g->key, 2), FR_SHAPE(4)), 2, 0, keys);
    fr_assign(&g->key, keys[0]);
    /* With the largest logit at 0, no temperature is small enough to overflow it. */
    logits = fr_subtract(logits, fr_max(logits, FR_NONE, true));
    logits = fr_divide(logits, fr_float(g->temperature));
    return fr_expand_dims(fr_random_categorical(keys[1], logits, 0), 0);
}

static fr_status queue_step(fr_generator *g) {
    fr_scope scope = fr_scope_open();
    fr_assign(&g->latest, sample(g, fr_sequence_feed(g->sequence, g->latest)));
    fr_scope_close(scope, NULL);
    g->queued++;
    return fr_async_eval((fr_array *[]){g->latest, g->key}, g->key ? 2 : 1);
}

static fr_status next_token(fr_generator *g, uint32_t *token) {
    if (g->queued == g->given) TRY(queue_step(g));
    fr_array *current = fr_retain(g->latest);
    /* The first token is not kept waiting for the second step to be planned. */
    fr_status status = g->given > 0 && g->queued < g->limit ? queue_step(g) : FR_OK;
    if (status == FR_OK) status = fr_read(current, token, sizeof *token);
    fr_release(current);
    g->given++;
    return status;
}

fr_status fr_generator_next(fr_generator *generator, uint32_t *token) {
    if (!generator || !token) return fr_fail(FR_ERROR_VALUE, "generator_next: an argument is NULL");
    *token = FR_NO_TOKEN;
    if (generator->status != FR_OK)
        return fr_fail(generator->status, "generator_next: an earlier step failed");
    if (generator->given < generator->limit) generator->status = next_token(generator, token);
    return generator->status;
}
