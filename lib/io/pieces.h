/* The elements of an evaluated array, brought to the host a piece at a time. */
#ifndef LIB_IO_PIECES_H
#define LIB_IO_PIECES_H

#include <ferrule/array.h>

#include <stdio.h>

/* Copies out a[start:stop] as `dtype`. The rest of `a` is not touched, wherever it lies. */
fr_status read_slice(fr_array *a, fr_ints start, fr_ints stop, fr_dtype dtype, void *destination);

/* A walk in row-major order. Start with {.array = a}, and free `buffer` at the end. */
typedef struct pieces {
    fr_array *array;
    int64_t done; /* elements */
    char *buffer;
    const char *data; /* the latest piece */
    size_t bytes;     /* 0 after the last */
} pieces;

fr_status next_piece(pieces *p);

/* Failures to write are FR_ERROR_IO, and name no file. */
fr_status write_failure(void);
fr_status write_bytes(FILE *file, const void *data, size_t bytes);
fr_status write_elements(FILE *file, fr_array *a);

#endif
