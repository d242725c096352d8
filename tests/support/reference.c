/* The reference evaluator: the rules for dtypes, and the ops that move elements, one at a time. */
#include "support/reference.h"

#include <string.h>

#define REFUSED FR_DTYPE_COUNT

/* ---- Dtypes ---- */

static fr_dtype standing_alone(const tensor *t) {
    if (!t->weak) return t->dtype;
    return is_inexact(t->dtype) ? FR_FLOAT32 : FR_INT32;
}

fr_dtype common_dtype(const tensor *operands, int count) {
    fr_dtype dtype = FR_BOOL;
    for (int i = 0; i < count; i++)
        if (!operands[i].weak) dtype = promoted(dtype, operands[i].dtype);
    for (int i = 0; i < count; i++) {
        bool fits = is_inexact(operands[i].dtype) ? is_inexact(dtype) : dtype != FR_BOOL;
        if (operands[i].weak && !fits) dtype = standing_alone(&operands[i]);
    }
    return dtype;
}

static fr_dtype inexact(fr_dtype dtype) {
    return is_inexact(dtype) ? dtype : FR_FLOAT32;
}

static fr_dtype real_only(fr_dtype dtype) {
    return dtype == FR_COMPLEX64 ? REFUSED : dtype;
}

static bool is_logical(op o) {
    return o == OP_logical_not || (o >= OP_logical_and && o <= OP_logical_xor);
}

/* The dtype to which the operands of a unary or binary op are cast. */
static fr_dtype operand_dtype(op o, fr_dtype common) {
    if (is_logical(o)) return FR_BOOL;
    if (o >= OP_sqrt && o <= OP_sigmoid) return inexact(common);
    switch (o) {
    case OP_divide: return inexact(common);
    case OP_negative: return common == FR_BOOL ? REFUSED : common;
    case OP_floor:
    case OP_ceil:
    case OP_floor_divide:
    case OP_remainder: return real_only(common);
    case OP_erf:
    case OP_erfinv:
    case OP_arctan2:
    case OP_logaddexp: return real_only(inexact(common));
    case OP_left_shift:
    case OP_right_shift:
        if (common == FR_BOOL) return FR_UINT8;
        return is_inexact(common) ? REFUSED : common;
    case OP_bitwise_invert:
    case OP_bitwise_and:
    case OP_bitwise_or:
    case OP_bitwise_xor: return is_inexact(common) ? REFUSED : common;
    default: return common;
    }
}

fr_dtype expected_dtype(const step *s, const tensor *operands, int count) {
    fr_dtype common = common_dtype(operands, count);
    if (s->op == OP_isnan || (s->op >= OP_equal && s->op <= OP_nan_equal)) return FR_BOOL;
    if (s->op == OP_abs && common == FR_COMPLEX64) return FR_FLOAT32;
    if (s->op < FIRST_REDUCING) return operand_dtype(s->op, common);
    switch (s->op) {
    case OP_sum:
    case OP_prod:
        if (is_inexact(common) || bits_of(common) >= 32) return common;
        return kind_of(common) == UNSIGNED ? FR_UINT32 : FR_INT32;
    case OP_all:
    case OP_any: return FR_BOOL;
    case OP_mean: return inexact(common);
    case OP_logsumexp:
    case OP_softmax: return real_only(inexact(common));
    case OP_argmax:
    case OP_argmin: return common == FR_COMPLEX64 ? REFUSED : FR_UINT32;
    case OP_where: return common_dtype(operands + 1, 2);
    case OP_addmm: /* as a @ b + c, for promotion is not associative */
        common = promoted(common_dtype(operands + 1, 2), operands[0].dtype);
        return is_inexact(common) ? common : REFUSED;
    case OP_matmul:
    case OP_concatenate: return common;
    case OP_astype:
    case OP_full:
    case OP_arange:
    case OP_random_bits: return s->dtype;
    default: return operands[0].dtype;
    }
}

/* ---- Element-wise ops ---- */

void store_estimate(tensor *t, int64_t position, estimate e) {
    t->values[position] = e.value;
    t->depends_on_order |= e.depends_on_order;
    set_error(t, position, e.error);
}

tensor broadcast_result(const tensor *operands, int count, fr_dtype dtype) {
    int64_t shape[FR_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < FR_MAX_RANK; i++) shape[i] = 1;
    for (const tensor *t = operands; t < operands + count; t++) {
        if (t->rank > rank) rank = t->rank;
        for (int i = 0; i < t->rank; i++)
            if (t->shape[i] != 1) shape[FR_MAX_RANK - t->rank + i] = t->shape[i];
    }
    return tensor_new((fr_ints){shape + FR_MAX_RANK - rank, rank}, dtype);
}

/* The element of `t` that broadcasts to element `position` of `result`. */
static number element(const tensor *t, const tensor *result, int64_t position) {
    if (t->size == result->size) return t->values[position];
    int64_t index[FR_MAX_RANK];
    unravel(result, position, index);
    return t->values[ravel(t, index, result->rank)];
}

static tensor apply(op o, const tensor *operands, int count, fr_dtype dtype) {
    fr_dtype inner = operand_dtype(o, common_dtype(operands, count));
    tensor a = tensor_cast(&operands[0], inner),
           b = count > 1 ? tensor_cast(&operands[1], inner) : a;
    tensor out = broadcast_result(operands, count, dtype);
    for (int64_t i = 0; i < out.size; i++)
        store_estimate(&out, i,
                       expected_scalar(o, inner, element(&a, &out, i), element(&b, &out, i)));
    return out;
}

static tensor where(const tensor *operands, fr_dtype dtype) {
    tensor a = tensor_cast(&operands[1], dtype), b = tensor_cast(&operands[2], dtype);
    tensor out = broadcast_result(operands, 3, dtype);
    for (int64_t i = 0; i < out.size; i++)
        out.values[i] = element(element(&operands[0], &out, i) != 0 ? &a : &b, &out, i);
    return out;
}

static tensor full(fr_ints shape, const tensor *value, fr_dtype dtype) {
    tensor cast = tensor_cast(value, dtype), out = tensor_new(shape, dtype);
    for (int64_t i = 0; i < out.size; i++) out.values[i] = element(&cast, &out, i);
    return out;
}

/* ---- Windows: strides and an offset into a dense tensor ---- */

typedef struct window {
    tensor grid; /* only its shape */
    int64_t strides[FR_MAX_RANK], offset;
} window;

static window whole(const tensor *t) {
    window w = {.grid = *t};
    for (int64_t i = t->rank - 1, stride = 1; i >= 0; stride *= t->shape[i--])
        w.strides[i] = stride;
    return w;
}

static void narrow(window *w, int axis, int64_t start, int64_t length, int64_t stride) {
    w->offset += start * w->strides[axis];
    w->strides[axis] *= length > 1 ? stride : 0;
    w->grid.shape[axis] = length;
    w->grid.size = 1;
    for (int i = 0; i < w->grid.rank; i++) w->grid.size *= w->grid.shape[i];
}

static int64_t locate(const window *w, int64_t position) {
    int64_t index[FR_MAX_RANK], offset = w->offset;
    unravel(&w->grid, position, index);
    for (int i = 0; i < w->grid.rank; i++) offset += index[i] * w->strides[i];
    return offset;
}

static tensor read_window(const tensor *t, window w) {
    tensor out = tensor_new(shape_of(&w.grid), t->dtype);
    for (int64_t i = 0; i < out.size; i++) out.values[i] = t->values[locate(&w, i)];
    return out;
}

static void write_window(tensor *t, window w, const tensor *value) {
    tensor cast = tensor_cast(value, t->dtype);
    for (int64_t i = 0; i < w.grid.size; i++) t->values[locate(&w, i)] = element(&cast, &w.grid, i);
}

static int64_t slice_end(int64_t position, int64_t length, bool backward) {
    if (position < 0) position += length;
    if (position < 0) return backward ? -1 : 0;
    return position >= length ? length - backward : position;
}

static window sliced(const step *s, const tensor *t) {
    window w = whole(t);
    for (int i = 0; i < s->start.count; i++) {
        int64_t stride = s->strides.count ? s->strides.data[i] : 1, length = 0;
        int64_t start = slice_end(s->start.data[i], t->shape[i], stride < 0);
        int64_t stop = slice_end(s->stop.data[i], t->shape[i], stride < 0);
        for (__int128 at = start; stride > 0 ? at < stop : at > stop; at += stride) length++;
        narrow(&w, i, start, length, stride);
    }
    return w;
}

static window permuted(const step *s, const tensor *t) {
    window before = whole(t), w = before;
    for (int i = 0; i < t->rank; i++) {
        int axis = axis_of(s->axes.data[i], t->rank);
        w.grid.shape[i] = t->shape[axis];
        w.strides[i] = before.strides[axis];
    }
    return w;
}

static window strided(const step *s, const tensor *t) {
    window w = {.grid = tensor_new(s->shape, t->dtype), .offset = s->offset};
    for (int i = 0; i < s->strides.count; i++) w.strides[i] = s->strides.data[i];
    return w;
}

/* ---- Moving elements ---- */

static tensor reshape(const tensor *t, fr_ints shape) {
    tensor out = tensor_new(shape, t->dtype);
    assert_int_equal(out.size, t->size);
    memcpy(out.values, t->values, (size_t)t->size * sizeof(number));
    return out;
}

static tensor slice_update(const step *s, const tensor *t, const tensor *update) {
    tensor out = reshape(t, shape_of(t));
    write_window(&out, sliced(s, t), update);
    return out;
}

static tensor concatenate(const step *s, const tensor *parts, int count, fr_dtype dtype) {
    int axis = axis_of(s->axis, parts[0].rank);
    tensor out = parts[0];
    for (int i = 1; i < count; i++) out.shape[axis] += parts[i].shape[axis];
    out = tensor_new(shape_of(&out), dtype);
    for (int64_t i = 0, start = 0; i < count; start += parts[i++].shape[axis]) {
        window w = whole(&out);
        narrow(&w, axis, start, parts[i].shape[axis], 1);
        write_window(&out, w, &parts[i]);
    }
    return out;
}

static tensor pad(const step *s, const tensor *t, const tensor *value) {
    tensor out = *t;
    for (int i = 0; i < t->rank; i++) out.shape[i] += s->start.data[i] + s->stop.data[i];
    out = full(shape_of(&out), value, t->dtype);
    window w = whole(&out);
    for (int i = 0; i < t->rank; i++) narrow(&w, i, s->start.data[i], t->shape[i], 1);
    write_window(&out, w, t);
    return out;
}

/* `first`, with `removed` of its axes from `at` on replaced by `second`. */
static tensor spliced(const tensor *first, int at, int removed, fr_ints second, fr_dtype dtype) {
    int64_t shape[FR_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < at; i++) shape[rank++] = first->shape[i];
    for (int i = 0; i < second.count; i++) shape[rank++] = second.data[i];
    for (int i = at + removed; i < first->rank; i++) shape[rank++] = first->shape[i];
    return tensor_new((fr_ints){shape, rank}, dtype);
}

static int64_t wrapped(number index, int64_t length) {
    int64_t i = (int64_t)creall(index);
    assert_true(i >= -length && i < length);
    return i < 0 ? i + length : i;
}

static tensor gather(const step *s, const tensor *t, const tensor *indices) {
    tensor picks = broadcast_result(indices, s->axes.count, t->dtype);
    tensor out = spliced(&picks, picks.rank, 0, s->shape, t->dtype);
    for (int64_t i = 0; i < out.size; i++) {
        int64_t index[FR_MAX_RANK], *source = index + picks.rank;
        unravel(&out, i, index);
        for (int k = 0; k < s->axes.count; k++) {
            int axis = axis_of(s->axes.data[k], t->rank);
            number start = indices[k].values[ravel(&indices[k], index, picks.rank)];
            source[axis] += wrapped(start, t->shape[axis]);
        }
        out.values[i] = t->values[ravel(t, source, t->rank)];
    }
    return out;
}

static tensor take(const step *s, const tensor *t, const tensor *indices) {
    int axis = axis_of(s->axis, t->rank);
    tensor out = spliced(t, axis, 1, shape_of(indices), t->dtype);
    int64_t inner = whole(t).strides[axis], length = t->shape[axis];
    for (int64_t i = 0, outer = 0; i < out.size; outer++) {
        for (int64_t k = 0; k < indices->size; k++, i += inner) {
            int64_t pick = wrapped(indices->values[k], length);
            memcpy(out.values + i, t->values + (outer * length + pick) * inner,
                   (size_t)inner * sizeof(number));
        }
    }
    return out;
}

/* ---- Making elements ---- */

static tensor arange(const step *s) {
    tensor out = tensor_new(s->shape, s->dtype);
    for (int64_t i = 0; i < out.size; i++) {
        if (!is_inexact(s->dtype))
            out.values[i] =
                from_bits((uint64_t)((int64_t)s->alpha + i * (int64_t)s->beta), s->dtype);
        else if (s->dtype == FR_FLOAT64)
            out.values[i] = s->alpha + (double)i * s->beta;
        else
            out.values[i] = (float)s->alpha + (float)i * (float)s->beta;
    }
    return out;
}

void threefry(const uint32_t key[2], uint32_t words[2]) {
    static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t schedule[3] = {key[0], key[1], key[0] ^ key[1] ^ 0x1bd11bda};
    for (uint32_t turn = 0;; turn++) {
        if (turn % 4 == 0) {
            words[0] += schedule[turn / 4 % 3];
            words[1] += schedule[(turn / 4 + 1) % 3] + turn / 4;
        }
        if (turn == 20) return;
        int by = rotations[turn % 8];
        words[0] += words[1];
        words[1] = (words[1] << by | words[1] >> (32 - by)) ^ words[0];
    }
}

static uint32_t stream_word(const uint32_t key[2], int64_t i, int64_t count) {
    int64_t half = (count + 1) / 2, first = i % half;
    uint32_t words[2] = {(uint32_t)first, first + half < count ? (uint32_t)(first + half) : 0};
    threefry(key, words);
    return words[i / half];
}

static tensor random_bits(const step *s, const tensor *keys) {
    tensor out = spliced(keys, keys->rank - 1, 1, s->shape, s->dtype);
    int64_t bits = bits_of(s->dtype), draw = tensor_new(s->shape, s->dtype).size;
    number *value = out.values;
    for (const number *words = keys->values; words < keys->values + keys->size; words += 2) {
        uint32_t key[2] = {(uint32_t)to_bits(words[0]), (uint32_t)to_bits(words[1])};
        for (int64_t bit = 0; bit < draw * bits; bit += bits) {
            uint32_t word = stream_word(key, bit / 32, (draw * bits + 31) / 32);
            *value++ = from_bits(word >> bit % 32, s->dtype);
        }
    }
    return out;
}

tensor expected_result(const step *s, const tensor *operands, int count) {
    const tensor *a = operands, *b = operands + 1;
    fr_dtype dtype = expected_dtype(s, operands, count);
    assert_int_not_equal(dtype, REFUSED);
    if (s->op < FIRST_REDUCING) return apply(s->op, operands, count, dtype);
    if (is_reduction(s->op)) return expected_reduction(s, a, dtype);
    switch (s->op) {
    case OP_where: return where(operands, dtype);
    case OP_matmul:
    case OP_addmm: return expected_product(s, operands, dtype);
    case OP_reshape: return reshape(a, s->shape);
    case OP_broadcast_to:
    case OP_full: return full(s->shape, a, dtype);
    case OP_permute_dims: return read_window(a, permuted(s, a));
    case OP_as_strided: return read_window(a, strided(s, a));
    case OP_slice: return read_window(a, sliced(s, a));
    case OP_slice_update: return slice_update(s, a, b);
    case OP_concatenate: return concatenate(s, operands, count, dtype);
    case OP_pad: return pad(s, a, b);
    case OP_gather: return gather(s, a, b);
    case OP_take: return take(s, a, b);
    case OP_arange: return arange(s);
    case OP_random_bits: return random_bits(s, a);
    default: return tensor_cast(a, dtype); /* astype, copy, depends */
    }
}
