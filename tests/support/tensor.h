/* Arrays on the host, as plain as they can be: dense, and with one number type that holds every
 * value of every dtype exactly. Their memory is scratch(). Nothing here calls the library, except
 * to make and read arrays. */
#ifndef SUPPORT_TENSOR_H
#define SUPPORT_TENSOR_H

#include "support/rng.h"
#include "support/test.h"

#include <complex.h>
#include <float.h>
#include <math.h>

#ifndef CMPLXL /* glibc hides it from clang */
#define CMPLXL(re, im) __builtin_complex((long double)(re), (long double)(im))
#endif

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");
typedef long double real;
typedef long double complex number;

/* ---- Dtypes ---- */

typedef enum kind { BOOLEAN, UNSIGNED, SIGNED, FLOATING, COMPLEX } kind;

kind kind_of(fr_dtype dtype);
int bits_of(fr_dtype dtype);
fr_dtype promoted(fr_dtype a, fr_dtype b);

static inline bool is_inexact(fr_dtype dtype) {
    return kind_of(dtype) >= FLOATING;
}

/* The spacing above 1, the smallest normal and the largest value of the type that `dtype` computes
 * in. */
real epsilon_of(fr_dtype dtype);
real tiny_of(fr_dtype dtype);
real huge_of(fr_dtype dtype);

/* The two's complement of an integer, and the value of `dtype` that has those low bits. */
uint64_t to_bits(number x);
number from_bits(uint64_t bits, fr_dtype dtype);

/* The nearest value of a float or complex dtype; 16-bit floats go through float32. */
number rounded(number x, fr_dtype dtype);

/* fr_astype of one value. */
number converted(number x, fr_dtype from, fr_dtype to);

/* Whether two values have the same bits, or are NaN in the same parts. */
bool same_number(number x, number y);

const char *number_text(number x, fr_dtype dtype);

/* ---- Tensors ---- */

typedef struct tensor {
    fr_dtype dtype;
    bool weak; /* made by fr_int (FR_INT64) or fr_float (FR_FLOAT64) */
    int rank;
    int64_t shape[FR_MAX_RANK], size;
    number *values;
    /* For an expected result whose `values` are not yet rounded: how far each part of each may be
     * off before rounding. INFINITY allows anything. NULL if all are exact. */
    real *error;
    /* Whether two correct kernels on one device may disagree, as by summing in another order. */
    bool depends_on_order;
} tensor;

tensor tensor_new(fr_ints shape, fr_dtype dtype);
tensor tensor_cast(const tensor *t, fr_dtype dtype);
void set_error(tensor *t, int64_t position, real error);

static inline fr_ints shape_of(const tensor *t) {
    return (fr_ints){t->shape, t->rank};
}

/* The index of row-major element `position`. */
void unravel(const tensor *t, int64_t position, int64_t *index);

/* The position in `t` that an index of `rank` axes reaches, under NumPy's broadcasting. */
int64_t ravel(const tensor *t, const int64_t *index, int rank);

typedef enum texture {
    SMOOTH, /* floats in (-2, 2) with every bit in use; small integers */
    COARSE, /* quarters in [-2, 2], whose sums and products are exact in any order */
    WILD,   /* any magnitude, with limits, infinities, NaN and negative zero */
} texture;

tensor random_tensor(rng *r, fr_ints shape, fr_dtype dtype, texture how);

/* ---- To and from the library ---- */

void *to_bytes(const tensor *t);
fr_array *to_array(const tensor *t);
tensor read_tensor(place at, fr_array *a);

/* Draws from a generator that starts afresh in each case. */
fr_array *random_array(fr_ints shape, fr_dtype dtype, texture how);

/* Lists of values, as in VALUES(1, 2, NAN). */
typedef struct value_list {
    const number *data;
    int count;
} value_list;

#define VALUES(...) ((value_list){(const number[]){__VA_ARGS__}, LENGTH(((number[]){__VA_ARGS__}))})

tensor tensor_of(fr_ints shape, fr_dtype dtype, value_list values);
fr_array *array_of(fr_ints shape, fr_dtype dtype, value_list values);

/* ---- Comparing. Each gives NULL, or says what differs. Any NaN is as good as another. ---- */

/* Within `expected->error`, and blind to the sign of zero. */
const char *mismatch(const tensor *actual, const tensor *expected);
const char *bit_mismatch(const tensor *actual, const tensor *expected);

void check_array(place at, fr_array *actual, tensor expected);
void check_identical(place at, fr_array *actual, fr_array *expected);

#define assert_matches(array, expected) check_array(HERE, array, expected)
#define assert_values(array, shape, dtype, values)                                                 \
    check_array(HERE, array, tensor_of(shape, dtype, values))
#define assert_identical(actual, expected) check_identical(HERE, actual, expected)

#endif
