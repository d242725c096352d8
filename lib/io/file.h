/* An open file that lazy arrays share, and that notices when it is changed in place. */
#ifndef LIB_IO_FILE_H
#define LIB_IO_FILE_H

#include <ferrule/array.h>

typedef struct shared_file shared_file;

fr_status shared_file_open(const char *path, shared_file **file);

/* A file that holds a copy of `data`; `name` is for messages. */
fr_status shared_file_from_bytes(const char *name, const void *data, size_t bytes,
                                 shared_file **file);

shared_file *shared_file_retain(shared_file *file);

/* The file closes with its last reference. NULL is ignored. */
void shared_file_release(shared_file *file);

const char *shared_file_path(const shared_file *file);
int64_t shared_file_size(const shared_file *file);

/* Reads within the size above. Fails unless the bytes are those that it held when it was opened. */
fr_status shared_file_read(const shared_file *file, int64_t offset, size_t bytes,
                           void *destination);

/* The failure of a file that has `size` bytes and should have `needed`. */
fr_status truncated(int64_t size, int64_t needed);

/* If a file that begins with the string `start` is of a well-known kind, fails by saying so. */
fr_status refuse_known_format(const char *start, const char *expected);

#endif
