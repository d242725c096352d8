/* A new file that takes the place of an old one only when it is complete. */
#ifndef LIB_IO_REPLACE_H
#define LIB_IO_REPLACE_H

#include <ferrule/types.h>

#include <limits.h>
#include <stdio.h>

typedef struct replacement {
    FILE *file;
    char target[PATH_MAX];
    char temporary[PATH_MAX]; /* "" for a device or a pipe, which is written directly */
    char buffer[64 << 10];
} replacement;

/* `r` starts zeroed, and must be given to replacement_finish even after a failure. The file
 * will have at least `bytes`. */
fr_status replacement_start(replacement *r, const char *path, size_t bytes);

/* Puts the file in place if `status` is FR_OK, and otherwise removes it. Returns the outcome. */
fr_status replacement_finish(replacement *r, fr_status status);

#endif
