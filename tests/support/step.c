#include "support/step.h"

#include <inttypes.h>

#define ENTRY(name) [OP_##name] = fr_##name,
static fr_array *(*const unary[OP_COUNT])(fr_array *) = {UNARY_OPS(ENTRY)};
static fr_array *(*const binary[OP_COUNT])(fr_array *, fr_array *) = {BINARY_OPS(ENTRY)};
static fr_array *(*const reducing[OP_COUNT])(fr_array *, fr_ints, bool) = {REDUCING_OPS(ENTRY)};

const char *op_name(op o) {
#define NAME(name) #name,
    static const char *const names[] = {UNARY_OPS(NAME) BINARY_OPS(NAME) REDUCING_OPS(NAME)
                                            OTHER_OPS(NAME)};
    return names[o];
}

fr_array *record_step(const step *s, fr_array *const *operands, int count) {
    fr_array *const *x = operands;
    if (unary[s->op]) return unary[s->op](x[0]);
    if (binary[s->op]) return binary[s->op](x[0], x[1]);
    if (reducing[s->op]) return reducing[s->op](x[0], s->axes, s->keepdims);
    switch (s->op) {
    case OP_softmax: return fr_softmax(x[0], s->axes);
    case OP_argmax: return fr_argmax(x[0], s->axis, s->keepdims);
    case OP_argmin: return fr_argmin(x[0], s->axis, s->keepdims);
    case OP_where: return fr_where(x[0], x[1], x[2]);
    case OP_astype: return fr_astype(x[0], s->dtype);
    case OP_matmul: return fr_matmul(x[0], x[1]);
    case OP_addmm: return fr_addmm(x[0], x[1], x[2], s->alpha, s->beta);
    case OP_reshape: return fr_reshape(x[0], s->shape);
    case OP_broadcast_to: return fr_broadcast_to(x[0], s->shape);
    case OP_permute_dims: return fr_permute_dims(x[0], s->axes);
    case OP_as_strided: return fr_as_strided(x[0], s->shape, s->strides, s->offset);
    case OP_slice: return fr_slice(x[0], s->start, s->stop, s->strides);
    case OP_slice_update: return fr_slice_update(x[0], x[1], s->start, s->stop, s->strides);
    case OP_concatenate: return fr_concatenate(x, (size_t)count, s->axis);
    case OP_pad: return fr_pad(x[0], s->start, s->stop, x[1]);
    case OP_copy: return fr_copy(x[0]);
    case OP_depends: return fr_depends(x[0], x + 1, (size_t)count - 1);
    case OP_gather: return fr_gather(x[0], x + 1, s->axes, s->shape);
    case OP_take: return fr_take(x[0], x[1], s->axis);
    case OP_full: return fr_full(s->shape, x[0], s->dtype);
    case OP_random_bits: return fr_random_bits(x[0], s->shape, s->dtype);
    default:
        return fr_arange(s->alpha, s->alpha + s->beta * (double)s->shape.data[0], s->beta,
                         s->dtype);
    }
}

const char *step_text(const step *s) {
    const struct {
        const char *name;
        fr_ints ints;
    } lists[] = {{"shape", s->shape},
                 {"axes", s->axes},
                 {"start", s->start},
                 {"stop", s->stop},
                 {"strides", s->strides}};
    const char *text = op_name(s->op);
    for (int i = 0; i < LENGTH(lists); i++)
        if (lists[i].ints.count)
            text = formatted("%s %s=%s", text, lists[i].name, ints_text(lists[i].ints));
    if (s->offset) text = formatted("%s offset=%" PRId64, text, s->offset);
    if (s->axis) text = formatted("%s axis=%d", text, s->axis);
    if (s->keepdims) text = formatted("%s keepdims", text);
    if (s->alpha || s->beta) text = formatted("%s alpha=%g beta=%g", text, s->alpha, s->beta);
    return text;
}

fr_array *check_step(place at, step s, fr_array *const *operands, int count) {
    fr_array *result = record_step(&s, operands, count);
    tensor actual = read_tensor(at, result), inputs[MAX_OPERANDS];
    for (int i = 0; i < count; i++) inputs[i] = read_tensor(at, operands[i]);
    tensor expected = expected_result(&s, inputs, count);
    const char *problem = mismatch(&actual, &expected);
    if (problem) {
        const char *call = step_text(&s);
        for (int i = 0; i < count; i++)
            call = formatted("%s, %s%s", call, fr_dtype_name(inputs[i].dtype),
                             ints_text(shape_of(&inputs[i])));
        fail_at(at, "%s: %s", call, problem);
    }
    scratch_release(actual.values);
    return result;
}
