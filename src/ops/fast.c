/* Norms, rotary positions and attention, as array code that the planner fuses. */
#include "ops/ops.h"

#include <float.h>
#include <math.h>

static fr_status check_float(const char *name, const fr_array *x, int least_rank) {
    TRY(check_array(name, x));
    if (dtypes[x->dtype].kind != KIND_FLOAT)
        return fr_fail(FR_ERROR_VALUE, "%s: not defined for %s", name, dtypes[x->dtype].name);
    if (x->rank >= least_rank) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: shape %s has fewer than %d axes", name,
                   shape_to_text(node_shape(x)).text, least_rank);
}

static fr_status check_vector(const char *name, const char *what, const fr_array *a,
                              int64_t length) {
    if (!a) return FR_OK;
    TRY(check_real(name, a));
    if (a->rank == 1 && node_size(a) == length) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "%s: the %s must have shape [%" PRId64 "], not %s", name, what,
                   length, shape_to_text(node_shape(a)).text);
}

static fr_array *norm(const char *name, fr_array *x, fr_array *weight, fr_array *bias,
                      double epsilon, bool centred) {
    REQUIRE(check_float(name, x, 1));
    REQUIRE(check_vector(name, "weight", weight, fr_dim(x, -1)));
    REQUIRE(check_vector(name, "bias", bias, fr_dim(x, -1)));
    fr_dtype dtype = x->dtype;
    if (weight) dtype = fr_promote_types(dtype, weight->dtype);
    if (bias) dtype = fr_promote_types(dtype, bias->dtype);
    fr_scope scope = fr_scope_open();
    x = fr_astype(x, working_type(dtype));
    if (centred) x = fr_subtract(x, fr_mean(x, FR_AXES(-1), true));
    x = fr_multiply(x,
                    fr_rsqrt(fr_add(fr_mean(fr_square(x), FR_AXES(-1), true), fr_float(epsilon))));
    if (weight) x = fr_multiply(x, weight);
    if (bias) x = fr_add(x, bias);
    return fr_scope_close(scope, fr_astype(x, dtype));
}

fr_array *fr_rms_norm(fr_array *x, fr_array *weight, double epsilon) {
    return norm("rms_norm", x, weight, NULL, epsilon, false);
}

fr_array *fr_layer_norm(fr_array *x, fr_array *weight, fr_array *bias, double epsilon) {
    return norm("layer_norm", x, weight, bias, epsilon, true);
}

/* ---- Rotary positions ---- */

static fr_status check_rope(fr_array *x, int64_t features, fr_rope_options options) {
    TRY(check_float("rope", x, 3));
    if (features <= 0 || features % 2 || features > fr_dim(x, -1))
        return fr_fail(FR_ERROR_VALUE,
                       "rope: %" PRId64
                       " is not a positive, even number of the features of shape %s",
                       features, shape_to_text(node_shape(x)).text);
    TRY(check_vector("rope", "periods", options.periods, features / 2));
    if (!options.offset) return FR_OK;
    TRY(check_array("rope", options.offset));
    if (!dtype_is_integer(options.offset->dtype))
        return fr_fail(FR_ERROR_VALUE, "rope: the offset must be an integer");
    return node_size(options.offset) == 1
               ? FR_OK
               : check_vector("rope", "offset", options.offset, fr_dim(x, 0));
}

/* [batch or 1, 1..., positions, features / 2] */
static fr_array *rope_angles(fr_array *x, int64_t features, fr_rope_options options) {
    fr_dtype wide = working_type(x->dtype);
    fr_array *positions = iota(FR_SHAPE(fr_dim(x, -2), 1));
    if (options.offset) {
        dims shape = {1, {node_size(options.offset)}};
        while (shape.count < x->rank) shape.data[shape.count++] = 1;
        positions =
            fr_add(positions, reshaped(fr_astype(options.offset, FR_INT64), ints_of(&shape)));
    }
    fr_array *periods = options.periods;
    if (!periods) {
        fr_array *exponents =
            fr_divide(fr_astype(iota(FR_SHAPE(features / 2)), wide), fr_int(features / 2));
        periods = fr_power(fr_float(options.base != 0 ? options.base : 10000), exponents);
    }
    fr_array *scale = fr_float(options.scale != 0 ? options.scale : 1);
    return fr_multiply(fr_astype(positions, wide), fr_divide(scale, fr_astype(periods, wide)));
}

fr_array *fr_rope(fr_array *x, int64_t features, fr_rope_options options) {
    REQUIRE(check_rope(x, features, options));
    fr_scope scope = fr_scope_open();
    fr_array *angles = rope_angles(x, features, options), *cosine = fr_cos(angles),
             *sine = fr_sin(angles);
    int64_t step = options.traditional ? 2 : 1, second = options.traditional ? 1 : features / 2;
    fr_array *a =
        fr_index(x, FR_KEYS(FR_ELLIPSIS, {FR_KEY_SLICE, 0, features - second, step, NULL}));
    fr_array *b = fr_index(x, FR_KEYS(FR_ELLIPSIS, {FR_KEY_SLICE, second, features, step, NULL}));
    fr_array *parts[] = {
        fr_astype(fr_subtract(fr_multiply(a, cosine), fr_multiply(b, sine)), x->dtype),
        fr_astype(fr_add(fr_multiply(a, sine), fr_multiply(b, cosine)), x->dtype),
        fr_slice_axis(x, -1, features, INT64_MAX),
    };
    if (options.traditional) parts[1] = fr_flatten(fr_stack(parts, 2, -1), -2, -1);
    return fr_scope_close(scope,
                          fr_concatenate(parts + options.traditional, 3 - options.traditional, -1));
}

/* ---- Attention ---- */

static fr_status check_attention(fr_array *q, fr_array *k, fr_array *v,
                                 fr_attention_options options) {
    const char *name = "attention";
    TRY(check_float(name, q, 0));
    TRY(check_float(name, k, 0));
    TRY(check_float(name, v, 0));
    bool fits = q->rank == 4 && k->rank == 4 && v->rank == 4 && fr_dim(q, 0) == fr_dim(k, 0) &&
                fr_dim(k, 1) && fr_dim(q, 1) % fr_dim(k, 1) == 0 && fr_dim(q, 3) == fr_dim(k, 3) &&
                ints_equal((fr_ints){node_shape(k).data, 3}, (fr_ints){node_shape(v).data, 3});
    if (!fits)
        return fr_fail(FR_ERROR_VALUE, "%s: queries %s, keys %s and values %s do not fit together",
                       name, shape_to_text(node_shape(q)).text, shape_to_text(node_shape(k)).text,
                       shape_to_text(node_shape(v)).text);
    TRY(check_vector(name, "sinks", options.sinks, fr_dim(q, 1)));
    if (!options.mask) return FR_OK;
    TRY(check_real(name, options.mask));
    return check_broadcast(name, node_shape(options.mask),
                           FR_SHAPE(fr_dim(q, 0), fr_dim(q, 1), fr_dim(q, 2), fr_dim(k, 2)));
}

static fr_array *masked(fr_array *scores, fr_attention_options options) {
    fr_array *hidden = fr_float(-INFINITY);
    if (options.mask && options.mask->dtype == FR_BOOL) {
        scores = fr_where(options.mask, scores, hidden);
    } else if (options.mask) {
        scores = fr_add(scores, fr_astype(options.mask, scores->dtype));
    }
    if (node_failed(scores) || (!options.causal && options.window <= 0)) return scores;
    fr_array *ahead = fr_subtract(diagonal_numbers(node_shape(scores)),
                                  fr_int(fr_dim(scores, 3) - fr_dim(scores, 2)));
    if (options.causal) scores = fr_where(fr_less_equal(ahead, fr_int(0)), scores, hidden);
    if (options.window <= 0) return scores;
    return fr_where(fr_less(fr_abs(ahead), fr_int(options.window)), scores, hidden);
}

/* A softmax that leaves a share to the sinks, and gives zeros where all is hidden. */
static fr_array *attention_weights(fr_array *scores, fr_array *sinks) {
    if (!node_size(scores)) return scores;
    fr_array *top = fr_maximum(fr_max(scores, FR_AXES(-1), true),
                               fr_float(scores->dtype == FR_FLOAT64 ? -DBL_MAX : -FLT_MAX));
    if (sinks) {
        sinks = fr_reshape(fr_astype(sinks, scores->dtype), FR_SHAPE(-1, 1, 1));
        top = fr_maximum(top, sinks);
    }
    fr_array *weights = fr_exp(fr_subtract(scores, top)),
             *total = fr_sum(weights, FR_AXES(-1), true);
    if (sinks) total = fr_add(total, fr_exp(fr_subtract(sinks, top)));
    return fr_multiply(weights, fr_reciprocal(fr_maximum(total, fr_int(1))));
}

fr_array *fr_attention(fr_array *q, fr_array *k, fr_array *v, double scale,
                       fr_attention_options options) {
    REQUIRE(check_attention(q, k, v, options));
    fr_dtype dtype = fr_promote_types(fr_promote_types(q->dtype, k->dtype), v->dtype),
             wide = working_type(dtype);
    int64_t batch = fr_dim(q, 0), heads = fr_dim(q, 1), queries = fr_dim(q, 2);
    int64_t kv_heads = fr_dim(k, 1), keys = fr_dim(k, 2), rows = heads / kv_heads * queries;
    fr_scope scope = fr_scope_open();
    /* The heads that share keys become rows of one product, which reads those keys once. */
    q = fr_reshape(fr_astype(q, wide), FR_SHAPE(batch, kv_heads, rows, fr_dim(q, 3)));
    fr_array *scores =
        fr_multiply(fr_matmul(q, fr_matrix_transpose(fr_astype(k, wide))), fr_float(scale));
    scores = masked(fr_reshape(scores, FR_SHAPE(batch, heads, queries, keys)), options);
    fr_array *weights = fr_astype(attention_weights(scores, options.sinks), dtype);
    fr_array *mixed = fr_matmul(fr_reshape(weights, FR_SHAPE(batch, kv_heads, rows, keys)), v);
    return fr_scope_close(scope, fr_reshape(mixed, FR_SHAPE(batch, heads, queries, fr_dim(v, 3))));
}
