/* Files are read with pread, never mapped: a mapping would turn a later change to the file into
 * other values or SIGBUS. A change shows in the size or the modification time. */
#include "file.h"

#include "../support.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

struct shared_file {
    atomic_size_t references;
    int descriptor;
    struct stat opened;
    char path[];
};

/* Modification times advance in ticks of up to 10 ms, so a change made within the tick of the last
 * one would leave no trace. A file that young is left to age before anything is read from it. */
static void outwait_clock_tick(struct timespec modified) {
    const double tick = 0.012;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age =
        difftime(now.tv_sec, modified.tv_sec) + 1e-9 * (double)(now.tv_nsec - modified.tv_nsec);
    if (age < 0 || age >= tick) return;
    struct timespec rest = {.tv_nsec = (long)(1e9 * (tick - age))};
    while (nanosleep(&rest, &rest) != 0 && errno == EINTR) continue;
}

static fr_status open_regular(shared_file *file) {
    /* O_NONBLOCK keeps a named pipe from hanging the call, and means nothing to a regular file. */
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->opened) != 0)
        return system_error(file->path);
    if (!S_ISREG(file->opened.st_mode))
        return fr_fail(FR_ERROR_IO, "%s: not a regular file", file->path);
    outwait_clock_tick(file->opened.st_mtim);
    return FR_OK;
}

fr_status shared_file_open(const char *path, shared_file **file) {
    size_t path_bytes = strlen(path) + 1;
    *file = new_items(1, sizeof(shared_file) + path_bytes);
    if (!*file) return FR_ERROR_MEMORY;
    atomic_init(&(*file)->references, 1);
    memcpy((*file)->path, path, path_bytes);
    fr_status status = open_regular(*file);
    if (status != FR_OK) {
        shared_file_release(*file);
        *file = NULL;
    }
    return status;
}

void shared_file_release(shared_file *file) {
    if (!file || atomic_fetch_sub(&file->references, 1) > 1) return;
    if (file->descriptor >= 0) close(file->descriptor);
    free(file);
}

int64_t shared_file_size(const shared_file *file) {
    return file->opened.st_size;
}

fr_status shared_file_read(const shared_file *file, int64_t offset, size_t bytes,
                           void *destination) {
    size_t done = 0;
    while (done < bytes) {
        ssize_t got = pread(file->descriptor, (char *)destination + done,
                            MIN(bytes - done, (size_t)1 << 30), offset + (int64_t)done);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return system_error(file->path);
        if (got > 0) done += (size_t)got;
    }
    /* Checking afterwards also catches a change made during the read. */
    struct stat now;
    if (fstat(file->descriptor, &now) != 0) return system_error(file->path);
    if (done < bytes || now.st_size != file->opened.st_size ||
        now.st_mtim.tv_sec != file->opened.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec)
        return fr_fail(FR_ERROR_IO, "%s: the file has changed since it was opened", file->path);
    return FR_OK;
}

typedef struct region {
    shared_file *file;
    int64_t start;
} region;

static fr_status read_region(void *context, size_t offset, size_t bytes, void *destination) {
    const region *r = context;
    return shared_file_read(r->file, r->start + (int64_t)offset, bytes, destination);
}

static void release_region(void *context) {
    region *r = context;
    shared_file_release(r->file);
    free(r);
}

fr_array *shared_file_array(shared_file *file, int64_t offset, fr_ints shape, fr_dtype dtype) {
    region *r = new_items(1, sizeof *r);
    if (!r) return fr_error_array();
    atomic_fetch_add(&file->references, 1);
    *r = (region){file, offset};
    return fr_lazy_load((fr_source){read_region, release_region, r}, shape, dtype);
}
