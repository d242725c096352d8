/* Files are read with pread, never mapped: a mapping would turn a later change to the file into
 * other values or SIGBUS. A change shows in the size or the modification time.
 *
 * It is the descriptor that keeps a deleted or replaced file readable. When no more can be spared,
 * a copy in memory takes its place. */
#include "file.h"

#include "../support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { SMALL_FILE = 1 << 20, LARGE_FILE = 16 << 20 };

struct shared_file {
    atomic_size_t references;
    int descriptor; /* or -1 */
    char *copy;     /* stands in for the file, or beside a descriptor is what reads must match */
    struct stat opened;
    char path[];
};

static atomic_size_t descriptors_held;

/* Most are left to the program, and some are kept for files that would be costly to copy. */
static bool can_spare_descriptor(const shared_file *file) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
    return descriptors_held <= limit.rlim_cur / (shared_file_size(file) < LARGE_FILE ? 4 : 2);
}

static void drop_descriptor(shared_file *file) {
    if (file->descriptor < 0) return;
    close(file->descriptor);
    file->descriptor = -1;
    descriptors_held--;
}

/* Modification times come from a clock that advances in ticks of up to 10 ms, so a change made
 * within the tick of the last one may leave no trace. */
static bool is_within_tick(struct timespec modified) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    double age =
        difftime(now.tv_sec, modified.tv_sec) + 1e-9 * (double)(now.tv_nsec - modified.tv_nsec);
    return age <= 0 && age > -0.02;
}

static fr_status keep_copy(shared_file *file) {
    size_t size = (size_t)shared_file_size(file);
    char *copy = new_items(size, 1);
    fr_status status = copy ? shared_file_read(file, 0, size, copy) : FR_ERROR_MEMORY;
    file->copy = copy;
    return status;
}

/* Makes sure that a later read gives what the file holds now, or fails. */
static fr_status pin_contents(shared_file *file) {
    if (!can_spare_descriptor(file)) {
        TRY(keep_copy(file));
        drop_descriptor(file);
        return FR_OK;
    }
    while (is_within_tick(file->opened.st_mtim)) {
        if (shared_file_size(file) <= SMALL_FILE) return keep_copy(file); /* quicker than waiting */
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return FR_OK;
}

static fr_status open_regular(shared_file *file) {
    /* O_NONBLOCK keeps a named pipe from hanging the call, and means nothing to a regular file. */
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0) return system_error(file->path);
    descriptors_held++;
    if (fstat(file->descriptor, &file->opened) != 0) return system_error(file->path);
    if (!S_ISREG(file->opened.st_mode))
        return fr_fail(FR_ERROR_IO, "%s: not a regular file", file->path);
    return pin_contents(file);
}

static shared_file *new_file(const char *path) {
    size_t path_bytes = strlen(path) + 1;
    shared_file *file = new_items(1, sizeof *file + path_bytes);
    if (!file) return NULL;
    atomic_init(&file->references, 1);
    file->descriptor = -1;
    memcpy(file->path, path, path_bytes);
    return file;
}

fr_status shared_file_open(const char *path, shared_file **file) {
    *file = new_file(path);
    fr_status status = *file ? open_regular(*file) : FR_ERROR_MEMORY;
    if (status != FR_OK) {
        shared_file_release(*file);
        *file = NULL;
    }
    return status;
}

fr_status shared_file_from_bytes(const char *name, const void *data, size_t bytes,
                                 shared_file **file) {
    char *copy = new_items(bytes, 1);
    *file = copy ? new_file(name) : NULL;
    if (!*file) {
        free(copy);
        return FR_ERROR_MEMORY;
    }
    (*file)->copy = memcpy(copy, data, bytes);
    (*file)->opened.st_size = (off_t)bytes;
    return FR_OK;
}

shared_file *shared_file_retain(shared_file *file) {
    atomic_fetch_add(&file->references, 1);
    return file;
}

void shared_file_release(shared_file *file) {
    if (!file || atomic_fetch_sub(&file->references, 1) > 1) return;
    drop_descriptor(file);
    free(file->copy);
    free(file);
}

const char *shared_file_path(const shared_file *file) {
    return file->path;
}

int64_t shared_file_size(const shared_file *file) {
    return file->opened.st_size;
}

fr_status shared_file_read(const shared_file *file, int64_t offset, size_t bytes,
                           void *destination) {
    if (file->descriptor < 0) {
        memcpy(destination, file->copy + offset, bytes);
        return FR_OK;
    }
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
        now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec ||
        (file->copy && memcmp(destination, file->copy + offset, bytes) != 0))
        return fr_fail(FR_ERROR_IO, "%s: the file has changed since it was opened", file->path);
    return FR_OK;
}

fr_status truncated(int64_t size, int64_t needed) {
    return fr_fail(FR_ERROR_FORMAT,
                   "the file is truncated: it has %" PRId64 " bytes and needs %" PRId64, size,
                   needed);
}

fr_status refuse_known_format(const char *start, const char *expected) {
    static const char *const kinds[][2] = {
        {"PK\3\4", "it is a zip archive, as npz files and PyTorch's checkpoints are"},
        {"\x93NUMPY", "it is an npy file"},
        {"\x80", "it looks like pickled Python objects, which are never loaded"},
        {"GGUF", "it is in the GGUF format"},
        {"<", "it looks like a web page"},
    };
    TRY(refuse_lfs_pointer(start));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(start, kinds[i][0]))
            return fr_fail(FR_ERROR_FORMAT, "not %s file: %s", expected, kinds[i][1]);
    return FR_OK;
}
