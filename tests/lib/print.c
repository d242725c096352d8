/* Arrays as text. */
#include "files.h"

#include <math.h>
#include <stdlib.h>

static void assert_prints(fr_array *a, const char *expected) {
    char *text = fr_to_string(a);
    assert_ok(status_of(text));
    const char *copy = formatted("%s", text);
    free(text);
    assert_string_equal(copy, expected);
}

static fr_array *counting(double count, fr_ints shape) {
    return fr_reshape(fr_arange(0, count, 1, FR_INT32), shape);
}

SAMPLED_TEST(layout) {
    assert_prints(fr_float(1.5), "array(1.5, dtype=float32)");
    assert_prints(counting(6, FR_SHAPE(6)), "array([0, 1, 2, 3, 4, 5], dtype=int32)");
    assert_prints(fr_zeros(FR_SHAPE(0, 9), FR_INT8), "array([], dtype=int8)");
    assert_prints(fr_zeros(FR_SHAPE(2, 0, 3), FR_INT8), "array([[],\n       []], dtype=int8)");
    assert_prints(counting(4, FR_SHAPE(2, 2, 1)), "array([[[0],\n"
                                                  "        [1]],\n"
                                                  "       [[2],\n"
                                                  "        [3]]], dtype=int32)");
    assert_prints(fr_transpose(counting(56, FR_SHAPE(8, 7))),
                  "array([[0, 7, 14, ..., 35, 42, 49],\n"
                  "       [1, 8, 15, ..., 36, 43, 50],\n"
                  "       [2, 9, 16, ..., 37, 44, 51],\n"
                  "       ...,\n"
                  "       [4, 11, 18, ..., 39, 46, 53],\n"
                  "       [5, 12, 19, ..., 40, 47, 54],\n"
                  "       [6, 13, 20, ..., 41, 48, 55]], dtype=int32)");
}

TEST(elements) {
    assert_prints(fr_from_data((bool[]){true, false}, FR_SHAPE(2), FR_BOOL),
                  "array([True, False], dtype=bool)");
    assert_prints(fr_from_data((uint64_t[]){UINT64_MAX}, FR_NONE, FR_UINT64),
                  "array(18446744073709551615, dtype=uint64)");
    assert_prints(fr_astype(fr_int(-128), FR_INT8), "array(-128, dtype=int8)");
    assert_prints(fr_astype(fr_float(1.0 / 3), FR_BFLOAT16), "array(0.333984, dtype=bfloat16)");
    assert_prints(fr_astype(fr_float(1e300), FR_FLOAT64), "array(1e+300, dtype=float64)");
    const float parts[] = {1e-7f, -0.0f, -INFINITY, -NAN};
    assert_prints(fr_from_data(parts, FR_SHAPE(4), FR_FLOAT32),
                  "array([1e-07, -0, -inf, nan], dtype=float32)");
    assert_prints(fr_from_data(parts, FR_SHAPE(2), FR_COMPLEX64),
                  "array([1e-07-0j, -inf+nanj], dtype=complex64)");
}

TEST(precision) {
    assert_ok(fr_set_print_precision(3));
    assert_fails(fr_set_print_precision(-2), FR_ERROR_VALUE, "-2");
    assert_int_equal(fr_print_precision(), 3);
    assert_prints(fr_float(1.5), "array(1.500, dtype=float32)");
    assert_prints(fr_int(2), "array(2, dtype=int32)");
    assert_ok(fr_set_print_precision(-1));
}

TEST(only_what_is_shown_is_copied) {
    fr_array *a = counting(1e6, FR_SHAPE(1000, 1000));
    assert_ok(fr_eval(a));
    uint64_t before = fr_get_stats().bytes_written;
    char *text = fr_to_string(fr_transpose(a));
    assert_non_null(text);
    free(text);
    assert_in_range(fr_get_stats().bytes_written - before, 0, 36 * sizeof(int64_t));
}

TEST(onto_a_file) {
    char *text = scratch(64);
    FILE *file = fmemopen(text, 64, "w");
    assert_fails(fr_print(counting(3, FR_SHAPE(2)), file), FR_ERROR_VALUE, "reshape");
    assert_ok(fr_print(fr_int(7), file));
    fclose(file);
    assert_string_equal(text, "array(7, dtype=int32)\n");
    assert_fails(fr_print(fr_int(7), NULL), FR_ERROR_VALUE, "NULL");
    assert_fails(status_of(fr_to_string(NULL)), FR_ERROR_VALUE, "NULL");
}
