/* The scalar bodies as the C compiler builds them, against references that share nothing with them.
 *
 * FERRULE_TEST_TRIALS sets how many operands each function is tried on. */
#include "scalar/bodies/host.h"
#include "scalar/functions.h"
#include "support/reference.h"
#include "support/trials.h"

typedef union operand {
    i32 i32;
    u32 u32;
    i64 i64;
    u64 u64;
    f32 f32;
    f64 f64;
    c64 c64;
} operand;

static const fr_dtype register_types[] = {FR_INT32,   FR_UINT32,  FR_INT64,    FR_UINT64,
                                          FR_FLOAT32, FR_FLOAT64, FR_COMPLEX64};

static operand to_operand(number x, fr_dtype type) {
    switch (type) {
    case FR_INT32:
    case FR_UINT32: return (operand){.u32 = (u32)to_bits(x)};
    case FR_INT64:
    case FR_UINT64: return (operand){.u64 = to_bits(x)};
    case FR_FLOAT64: return (operand){.f64 = (f64)creall(x)};
    default: return (operand){.c64 = {(f32)creall(x), (f32)cimagl(x)}};
    }
}

static number from_real(long double x) {
    return x;
}

static number from_c64(c64 z) {
    return CMPLXL(z.re, z.im);
}

#define NUMBER(x) _Generic(x, c64 : from_c64, default : from_real)(x)

/* ---- Every row of the table ---- */

#define OVER_WORDS(X, ...) X(u64, FR_UINT64, __VA_ARGS__)
#define OVER_INTEGER(X, ...)                                                                       \
    X(i32, FR_INT32, __VA_ARGS__)                                                                  \
    X(u32, FR_UINT32, __VA_ARGS__) X(i64, FR_INT64, __VA_ARGS__) OVER_WORDS(X, __VA_ARGS__)
#define OVER_FLOAT(X, ...) X(f32, FR_FLOAT32, __VA_ARGS__) X(f64, FR_FLOAT64, __VA_ARGS__)
#define OVER_INEXACT(X, ...) OVER_FLOAT(X, __VA_ARGS__) X(c64, FR_COMPLEX64, __VA_ARGS__)
#define OVER_REAL(X, ...) OVER_INTEGER(X, __VA_ARGS__) OVER_FLOAT(X, __VA_ARGS__)
#define OVER_ANY(X, ...) OVER_INTEGER(X, __VA_ARGS__) OVER_INEXACT(X, __VA_ARGS__)

#define OPERANDS_1(suffix) a.suffix
#define OPERANDS_2(suffix) a.suffix, b.suffix
#define OPERANDS_3(suffix) condition, a.suffix, b.suffix

static number apply(function_id id, fr_dtype type, i32 condition, number x, number y) {
    operand a = to_operand(x, type), b = to_operand(y, type);
#define BODY(suffix, dtype, ID, name, count)                                                       \
    case FN_##ID *FR_DTYPE_COUNT + (dtype):                                                        \
        return NUMBER(name##_##suffix(OPERANDS_##count(suffix)));
#define ROW(ID, name, count, types, flags) OVER_##types(BODY, ID, name, count)
    switch (id * FR_DTYPE_COUNT + type) {
        SCALAR_FUNCTIONS(ROW)
    default: fail_at(HERE, "%s has no body for %s", functions[id].name, fr_dtype_name(type));
    }
}

static op op_named(const char *name) {
    for (op o = 0; o < OP_COUNT; o++)
        if (strcmp(op_name(o), name) == 0) return o;
    fail_at(HERE, "no op is named %s", name);
}

static void try_function(function_id id, const tensor *operands) {
    step s = {.op = op_named(functions[id].name)};
    const tensor *a = &operands[0], *b = &operands[1];
    tensor actual = tensor_new(shape_of(a), expected_dtype(&s, operands, functions[id].operands));
    for (int64_t i = 0; i < a->size; i++)
        actual.values[i] = apply(id, a->dtype, 0, a->values[i], b->values[i]);
    check_trials(HERE, &s, operands, functions[id].operands, &actual);
    scratch_release(actual.values);
}

TEST(functions_match_the_reference) {
    for (int t = 0; t < LENGTH(register_types); t++) {
        trials x =
            make_trials(register_types[t], (int64_t)setting("FERRULE_TEST_TRIALS", 2 * FEW_TRIALS));
        for (function_id id = 0; id < FN_COUNT; id++)
            if (functions[id].types >> register_types[t] & 1 && id != FN_WHERE && id != FN_THREEFRY)
                try_function(id, x.operands);
    }
}

TEST(where_selects) {
    for (int t = 0; t < LENGTH(register_types); t++) {
        trials x = make_trials(register_types[t], FEW_TRIALS);
        for (int i = 0; i < FEW_TRIALS; i++) {
            number a = x.operands[0].values[i], b = x.operands[1].values[i];
            int condition = i % 3 - 1;
            assert_true(same_number(apply(FN_WHERE, register_types[t], condition, a, b),
                                    condition ? a : b));
        }
    }
}

static void try_exact_functions(fr_dtype half) {
    trials x = make_trials(half, FEW_TRIALS);
    for (function_id id = 0; id < FN_COUNT; id++) {
        if (!(functions[id].flags & EXACT) || !(functions[id].types >> FR_FLOAT32 & 1)) continue;
        for (int i = 0; i < FEW_TRIALS; i++) {
            number y = apply(id, FR_FLOAT32, 1, x.operands[0].values[i], x.operands[1].values[i]);
            assert_true(same_number(y, rounded(y, half)));
        }
    }
}

/* The planner does not round after an EXACT function. */
TEST(exact_functions_need_no_rounding) {
    try_exact_functions(FR_FLOAT16);
    try_exact_functions(FR_BFLOAT16);
}

/* The host's own functions are held to tighter bounds than a device's. */
TEST(polynomials_are_accurate_everywhere) {
    static const struct {
        function_id id;
        double ulps;
    } bounds[] = {{FN_EXP, 1.1}, {FN_LOG, 1.3}, {FN_TANH, 2.7}, {FN_ERF, 2.1}, {FN_SIGMOID, 2.7}};
    for (int i = 0; i < LENGTH(bounds); i++) {
        op o = op_named(functions[bounds[i].id].name);
        for (u64 bits = 0; bits <= UINT32_MAX; bits += 40009) {
            f32 a = f32_from_bits((u32)bits);
            real actual = creall(apply(bounds[i].id, FR_FLOAT32, 0, a, 0));
            real exact = creall(expected_scalar(o, FR_FLOAT32, a, 0).value);
            if (same_number(actual, rounded(exact, FR_FLOAT32))) continue;
            real ulps = fabsl(actual - exact) / last_place(exact, FR_FLOAT32);
            if (!(ulps <= bounds[i].ulps))
                fail_at(HERE, "%s(%a) is %Lg ULP off", op_name(o), a, ulps);
        }
    }
}

TEST(saturating_functions_reach_one) {
    assert_true(erf_f32(4) == 1 && erf_f32(-INFINITY) == -1);
    assert_true(tanh_f32(10) == 1 && tanh_f32(-INFINITY) == -1);
    assert_true(sigmoid_f32(INFINITY) == 1 && sigmoid_f32(-INFINITY) == 0);
    assert_true(exp_f32(0) == 1 && exp_f32(-INFINITY) == 0 && log_f32(1) == 0);
}

TEST(whole_complex_powers_are_exact) {
    assert_true(apply(FN_POWER, FR_COMPLEX64, 0, I, 2) == -1);
    assert_true(apply(FN_POWER, FR_COMPLEX64, 0, 1 + 2 * I, 5) == 41 - 38 * I);
    assert_true(apply(FN_POWER, FR_COMPLEX64, 0, 2 * I, -3) == 0.125 * I);
}

/* The known answers that come with Random123. */
TEST(threefry_gives_its_known_answers) {
    assert_int_equal(threefry_u64(0, 0), 0x99ba4efe6b200159);
    assert_int_equal(threefry_u64(UINT64_MAX, UINT64_MAX), 0xbb002be71cb996fc);
    assert_int_equal(threefry_u64(0x0370734413198a2e, 0x85a308d3243f6a88), 0x483df7a0c4923a9c);
}

/* ---- Conversions ---- */

static void check_cast(number x, fr_dtype from, fr_dtype to, number actual) {
    if (same_number(actual, converted(x, from, to))) return;
    fail_at(HERE, "%.20Lg from %s to %s is %.20Lg", creall(x), fr_dtype_name(from),
            fr_dtype_name(to), creall(actual));
}

TEST(casts_wrap_saturate_and_round) {
#define CAST(to, dtype, from) check_cast(x, type, dtype, NUMBER(cast_##from##_to_##to(a.from)));
    for (int t = 0; t < LENGTH(register_types); t++) {
        fr_dtype type = register_types[t];
        tensor values = make_trials(type, FEW_TRIALS).operands[0];
        for (int i = 0; i < FEW_TRIALS; i++) {
            number x = values.values[i];
            operand a = to_operand(x, type);
            switch (type) {
            case FR_INT32: OVER_ANY(CAST, i32) break;
            case FR_UINT32: OVER_ANY(CAST, u32) break;
            case FR_INT64: OVER_ANY(CAST, i64) break;
            case FR_UINT64: OVER_ANY(CAST, u64) break;
            case FR_FLOAT32: OVER_ANY(CAST, f32) break;
            case FR_FLOAT64: OVER_ANY(CAST, f64) break;
            default: OVER_ANY(CAST, c64)
            }
        }
    }
}

TEST(small_integers_wrap) {
#define WRAP(suffix, dtype)                                                                        \
    check_cast(x, FR_INT32, dtype, narrow_##suffix(x)),                                            \
        check_cast(x, FR_INT32, dtype, widen_##suffix(pack_##suffix(x)))
    for (i32 x = -7 * 9984; x <= 70000; x += 7) {
        WRAP(b8, FR_BOOL);
        WRAP(u8, FR_UINT8);
        WRAP(i8, FR_INT8);
        WRAP(u16, FR_UINT16);
        WRAP(i16, FR_INT16);
    }
    assert_int_equal(widen_b8(0x80), 1);
}

/* Every value, and the floats at and beside the tie above it. */
static void try_half(fr_dtype dtype, f32 (*widen)(u16), u16 (*pack)(f32), f32 (*narrow)(f32)) {
    u16 *codes = scratch(sizeof(u16) << 16);
    for (u32 i = 0; i <= UINT16_MAX; i++) codes[i] = (u16)i;
    tensor decoded = read_tensor(HERE, fr_from_data(codes, FR_SHAPE(1 << 16), dtype));
    for (u32 i = 0; i <= UINT16_MAX; i++) {
        f32 x = widen(codes[i]), gap = widen(codes[i] | 1) - widen(codes[i] & ~1);
        assert_true(same_number(x, decoded.values[i]));
        f32 tie = x + gap / 2;
        const f32 tries[] = {x,
                             tie,
                             nextafterf(tie, 0),
                             nextafterf(tie, x * INFINITY),
                             f32_from_bits(i << 16 | 1),
                             f32_from_bits(i << 16 | 0xffff)};
        for (int j = 0; j < LENGTH(tries); j++) {
            check_cast(tries[j], FR_FLOAT32, dtype, narrow(tries[j]));
            assert_int_equal(bits_of_f32(widen(pack(tries[j]))), bits_of_f32(narrow(tries[j])));
        }
    }
}

TEST(halves_round_to_nearest_even) {
    try_half(FR_FLOAT16, widen_f16, pack_f16, narrow_f16);
    try_half(FR_BFLOAT16, widen_bf16, pack_bf16, narrow_bf16);
}
