/* Loading a vendor's library on demand. It stays loaded for good. */
#ifndef BACKEND_GPU_LIBRARY_H
#define BACKEND_GPU_LIBRARY_H

#include <ferrule/types.h>

typedef struct library_function {
    const char *name;
    void *pointer; /* where its address goes */
} library_function;

/* Opens the first of `files` that loads, and finds all of `wanted`. Both lists end with NULL. */
fr_status load_library(const char *title, const char *const *files, const library_function *wanted);

#endif
