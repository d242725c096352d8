/* An array that lies in order in host memory is one piece. Of any other, a piece is a slice of the
 * array as it is, since flattening a strided view would copy it whole. */
#include "pieces.h"

#include "../support.h"

#include <ferrule/ferrule.h>

/* Small enough to be written while it is still in the cache. */
enum { PIECE_BYTES = 512 << 10 };

fr_status read_slice(fr_array *a, fr_ints start, fr_ints stop, fr_dtype dtype, void *destination) {
    /* Sliced on another device, the whole array would be moved there first. */
    fr_stream *stream = fr_default_stream();
    if (fr_stream_device(stream) != fr_device_of(a)) stream = fr_device_stream(fr_device_of(a));
    fr_stream *previous = fr_set_default_stream(stream);
    fr_scope scope = fr_scope_open();
    fr_array *slice = fr_astype(fr_slice(a, start, stop, FR_NONE), dtype);
    fr_status status = fr_read(slice, destination, fr_nbytes(slice));
    fr_scope_close(scope, NULL);
    fr_set_default_stream(previous);
    return status;
}

/* Reads as many whole rows as fit, of the first axis whose rows do. */
static fr_status read_rows(pieces *p) {
    fr_ints shape = fr_shape(p->array);
    fr_dtype dtype = fr_dtype_of(p->array);
    int64_t room = PIECE_BYTES / (int64_t)fr_dtype_size(dtype), row = fr_size(p->array);
    int64_t start[FR_MAX_RANK], stop[FR_MAX_RANK], rows = 1;
    int axes = 0;
    for (; row > room; axes++) {
        row /= shape.data[axes];
        start[axes] = p->done / row % shape.data[axes];
        if (row <= room) rows = MIN(room / row, shape.data[axes] - start[axes]);
        stop[axes] = start[axes] + rows;
    }
    p->bytes = (size_t)(rows * row) * fr_dtype_size(dtype);
    p->done += rows * row;
    if (axes == 0) return fr_read(p->array, p->buffer, p->bytes);
    return read_slice(p->array, (fr_ints){start, axes}, (fr_ints){stop, axes}, dtype, p->buffer);
}

fr_status next_piece(pieces *p) {
    p->bytes = 0;
    if (p->done == fr_size(p->array)) return FR_OK;
    if ((p->data = fr_host_data(p->array))) {
        p->bytes = fr_nbytes(p->array);
        p->done = fr_size(p->array);
        return FR_OK;
    }
    if (!p->buffer) p->buffer = malloc(MIN(fr_nbytes(p->array), PIECE_BYTES));
    p->data = p->buffer;
    return p->buffer ? read_rows(p) : out_of_memory();
}

fr_status write_failure(void) {
    return system_error("cannot write");
}

fr_status write_bytes(FILE *file, const void *data, size_t bytes) {
    return bytes == 0 || fwrite(data, 1, bytes, file) == bytes ? FR_OK : write_failure();
}

fr_status write_elements(FILE *file, fr_array *a) {
    pieces p = {.array = a};
    fr_status status;
    do {
        status = next_piece(&p);
        if (status == FR_OK) status = write_bytes(file, p.data, p.bytes);
    } while (status == FR_OK && p.bytes);
    free(p.buffer);
    return status;
}
