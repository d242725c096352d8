/* Results whose shape depends on values. These are counted on the host. */
#include "ops/ops.h"

/* The truth of each element, which the caller frees, and in `count` how many are true. */
static fr_status read_truth(fr_array *a, uint8_t **truth, int64_t *count) {
    *truth = allocate(node_size(a));
    if (!*truth) return FR_ERROR_MEMORY;
    fr_scope scope = fr_scope_open();
    fr_status status = fr_read(fr_astype(a, FR_BOOL), *truth, node_size(a));
    fr_scope_close(scope, NULL);
    *count = 0;
    for (int64_t i = 0; status == FR_OK && i < node_size(a); i++) *count += (*truth)[i] != 0;
    return status;
}

/* The row-major positions of the nonzero elements or, with `ranks`, how many precede each. */
static fr_array *survey(fr_array *a, bool ranks, int64_t *count) {
    uint8_t *truth = NULL;
    int64_t *values = NULL;
    if (read_truth(a, &truth, count) == FR_OK)
        values = allocate((ranks ? node_size(a) : *count + 1) * sizeof *values);
    for (int64_t i = 0, seen = 0; values && i < node_size(a); i++) {
        values[ranks ? i : seen] = ranks ? MIN(seen, *count - 1) : i;
        seen += truth[i] != 0;
    }
    fr_array *result =
        values ? fr_from_data(values, ranks ? node_shape(a) : FR_SHAPE(*count), FR_INT64)
               : fr_error_array();
    free(truth);
    free(values);
    return result;
}

fr_array *ranks_of_nonzero(fr_array *a, int64_t *count) {
    return survey(a, true, count);
}

static fr_array *flat_positions(fr_array *a) {
    REQUIRE(check_array("nonzero", a));
    for (int i = 0; i < a->rank; i++)
        if (fr_dim(a, i) > UINT32_MAX)
            return REFUSE("nonzero: positions in shape %s do not fit in uint32",
                          shape_to_text(node_shape(a)).text);
    int64_t count = 0;
    return survey(a, false, &count);
}

void fr_nonzero(fr_array *a, fr_array **positions) {
    if (!positions) {
        fr_fail(FR_ERROR_VALUE, "nonzero: the list of results is NULL");
        return;
    }
    fr_scope outer = fr_scope_open();
    fr_array *flat = fr_retain(flat_positions(a));
    fr_scope_close(outer, NULL);
    int64_t stride = 1;
    for (int i = fr_ndim(a) - 1; i >= 0; stride *= fr_dim(a, i--)) {
        fr_scope scope = fr_scope_open();
        fr_array *along = stride > 1 ? fr_floor_divide(flat, fr_int(stride)) : flat;
        if (i) along = fr_remainder(along, fr_int(fr_dim(a, i)));
        positions[i] = fr_scope_close(scope, fr_astype(along, FR_UINT32));
    }
    fr_release(flat);
}
