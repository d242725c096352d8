/* Files for the tests, in a temporary folder that is removed when the program ends. */
#ifndef TESTS_LIB_FILES_H
#define TESTS_LIB_FILES_H

#include "support/test.h"

/* A new, empty folder. */
const char *new_folder(void);

/* These give the file's path. In text and in headers, ' stands for ". */
const char *write_bytes(const char *folder, const char *name, const void *data, size_t bytes);
const char *write_text(const char *folder, const char *name, const char *text);
const char *write_safetensors(const char *folder, const char *name, const char *header,
                              const void *data, size_t bytes);

/* The status of a call that returns NULL on failure. */
static inline fr_status status_of(const void *result) {
    return result ? FR_OK : fr_last_status();
}

#endif
