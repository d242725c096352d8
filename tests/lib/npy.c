/* npy files written byte by byte, in the dialects that are found in the wild, and damaged. */
#include "files.h"

#include <ferrule/io.h>

#include <string.h>

static const uint8_t data[] = {0, 1, 2, 3, 4, 5, 6, 7};

static fr_array *load(int version, const char *dict) {
    uint32_t length = strlen(dict);
    size_t start = version == 1 ? 10 : 12, size = start + length + sizeof data;
    char *file = scratch(size);
    sprintf(file, "\x93NUMPY%c", version);
    memcpy(file + 8, &length, sizeof length);
    memcpy(stpcpy(file + start, dict), data, sizeof data);
    return fr_load(write_bytes(new_folder(), "x.npy", file, size));
}

static fr_array *load_as(const char *descr, const char *order, const char *shape) {
    return load(
        1, formatted("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, order, shape));
}

static void assert_bytes(fr_array *a, fr_dtype dtype, const char *digits) {
    char actual[sizeof data + 1] = "";
    assert_ok(fr_read(a, actual, strlen(digits)));
    for (size_t i = 0; digits[i]; i++) actual[i] += '0';
    assert_string_equal(actual, digits);
    assert_int_equal(fr_dtype_of(a), dtype);
}

SAMPLED_TEST(orders) {
    assert_bytes(load_as("'|u1'", "False", "(2, 4)"), FR_UINT8, "01234567");
    assert_bytes(load_as("'|u1'", "True", "(2, 4)"), FR_UINT8, "02461357");
    assert_bytes(load_as("'>i2'", "True", "(2, 2)"), FR_INT16, "10543276");
    assert_bytes(load_as("'>f4'", "False", "(2,)"), FR_FLOAT32, "32107654");
    assert_bytes(load_as("'>c8'", "False", "()"), FR_COMPLEX64, "32107654");
    assert_bytes(load_as("'>u8'", "False", "()"), FR_UINT64, "76543210");
    assert_bytes(load_as("'<V2'", "True", "(4, )"), FR_BFLOAT16, "01234567");
    assert_bytes(load_as("'|b1'", "False", "(3,)"), FR_BOOL, "011");
}

TEST(dialects) {
    const char *dict = "{ \"shape\":(2L,1L),\t\"fortran_order\" : False,\"descr\":\"=i4\"}  \n";
    for (int version = 1; version <= 3; version++)
        assert_bytes(load(version, dict), FR_INT32, "01234567");
    assert_fails(fr_check(load(4, dict)), FR_ERROR_FORMAT, "x.npy version 4.0");
}

TEST(refusals_name_the_cause) {
    const char *const cases[][4] = {
        {"'|O'", "False", "(1,)", "pickled"},
        {"[('a', '<i4')]", "False", "(1,)", "structured"},
        {"'<U2'", "False", "(1,)", "U2 strings"},
        {"'<M8[ns]'", "False", "(1,)", "dates"},
        {"'<c16'", "False", "(0,)", "complex128"},
        {"''", "False", "(1,)", "unsupported dtype"},
        {"4", "False", "(1,)", "damaged dtype"},
        {"'|u1'", "0", "(1,)", "damaged True"},
        {"'|u1'", "False", "(-1,)", "damaged shape"},
        {"'|u1'", "False", "(1 2)", "damaged shape"},
        {"'|u1'", "False", "(0, 99999999999999999999)", "damaged shape"},
        {"'|u1'", "False", "(4294967296, 4294967296)", "too large"},
        {"'|u1'", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "more than 16 axes"},
        {"'|u1'", "False", "(9,)", "truncated"},
        {"'|u1'", "False", "(1,), 'more': 1", "damaged keys"},
        {"'|u1'", "False", "(1,)}", "damaged after"},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        assert_fails(fr_check(load_as(cases[i][0], cases[i][1], cases[i][2])), FR_ERROR_FORMAT,
                     formatted("x.npy %s", cases[i][3]));
    assert_fails(fr_check(load(1, "{'descr': '|u1'}")), FR_ERROR_FORMAT, "keys");
    assert_fails(fr_check(fr_load(write_text(new_folder(), "x", "\x80\4 and so on"))),
                 FR_ERROR_FORMAT, "not npy pickled");
    assert_refused(fr_load(NULL), "NULL");
}
