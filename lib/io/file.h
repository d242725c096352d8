/* An open file that lazy arrays share, and that notices when it is changed in place. */
#ifndef LIB_IO_FILE_H
#define LIB_IO_FILE_H

#include <ferrule/array.h>

typedef struct shared_file shared_file;

fr_status shared_file_open(const char *path, shared_file **file);

/* The file closes when its opener and all its arrays are done with it. NULL is ignored. */
void shared_file_release(shared_file *file);

int64_t shared_file_size(const shared_file *file);

/* Fails unless the bytes are those that the file held when it was opened. */
fr_status shared_file_read(const shared_file *file, int64_t offset, size_t bytes,
                           void *destination);

/* A lazy array of the row-major elements at `offset`. */
fr_array *shared_file_array(shared_file *file, int64_t offset, fr_ints shape, fr_dtype dtype);

#endif
