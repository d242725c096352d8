/* What is shown of an array is its corners: with k long axes, 2^k slices of one shape. Each is read
 * on its own, so the cost does not depend on the array's size or on its layout. */
#include <ferrule/ferrule.h>

#include "../support.h"
#include "pieces.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdatomic.h>

enum { EDGE = 3, MAX_PRECISION = 1074 };

#define OPENING "array("

static atomic_int precision = -1;

fr_status fr_set_print_precision(int digits) {
    if (digits < -1 || digits > MAX_PRECISION)
        return fr_fail(FR_ERROR_VALUE, "set_print_precision: %d is not between -1 and %d", digits,
                       MAX_PRECISION);
    precision = digits;
    return FR_OK;
}

int fr_print_precision(void) {
    return precision;
}

/* The elements to show, as [corner][position in the corner]. Steps count elements. */
typedef struct summary {
    fr_ints shape;
    fr_dtype dtype, wide;
    int precision;
    int64_t step[FR_MAX_RANK];     /* to the next position along an axis */
    int64_t far_step[FR_MAX_RANK]; /* to the corner at its far end; 0 if it is shown in full */
    int64_t corner_size, count;
    char *elements;
} summary;

/* A dtype that holds every value of `dtype` and that printf knows. */
static fr_dtype printable(fr_dtype dtype) {
    switch (dtype) {
    case FR_FLOAT16:
    case FR_BFLOAT16: return FR_FLOAT32;
    case FR_FLOAT32:
    case FR_FLOAT64:
    case FR_COMPLEX64:
    case FR_UINT64: return dtype;
    default: return FR_INT64;
    }
}

static bool is_long(const summary *s, int axis) {
    return s->shape.data[axis] > 2 * EDGE;
}

static void lay_out(summary *s) {
    s->count = 1;
    for (int axis = s->shape.count - 1; axis >= 0; axis--) {
        s->step[axis] = s->count;
        s->count *= is_long(s, axis) ? EDGE : s->shape.data[axis];
    }
    s->corner_size = s->count;
    for (int axis = 0; axis < s->shape.count; axis++) {
        if (!is_long(s, axis)) continue;
        s->far_step[axis] = s->count;
        s->count *= 2;
    }
}

static fr_status read_corner(fr_array *a, const summary *s, int64_t first) {
    int64_t start[FR_MAX_RANK], stop[FR_MAX_RANK];
    for (int axis = 0; axis < s->shape.count; axis++) {
        bool cut = is_long(s, axis), far = cut && first / s->far_step[axis] % 2;
        start[axis] = far ? -EDGE : 0;
        stop[axis] = cut && !far ? EDGE : INT64_MAX;
    }
    return read_slice(a, (fr_ints){start, s->shape.count}, (fr_ints){stop, s->shape.count}, s->wide,
                      s->elements + first * fr_dtype_size(s->wide));
}

/* The caller frees s->elements, even after a failure. */
static fr_status summarise(fr_array *a, summary *s) {
    TRY(fr_eval(a));
    s->shape = fr_shape(a);
    s->dtype = fr_dtype_of(a);
    s->wide = printable(s->dtype);
    s->precision = precision;
    lay_out(s);
    s->elements = new_items(s->count, fr_dtype_size(s->wide));
    if (!s->elements) return FR_ERROR_MEMORY;
    for (int64_t first = 0; first < s->count; first += s->corner_size)
        TRY(read_corner(a, s, first));
    return FR_OK;
}

/* The sign of a NaN means nothing, and differs between devices. */
static void put_real(FILE *out, double value, int digits, const char *plus) {
    fputs(signbit(value) && !isnan(value) ? "-" : plus, out);
    fprintf(out, digits < 0 ? "%.*g" : "%.*f", digits, fabs(value));
}

static void put_element(FILE *out, const summary *s, int64_t at) {
    const void *element = s->elements + at * fr_dtype_size(s->wide);
    const float *floats = element;
    if (s->dtype == FR_BOOL) {
        fputs(*(const int64_t *)element ? "True" : "False", out);
    } else if (s->wide == FR_INT64) {
        fprintf(out, "%" PRId64, *(const int64_t *)element);
    } else if (s->wide == FR_UINT64) {
        fprintf(out, "%" PRIu64, *(const uint64_t *)element);
    } else {
        put_real(out, s->wide == FR_FLOAT64 ? *(const double *)element : *floats, s->precision, "");
    }
    if (s->wide == FR_COMPLEX64) {
        put_real(out, floats[1], s->precision, "+");
        fputc('j', out);
    }
}

static void put_separator(FILE *out, const summary *s, int axis) {
    if (axis == s->shape.count - 1) {
        fputs(", ", out);
    } else {
        fprintf(out, ",\n%*s", (int)strlen(OPENING) + axis + 1, "");
    }
}

static void put_axes(FILE *out, const summary *s, int axis, int64_t at) {
    if (axis == s->shape.count) {
        put_element(out, s, at);
        return;
    }
    fputc('[', out);
    for (int i = 0; i < MIN(s->shape.data[axis], 2 * EDGE) && !ferror(out); i++) {
        if (i > 0) put_separator(out, s, axis);
        if (i == EDGE && is_long(s, axis)) {
            fputs("...", out);
            put_separator(out, s, axis);
            at += s->far_step[axis] - EDGE * s->step[axis];
        }
        put_axes(out, s, axis + 1, at + i * s->step[axis]);
    }
    fputc(']', out);
}

/* In the C locale, as a decimal comma would read as a separator. */
static fr_status put_summary(FILE *out, const summary *s) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return out_of_memory();
    locale_t previous = uselocale(plain);
    fputs(OPENING, out);
    put_axes(out, s, 0, 0);
    fprintf(out, ", dtype=%s)", fr_dtype_name(s->dtype));
    uselocale(previous);
    freelocale(plain);
    return ferror(out) ? out_of_memory() : FR_OK;
}

static char *summary_text(const summary *s) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    fr_status status = out ? put_summary(out, s) : out_of_memory();
    if (out && (fclose(out) != 0 || !text)) status = out_of_memory();
    if (status == FR_OK) return text;
    free(text);
    return NULL;
}

char *fr_to_string(fr_array *a) {
    summary s = {0};
    char *text = summarise(a, &s) == FR_OK ? summary_text(&s) : NULL;
    free(s.elements);
    return text;
}

fr_status fr_print(fr_array *a, FILE *file) {
    if (!file) return fr_fail(FR_ERROR_VALUE, "print: the file is NULL");
    char *text = fr_to_string(a);
    if (!text) return fr_last_status();
    fr_status status = fprintf(file, "%s\n", text) < 0 ? system_error("print") : FR_OK;
    free(text);
    return status;
}
