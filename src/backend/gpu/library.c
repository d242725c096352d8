#include "backend/gpu/library.h"

#include <dlfcn.h>
#include <string.h>

fr_status load_library(const char *title, const char *const *files,
                       const library_function *wanted) {
    void *library = NULL;
    for (const char *const *file = files; *file && !library; file++) {
        library = dlopen(*file, RTLD_LAZY | RTLD_LOCAL);
        if (!library && file == files)
            fr_fail(FR_ERROR_DEVICE, "cannot load %s: %s", title, dlerror());
    }
    if (!library) return FR_ERROR_DEVICE;
    for (; wanted->name; wanted++) {
        void *function = dlsym(library, wanted->name);
        if (!function)
            return fr_fail(FR_ERROR_DEVICE, "%s is too old: it lacks %s", title, wanted->name);
        memcpy(wanted->pointer, &function, sizeof function);
    }
    return FR_OK;
}
