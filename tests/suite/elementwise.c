/* Every element-wise op and cast of the API, in every dtype, on edge values and random ones. */
#include "support/trials.h"

enum { MAX_CALLS = OP_COUNT };

/* Calls on the same operands. They are evaluated together, so that a GPU compiles few kernels. */
typedef struct batch {
    const tensor *operands;
    fr_array *arrays[3];
    int count;
    step steps[MAX_CALLS];
    fr_array *results[MAX_CALLS];
} batch;

static int operand_count(op o) {
    return o == OP_where ? 3 : o < FIRST_BINARY || o == OP_astype ? 1 : 2;
}

static batch open_batch(const tensor *operands, int count) {
    batch b = {.operands = operands};
    for (int i = 0; i < count; i++) b.arrays[i] = to_array(&operands[i]);
    return b;
}

/* Checks the result's dtype, or that the op refuses its operands and says which op it is. */
static bool check_dtype(const step *s, const tensor *operands, fr_array *result) {
    int count = operand_count(s->op);
    fr_dtype expected = expected_dtype(s, operands, count);
    fr_dtype actual = fr_check(result) == FR_OK ? fr_dtype_of(result) : FR_DTYPE_COUNT;
    if (actual != expected)
        fail_at(HERE, "%s of %s and %s gives %s, expected %s", op_name(s->op),
                fr_dtype_name(operands[0].dtype), fr_dtype_name(operands[count - 1].dtype),
                fr_dtype_name(actual), fr_dtype_name(expected));
    if (expected == FR_DTYPE_COUNT) assert_refused(result, op_name(s->op));
    return expected != FR_DTYPE_COUNT;
}

static void add_call(batch *b, step s) {
    fr_array *result = record_step(&s, b->arrays, operand_count(s.op));
    if (!check_dtype(&s, b->operands, result)) return;
    b->steps[b->count] = s;
    b->results[b->count++] = result;
}

static void check_batch(const batch *b) {
    assert_ok(fr_eval_all(b->results, (size_t)b->count));
    for (int i = 0; i < b->count; i++) {
        tensor actual = read_tensor(HERE, b->results[i]);
        check_trials(HERE, &b->steps[i], b->operands, operand_count(b->steps[i].op), &actual);
        scratch_release(actual.values);
    }
}

static void try_every_op(fr_dtype dtype) {
    trials x = make_trials(dtype, (int64_t)setting("FERRULE_TEST_TRIALS", FEW_TRIALS));
    batch b = open_batch(x.operands, 2);
    for (op o = 0; o < FIRST_REDUCING; o++) add_call(&b, (step){.op = o});
    check_batch(&b);
}

/* The sample has one dtype of each kind of register. */
static bool is_tried(fr_dtype dtype) {
    return !is_sample() || dtype == FR_INT32 || dtype == FR_FLOAT32 || dtype == FR_COMPLEX64;
}

SAMPLED_TEST(every_op_in_every_dtype) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++)
        if (is_tried(dtype)) try_every_op(dtype);
}

/* The CPU mends what SLEEF gets wrong here. */
TEST(float64_exp_is_finite_up_to_its_limit) {
    if (device_under_test() == FR_OPENCL) skip_because("PoCL's float64 exp overflows early");
    assert_step((step){.op = OP_exp},
                array_of(FR_SHAPE(3), FR_FLOAT64, VALUES(1, 709.7827128, 709.783)));
}

/* A contracted multiply-add would leave a rounding error in the imaginary part. */
TEST(a_complex_product_rounds_each_term) {
    tensor z = random_tensor(case_rng(), FR_SHAPE(259), FR_COMPLEX64, SMOOTH);
    tensor conjugate = tensor_new(shape_of(&z), FR_COMPLEX64);
    for (int64_t i = 0; i < z.size; i++) conjugate.values[i] = conjl(z.values[i]);
    tensor product = read_tensor(HERE, fr_multiply(to_array(&z), to_array(&conjugate)));
    for (int64_t i = 0; i < z.size; i++) assert_true(cimagl(product.values[i]) == 0);
}

SAMPLED_TEST(every_cast) {
    for (fr_dtype from = 0; from < FR_DTYPE_COUNT; from++) {
        if (!is_tried(from)) continue;
        trials x = make_trials(from, FEW_TRIALS);
        batch b = open_batch(x.operands, 1);
        for (fr_dtype to = 0; to < FR_DTYPE_COUNT; to++) add_call(&b, STEP(astype, .dtype = to));
        check_batch(&b);
    }
}

/* Here the narrow value stays in a register, where no store rounds or wraps it. */
TEST(a_cast_narrows_inside_a_kernel) {
    const fr_dtype wide[] = {FR_INT64, FR_FLOAT32};
    for (int i = 0; i < LENGTH(wide); i++) {
        tensor x = make_trials(wide[i], FEW_TRIALS).operands[0];
        fr_array *a = to_array(&x), *back[FR_DTYPE_COUNT];
        for (fr_dtype via = 0; via < FR_DTYPE_COUNT; via++)
            back[via] = fr_astype(fr_astype(a, via), wide[i]);
        assert_ok(fr_eval_all(back, FR_DTYPE_COUNT));
        for (fr_dtype via = 0; via < FR_DTYPE_COUNT; via++) {
            tensor narrow = tensor_cast(&x, via), actual = read_tensor(HERE, back[via]);
            check_trials(HERE, &STEP(astype, .dtype = wide[i]), &narrow, 1, &actual);
        }
    }
}

TEST(where_takes_a_condition_of_any_dtype) {
    for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
        trials x = make_trials(FR_DTYPE_COUNT - 1 - dtype, FEW_TRIALS);
        tensor operands[] = {make_trials(dtype, FEW_TRIALS).operands[1], x.operands[0],
                             x.operands[1]};
        batch b = open_batch(operands, 3);
        add_call(&b, (step){.op = OP_where});
        check_batch(&b);
    }
}

TEST(every_pair_of_dtypes_promotes) {
    for (fr_dtype left = 0; left < FR_DTYPE_COUNT; left++)
        for (fr_dtype right = 0; right < FR_DTYPE_COUNT; right++) {
            tensor operands[] = {tensor_new(FR_NONE, left), tensor_new(FR_NONE, right)};
            batch b = open_batch(operands, 2);
            for (op o = FIRST_BINARY; o < FIRST_REDUCING; o++) add_call(&b, (step){.op = o});
        }
}

/* Pairs where the common dtype is neither operand's, or cannot hold one of them. */
TEST(mixed_operands_are_cast_before_the_op) {
    const fr_dtype pairs[][2] = {{FR_UINT8, FR_INT8},       {FR_INT32, FR_UINT32},
                                 {FR_UINT64, FR_INT64},     {FR_INT64, FR_FLOAT16},
                                 {FR_FLOAT16, FR_BFLOAT16}, {FR_FLOAT64, FR_COMPLEX64},
                                 {FR_BOOL, FR_INT16}};
    const op ops[] = {OP_subtract, OP_divide,      OP_remainder,  OP_maximum,
                      OP_less,     OP_logical_and, OP_right_shift};
    for (int i = 0; i < LENGTH(pairs); i++) {
        tensor operands[] = {make_trials(pairs[i][0], FEW_TRIALS).operands[0],
                             make_trials(pairs[i][1], FEW_TRIALS).operands[1]};
        batch b = open_batch(operands, 2);
        for (int j = 0; j < LENGTH(ops); j++) add_call(&b, (step){.op = ops[j]});
        check_batch(&b);
    }
}

TEST(divmod_is_floor_divide_and_remainder) {
    const fr_dtype tried[] = {FR_INT8, FR_UINT64, FR_BFLOAT16, FR_FLOAT32};
    for (int i = 0; i < LENGTH(tried); i++) {
        trials x = make_trials(tried[i], FEW_TRIALS);
        batch b = open_batch(x.operands, 2);
        fr_divmod(b.arrays[0], b.arrays[1], &b.results[0], &b.results[1]);
        b.steps[b.count++] = (step){.op = OP_floor_divide};
        b.steps[b.count++] = (step){.op = OP_remainder};
        check_batch(&b);
    }
}
