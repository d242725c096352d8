#include "exec/load.h"

#include "base/memory.h"

#include <string.h>

enum { STAGING_BYTES = 8 << 20 };

static fr_status read_through_host(fr_source source, const buffer *b, size_t bytes) {
    void *staging = allocate(MIN(bytes, STAGING_BYTES));
    fr_status status = staging ? FR_OK : FR_ERROR_MEMORY;
    for (size_t offset = 0; status == FR_OK && offset < bytes; offset += STAGING_BYTES) {
        size_t part = MIN(bytes - offset, STAGING_BYTES);
        status = source.read(source.context, offset, part, staging);
        if (status == FR_OK)
            status = b->device->upload((address){b->memory, offset}, staging, part);
    }
    free(staging);
    return status;
}

fr_status load_node(fr_array *a) {
    fr_source source;
    memcpy(&source, node_parameters(a), sizeof source);
    size_t bytes = fr_nbytes(a);
    buffer *b = buffer_new(a->stream->device, bytes);
    if (!b) return fr_last_status();
    fr_status status = b->device->id == FR_CPU ? source.read(source.context, 0, bytes, b->memory)
                                               : read_through_host(source, b, bytes);
    if (status == FR_OK) {
        node_set_buffer(a, b);
        node_set_state(a, NODE_READY);
        node_drop_inputs(a);
    }
    buffer_release(b);
    return status;
}
