/* A sequence: the keys and values of the tokens that a model has read.
 *
 * The cache lives in slots, and each step's scope is closed before the step is evaluated. The old
 * cache then has no owner but the update, which therefore happens in place. */
#include "model.h"

#include <inttypes.h>

enum {
    CAPACITY_STEP = 64,
    SMALLEST_CHUNK = 32,
    LARGEST_CHUNK = 512,
    SCORES_SHARE = 32, /* a chunk's scores may take this fraction of the weights and the cache */
};

struct fr_sequence {
    const fr_model *model;
    int64_t length, capacity, expected_length;
    fr_array **slots; /* scratch, for all of `cache` as one list */
    layer_cache cache[];
};

fr_sequence *fr_sequence_new(const fr_model *model, int64_t expected_length) {
    if (!model) {
        fr_fail(FR_ERROR_VALUE, "sequence_new: the model is NULL");
        return NULL;
    }
    size_t layers = (size_t)model->dims.layers;
    fr_sequence *s = new_items(1, sizeof *s + layers * sizeof(layer_cache));
    if (!s) return NULL;
    s->model = model;
    s->expected_length = MIN(expected_length, model->dims.context_length);
    s->slots = new_items(2 * layers, sizeof(fr_array *));
    if (s->slots) return s;
    free(s);
    return NULL;
}

static size_t list_slots(fr_sequence *s) {
    size_t count = 0;
    for (int64_t i = 0; i < s->model->dims.layers; i++) {
        s->slots[count++] = s->cache[i].keys;
        s->slots[count++] = s->cache[i].values;
    }
    return count;
}

void fr_sequence_free(fr_sequence *sequence) {
    if (!sequence) return;
    for (size_t i = list_slots(sequence); i-- > 0;) fr_release(sequence->slots[i]);
    free(sequence->slots);
    free(sequence);
}

size_t sequence_bytes(const fr_sequence *sequence) {
    return 2 * (size_t)sequence->model->dims.layers * fr_nbytes(sequence->cache[0].keys);
}

/* Slots grow one at a time, so that only one of them exists twice. */
static fr_status enlarge(const fr_sequence *s, fr_array **slot, int64_t capacity) {
    const dimensions *d = &s->model->dims;
    fr_scope scope = fr_scope_open();
    fr_array *larger;
    if (*slot) {
        fr_ints extra = FR_INTS(0, capacity - fr_dim(*slot, 1), 0);
        larger = fr_pad(*slot, FR_INTS(0, 0, 0), extra, fr_int(0));
    } else {
        larger = fr_copy(fr_zeros(FR_SHAPE(d->kv_heads, capacity, d->head_width), s->model->dtype));
    }
    fr_status status = fr_eval(larger);
    if (status == FR_OK) fr_assign(slot, larger);
    fr_scope_close(scope, NULL);
    if (s->capacity > 0) fr_clear_cache(); /* nothing will ask for the old size again */
    return status;
}

static fr_status reserve(fr_sequence *s, int64_t length) {
    const dimensions *d = &s->model->dims;
    if (length > d->context_length)
        return fr_fail(FR_ERROR_VALUE,
                       "%" PRId64 " tokens do not fit the model's context of %" PRId64, length,
                       d->context_length);
    if (length <= s->capacity) return FR_OK;
    int64_t capacity = MAX(MAX(length, s->expected_length), 2 * s->capacity);
    capacity =
        (MIN(capacity, d->context_length) + CAPACITY_STEP - 1) / CAPACITY_STEP * CAPACITY_STEP;
    capacity = MAX(capacity, fr_dim(s->cache[0].keys, 1)); /* an earlier try may have got further */
    for (int64_t i = 0; i < d->layers; i++) {
        TRY(enlarge(s, &s->cache[i].keys, capacity));
        TRY(enlarge(s, &s->cache[i].values, capacity));
    }
    s->capacity = capacity;
    return FR_OK;
}

/* Larger chunks multiply faster, but each token needs two float32 rows of scores for every head. */
static int64_t chunk_size(const fr_sequence *s, int64_t length) {
    size_t budget = (fr_model_describe(s->model).weight_bytes + sequence_bytes(s)) / SCORES_SHARE;
    size_t token_bytes = 2 * sizeof(float) * (size_t)(s->model->dims.heads * length);
    int64_t chunk = LARGEST_CHUNK;
    while (chunk > SMALLEST_CHUNK && (size_t)chunk * token_bytes > budget) chunk /= 2;
    return chunk;
}

/* Records the model's pass over tokens[start:stop], and moves the cache on. */
static fr_array *advance(fr_sequence *s, fr_array *tokens, int64_t start, int64_t stop) {
    tokens = fr_slice_axis(tokens, 0, start, stop);
    fr_array *logits = s->model->architecture->forward(s->model, tokens, s->cache, s->length);
    s->length += stop - start;
    return logits;
}

/* Reads all chunks but the last, and gives the number of tokens in them. Only the cache is
 * evaluated, so their logits are never computed. */
static fr_status read_leading_chunks(fr_sequence *s, fr_array *tokens, int64_t *done) {
    int64_t count = fr_size(tokens);
    if (count <= SMALLEST_CHUNK) return FR_OK;
    for (int64_t chunk = chunk_size(s, s->length + count); count - *done > chunk; *done += chunk) {
        fr_scope scope = fr_scope_open();
        advance(s, tokens, *done, *done + chunk);
        fr_scope_close(scope, NULL);
        TRY(fr_eval_all(s->slots, list_slots(s)));
    }
    return FR_OK;
}

static fr_status check_feed(const fr_sequence *s, const fr_array *tokens) {
    if (!s) return fr_fail(FR_ERROR_VALUE, "sequence_feed: the sequence is NULL");
    TRY(fr_check(tokens));
    fr_dtype dtype = fr_dtype_of(tokens);
    if (fr_ndim(tokens) != 1 || fr_size(tokens) == 0 || dtype < FR_UINT8 || dtype > FR_INT64)
        return fr_fail(FR_ERROR_VALUE,
                       "sequence_feed: tokens must be one or more integers in a row");
    return FR_OK;
}

fr_array *fr_sequence_feed(fr_sequence *sequence, fr_array *tokens) {
    int64_t done = 0;
    if (check_feed(sequence, tokens) != FR_OK ||
        reserve(sequence, sequence->length + fr_size(tokens)) != FR_OK ||
        read_leading_chunks(sequence, tokens, &done) != FR_OK)
        return fr_error_array();
    fr_scope scope = fr_scope_open();
    fr_array *logits = advance(sequence, tokens, done, fr_size(tokens));
    logits = fr_astype(fr_squeeze(logits, 0), FR_FLOAT32);
    return fr_scope_close(scope, fr_depends(logits, sequence->slots, list_slots(sequence)));
}
