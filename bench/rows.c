/* Each formula as a user would write it, beside its reference; then the table of rows. */
#include "rows.h"

#include <math.h>
#include <stdio.h>

#define EMBEDDING_SCALE 45.25
#define NORM_EPSILON 1e-5
#define GELU_CUBIC 0.044715
#define GELU_SLOPE 0.7978845608028654 /* sqrt(2 / pi) */

/* ---- Operands ---- */

/* The finaliser of MurmurHash3. */
static uint32_t scramble(uint32_t x) {
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

double pattern_value(int64_t at) {
    return (scramble(at % PATTERN_LENGTH) % 512) / 256.0 - 1;
}

int64_t pattern_offset(int operand) {
    return 1 + operand * (PATTERN_LENGTH / OPERANDS);
}

int32_t row_index(const row *r, int64_t at) {
    return (int32_t)(at * 1000003 % r->m); /* a prime above every height, so nothing repeats */
}

static double x_at(int64_t at) {
    return pattern_value(pattern_offset(0) + at);
}

static double y_at(int64_t at) {
    return pattern_value(pattern_offset(1) + at);
}

static double sum_of_exp(const row *r, int64_t i) {
    double sum = 0;
    for (int64_t j = 0; j < r->n; j++) sum += exp(x_at(i * r->n + j));
    return sum;
}

static double dot(int64_t count, int64_t x, int64_t x_step, int64_t y, int64_t y_step) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += x_at(x + k * x_step) * y_at(y + k * y_step);
    return sum;
}

/* ---- Element-wise formulas ---- */

static double add_at(const row *r, int64_t at) {
    return x_at(at) + y_at(at % r->n);
}

static fr_array *chain(fr_array *x, fr_array *y) {
    for (int i = 0; i < CHAIN_OPS / 2; i++) x = fr_add(fr_multiply(x, y), y);
    return x;
}

static double chain_at(const row *r, int64_t at) {
    (void)r;
    double x = x_at(at);
    for (int i = 0; i < CHAIN_OPS / 2; i++) x = x * y_at(at) + y_at(at);
    return x;
}

static fr_array *gate(fr_array *x, fr_array *y) {
    return fr_add(fr_multiply(x, fr_sigmoid(x)), y);
}

static double gate_at(const row *r, int64_t at) {
    (void)r;
    return x_at(at) / (1 + exp(-x_at(at))) + y_at(at);
}

static fr_array *gelu(fr_array *x, fr_array *unused) {
    (void)unused;
    fr_array *cubic = fr_multiply(fr_float(GELU_CUBIC), fr_multiply(x, fr_square(x)));
    fr_array *curve = fr_tanh(fr_multiply(fr_float(GELU_SLOPE), fr_add(x, cubic)));
    return fr_multiply(fr_multiply(fr_float(0.5), x), fr_add(fr_float(1), curve));
}

static double gelu_at(const row *r, int64_t at) {
    (void)r;
    double x = x_at(at);
    return 0.5 * x * (1 + tanh(GELU_SLOPE * (x + GELU_CUBIC * x * x * x)));
}

static fr_array *transpose_copy(fr_array *x, fr_array *unused) {
    (void)unused;
    return fr_copy(fr_transpose(x));
}

static double transpose_copy_at(const row *r, int64_t at) {
    return x_at(at % r->n * r->m + at / r->n);
}

static fr_array *transpose_add(fr_array *x, fr_array *y) {
    return fr_add(fr_transpose(x), y);
}

static double transpose_add_at(const row *r, int64_t at) {
    return transpose_copy_at(r, at) + y_at(at);
}

static fr_array *gather(fr_array *table, fr_array *indices) {
    fr_array *scaled = fr_multiply(fr_take(table, indices, 0), fr_float(EMBEDDING_SCALE));
    return fr_astype(scaled, FR_FLOAT16);
}

static double gather_at(const row *r, int64_t at) {
    return x_at(row_index(r, at / r->n) * r->n + at % r->n) * EMBEDDING_SCALE;
}

/* ---- Reductions ---- */

static fr_array *softmax(fr_array *x, fr_array *unused) {
    (void)unused;
    fr_array *wide = fr_astype(x, FR_FLOAT32);
    fr_array *weights = fr_exp(fr_subtract(wide, fr_max(wide, FR_AXES(-1), true)));
    return fr_astype(fr_divide(weights, fr_sum(weights, FR_AXES(-1), true)), fr_dtype_of(x));
}

static double softmax_at(const row *r, int64_t at) {
    return exp(x_at(at)) / sum_of_exp(r, at / r->n);
}

static fr_array *rms_norm(fr_array *x, fr_array *weight) {
    fr_array *wide = fr_astype(x, FR_FLOAT32);
    fr_array *power = fr_mean(fr_square(wide), FR_AXES(-1), true);
    fr_array *normed = fr_multiply(wide, fr_rsqrt(fr_add(power, fr_float(NORM_EPSILON))));
    return fr_multiply(fr_astype(normed, fr_dtype_of(x)), weight);
}

static double rms_norm_at(const row *r, int64_t at) {
    double sum = 0;
    for (int64_t j = 0; j < r->n; j++) sum += pow(x_at(at - at % r->n + j), 2);
    return x_at(at) / sqrt(sum / r->n + NORM_EPSILON) * y_at(at % r->n);
}

static fr_array *logsumexp(fr_array *x, fr_array *unused) {
    (void)unused;
    return fr_logsumexp(fr_astype(x, FR_FLOAT32), FR_AXES(-1), false);
}

static double logsumexp_at(const row *r, int64_t at) {
    return log(sum_of_exp(r, at));
}

static fr_array *column_sum(fr_array *x, fr_array *unused) {
    (void)unused;
    return fr_sum(x, FR_AXES(0), false);
}

static double column_sum_at(const row *r, int64_t at) {
    double sum = 0;
    for (int64_t i = 0; i < r->m; i++) sum += x_at(i * r->n + at);
    return sum;
}

/* ---- Products ---- */

static double gemv_at(const row *r, int64_t at) {
    return dot(r->n, at * r->n, 1, 0, 1);
}

static fr_array *gemv_t(fr_array *matrix, fr_array *vector) {
    return fr_matmul(vector, matrix);
}

static double gemv_t_at(const row *r, int64_t at) {
    return dot(r->m, at, r->n, 0, 1);
}

static double matmul_at(const row *r, int64_t at) {
    return dot(r->n, at - at % r->n, 1, at % r->n, r->n);
}

/* ---- The table ---- */

/* clang-format off */
static const formula
    ADD_READ = {"add", fr_add, add_at, {VECTOR_N, VECTOR_N}, VECTOR_N, .ending = READ},
    CHAIN = {"chain", chain, chain_at, {VECTOR_N, VECTOR_N}, VECTOR_N, .ending = EVALUATE},
    RECORD = {"chain", chain, chain_at, {VECTOR_N, VECTOR_N}, VECTOR_N, .ending = DISCARD},
    SMALL_GATE = {"gate", gate, gate_at, {VECTOR_N, VECTOR_N}, VECTOR_N, .ending = EVALUATE},
    GATE = {"gate", gate, gate_at, {M_BY_N, M_BY_N}, M_BY_N, .memory_bound = true},
    BIAS = {"add", fr_add, add_at, {M_BY_N, VECTOR_N}, M_BY_N, .memory_bound = true},
    GELU = {"gelu", gelu, gelu_at, {M_BY_N}, M_BY_N, .memory_bound = true},
    TRANSPOSE_COPY = {"transpose_copy", transpose_copy, transpose_copy_at, {N_BY_M}, M_BY_N,
                      .memory_bound = true},
    TRANSPOSE_ADD = {"transpose_add", transpose_add, transpose_add_at, {N_BY_M, M_BY_N}, M_BY_N,
                     .memory_bound = true},
    GATHER = {"gather", gather, gather_at, {M_BY_N, INDICES_M}, M_BY_N, FR_FLOAT16,
              .memory_bound = true},
    SOFTMAX = {"softmax", softmax, softmax_at, {M_BY_N}, M_BY_N, .memory_bound = true},
    RMS_NORM = {"rms_norm", rms_norm, rms_norm_at, {M_BY_N, VECTOR_N}, M_BY_N,
                .memory_bound = true},
    LOGSUMEXP = {"logsumexp", logsumexp, logsumexp_at, {M_BY_N}, VECTOR_M, FR_FLOAT32,
                 .memory_bound = true},
    COLUMN_SUM = {"column_sum", column_sum, column_sum_at, {M_BY_N}, VECTOR_N,
                  .memory_bound = true},
    GEMV = {"matmul", fr_matmul, gemv_at, {M_BY_N, VECTOR_N}, VECTOR_M, .memory_bound = true},
    GEMV_T = {"gemv_t", gemv_t, gemv_t_at, {M_BY_N, VECTOR_M}, VECTOR_N, .memory_bound = true},
    MATMUL = {"matmul", fr_matmul, matmul_at, {M_BY_N, N_BY_N}, M_BY_N, .ending = EVALUATE};
/* clang-format on */

typedef struct entry {
    const char *name;
    const char *title;
    const formula *formula;
    int64_t cpu[2], gpu[2]; /* m and n; zeros leave the row out of that set */
    fr_dtype dtype;         /* FR_BOOL stands for the set's own */
} entry;

static const entry TABLE[] = {
    {"record", "record an op, and free it", &RECORD, {1, 16}, {1, 16}, 0},
    {"add_read", "add and read", &ADD_READ, {1, 16}, {1, 16}, FR_FLOAT32},
    {"chain", "100 ops", &CHAIN, {1, 16}, {1, 16}, 0},
    {"gate_cached", "x*sigmoid(x)+y in cache", &SMALL_GATE, {1, 65536}, {0}, 0},
    {"gate", "x*sigmoid(x)+y", &GATE, {4096, 4096}, {16384, 8192}, 0},
    {"bias", "add a bias row", &BIAS, {4096, 4096}, {16384, 8192}, 0},
    {"gelu", "GELU (tanh form)", &GELU, {4096, 4096}, {16384, 8192}, 0},
    {"transpose_copy", "transposed copy", &TRANSPOSE_COPY, {4096, 4096}, {16384, 8192}, 0},
    {"transpose_add", "transpose and add", &TRANSPOSE_ADD, {4096, 4096}, {16384, 8192}, 0},
    {"gather", "gather, scale, cast", &GATHER, {8192, 2048}, {32768, 4096}, 0},
    {"softmax", "softmax", &SOFTMAX, {4096, 4096}, {16384, 8192}, 0},
    {"softmax_long", "softmax, long rows", &SOFTMAX, {128, 131072}, {1024, 131072}, 0},
    {"rms_norm", "RMS norm", &RMS_NORM, {4096, 4096}, {16384, 8192}, 0},
    {"logsumexp", "logsumexp, long rows", &LOGSUMEXP, {256, 131072}, {1024, 131072}, 0},
    {"column_sum", "sum over axis 0", &COLUMN_SUM, {8192, 4096}, {16384, 8192}, 0},
    {"gemv", "gemv", &GEMV, {4096, 14336}, {16384, 8192}, 0},
    {"gemv_t", "gemv, transposed", &GEMV_T, {4096, 14336}, {16384, 8192}, 0},
    {"gemv_bf16", "gemv", &GEMV, {4096, 14336}, {0}, FR_BFLOAT16},
    {"gemv_t_bf16", "gemv, transposed", &GEMV_T, {4096, 14336}, {0}, FR_BFLOAT16},
    {"matmul", "matrix product", &MATMUL, {1024, 1024}, {4096, 4096}, 0},
};
enum { ENTRIES = sizeof TABLE / sizeof *TABLE };
_Static_assert(2 * ENTRIES <= MAX_ROWS, "each entry may give two rows");

static int64_t shrunk(int64_t length, int64_t divisor) {
    return length > 16 ? (length + divisor - 1) / divisor : length;
}

/* An odd number within a fifth of `length`. */
static int64_t odd_length(int64_t length, uint32_t seed) {
    return (int64_t)(length * (0.8 + 0.4 * scramble(seed) / UINT32_MAX)) | 1;
}

int rows_list(row_options options, row rows[MAX_ROWS]) {
    int count = 0;
    for (int i = 0; i < 2 * ENTRIES; i++) {
        const entry *e = &TABLE[i % ENTRIES];
        const int64_t *shape = options.gpu_set ? e->gpu : e->cpu;
        bool odd = i >= ENTRIES;
        if (!shape[0] || (odd && !e->formula->memory_bound)) continue;

        row *r = &rows[count++];
        *r = (row){.title = e->title, .formula = e->formula, .dtype = e->dtype};
        snprintf(r->name, sizeof r->name, "%s%s", odd ? "odd_" : "", e->name);
        if (!r->dtype) r->dtype = options.gpu_set ? FR_BFLOAT16 : FR_FLOAT32;
        r->m = shrunk(shape[0], options.shrink);
        r->n = shrunk(shape[1], options.shrink);
        if (odd) {
            r->m = odd_length(r->m, scramble(options.seed) + 2 * i);
            r->n = odd_length(r->n, scramble(options.seed) + 2 * i + 1);
        }
    }
    return count;
}

/* ---- Properties of a row ---- */

fr_ints row_shape(const row *r, layout of, int64_t storage[2]) {
    storage[0] = of == N_BY_M || of == N_BY_N || of == VECTOR_N ? r->n : r->m;
    storage[1] = of == N_BY_M ? r->m : r->n;
    return (fr_ints){storage, of == M_BY_N || of == N_BY_M || of == N_BY_N ? 2 : 1};
}

static int64_t element_count(const row *r, layout of) {
    int64_t lengths[2];
    return row_shape(r, of, lengths).count == 2 ? lengths[0] * lengths[1] : lengths[0];
}

fr_dtype row_result_dtype(const row *r) {
    return r->formula->result_dtype ? r->formula->result_dtype : r->dtype;
}

int64_t row_bytes_read(const row *r) {
    int64_t bytes = 0;
    for (int k = 0; k < OPERANDS && r->formula->operands[k] != ABSENT; k++) {
        layout of = r->formula->operands[k];
        bytes += element_count(r, of) * fr_dtype_size(of == INDICES_M ? FR_INT32 : r->dtype);
    }
    return bytes;
}

int64_t row_bytes_written(const row *r) {
    return element_count(r, r->formula->result) * fr_dtype_size(row_result_dtype(r));
}

int64_t row_sample_position(const row *r, int sample) {
    int64_t count = element_count(r, r->formula->result);
    return sample == 1 ? count - 1 : scramble(sample) % count; /* sample 0 is the first element */
}

double row_tolerance(const row *r) {
    return row_result_dtype(r) == FR_FLOAT32 ? 1e-4 : 2e-2;
}
