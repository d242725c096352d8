/* libzip reads the archive through a shared_file, so a change to the file is noticed as for any
 * other. Members can only be read from their start, so the latest one is kept open. */
#include "archive.h"

#include "../support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <zip.h>

/* So that the CRC is computed while the bytes are still in the cache. */
enum { PIECE_BYTES = 256 << 10 };

struct archive {
    atomic_size_t references;
    shared_file *file;
    pthread_mutex_t lock; /* for all below */
    int64_t file_position;
    fr_status file_status; /* of a read that libzip asked for */
    zip_error_t file_error;
    zip_t *zip;
    zip_file_t *cursor;
    uint64_t member;
    int64_t position, size; /* within the member */
};

static zip_int64_t read_file(archive *a, void *data, zip_uint64_t length) {
    size_t bytes = MIN(length, (uint64_t)(shared_file_size(a->file) - a->file_position));
    fr_status status = shared_file_read(a->file, a->file_position, bytes, data);
    if (status != FR_OK) {
        a->file_status = status;
        zip_error_set(&a->file_error, ZIP_ER_READ, EIO);
        return -1;
    }
    a->file_position += (int64_t)bytes;
    return (zip_int64_t)bytes;
}

static zip_int64_t serve_file(void *context, void *data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    archive *a = context;
    int64_t size = shared_file_size(a->file);
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ: return read_file(a, data, length);
    case ZIP_SOURCE_TELL: return a->file_position;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&a->file_error, data, length);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t to =
            zip_source_seek_compute_offset(a->file_position, size, data, length, &a->file_error);
        if (to < 0) return -1;
        a->file_position = to;
        return 0;
    }
    case ZIP_SOURCE_STAT:
        *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE, .size = size};
        return sizeof(zip_stat_t);
    default: return 0; /* open, close and free */
    }
}

static fr_status zip_failure(zip_error_t *error) {
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: return out_of_memory();
    case ZIP_ER_NOZIP:
        return fr_fail(FR_ERROR_FORMAT, "not an npz file, or truncated: it has no zip directory");
    default:
        return fr_fail(FR_ERROR_FORMAT, "damaged or unsupported zip data (%s)",
                       zip_error_strerror(error));
    }
}

/* The failure of the file underneath, if there was one, says more than libzip can. */
static fr_status failure(const archive *a, zip_error_t *error) {
    return a->file_status != FR_OK ? a->file_status : zip_failure(error);
}

static fr_status open_zip(archive *a) {
    char start[32] = "";
    int64_t size = shared_file_size(a->file);
    if (size == 0) return fr_fail(FR_ERROR_FORMAT, "the file is truncated: it is empty");
    TRY(shared_file_read(a->file, 0, MIN((size_t)size, sizeof start - 1), start));
    if (!starts_with(start, "PK")) TRY(refuse_known_format(start, "an npz"));

    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_function_create(serve_file, a, &error);
    if (source) a->zip = zip_open_from_source(source, ZIP_RDONLY, &error);
    if (!a->zip) zip_source_free(source);
    fr_status status = a->zip ? FR_OK : failure(a, &error);
    zip_error_fini(&error);
    return status;
}

fr_status archive_open(shared_file *file, archive **opened) {
    archive *a = new_items(1, sizeof *a);
    if (!a) return FR_ERROR_MEMORY;
    atomic_init(&a->references, 1);
    pthread_mutex_init(&a->lock, NULL);
    zip_error_init(&a->file_error);
    a->file = shared_file_retain(file);
    fr_status status = open_zip(a);
    if (status == FR_OK) {
        *opened = a;
    } else {
        archive_release(a);
    }
    return status;
}

archive *archive_retain(archive *a) {
    atomic_fetch_add(&a->references, 1);
    return a;
}

void archive_rest(archive *a) {
    if (a->cursor) zip_fclose(a->cursor);
    a->cursor = NULL;
}

void archive_release(archive *a) {
    if (!a || atomic_fetch_sub(&a->references, 1) > 1) return;
    archive_rest(a);
    if (a->zip) zip_discard(a->zip);
    shared_file_release(a->file);
    pthread_mutex_destroy(&a->lock);
    free(a);
}

const char *archive_path(const archive *a) {
    return shared_file_path(a->file);
}

uint64_t archive_count(const archive *a) {
    return (uint64_t)zip_get_num_entries(a->zip, 0);
}

fr_status archive_member(archive *a, uint64_t member, const char **name, int64_t *size) {
    zip_stat_t facts;
    if (zip_stat_index(a->zip, member, 0, &facts) != 0) return failure(a, zip_get_error(a->zip));
    *name = facts.name;
    *size = (int64_t)MIN(facts.size, (uint64_t)INT64_MAX);
    return FR_OK;
}

static fr_status open_cursor(archive *a, uint64_t member) {
    archive_rest(a);
    const char *name;
    TRY(archive_member(a, member, &name, &a->size));
    a->member = member;
    a->position = 0;
    a->cursor = zip_fopen_index(a->zip, member, 0);
    return a->cursor ? FR_OK : failure(a, zip_get_error(a->zip));
}

static fr_status wrong_size(void) {
    return fr_fail(FR_ERROR_FORMAT, "damaged zip data (a member is not of its stated size)");
}

static fr_status advance(archive *a, size_t bytes, char *destination) {
    for (size_t done = 0; done < bytes;) {
        zip_int64_t got = zip_fread(a->cursor, destination + done, MIN(bytes - done, PIECE_BYTES));
        if (got < 0) return failure(a, zip_file_get_error(a->cursor));
        if (got == 0) return wrong_size();
        done += (size_t)got;
        a->position += got;
    }
    return FR_OK;
}

/* libzip checks the CRC only when it is asked for more than there is. */
static fr_status finish_member(archive *a) {
    char extra;
    zip_int64_t got = zip_fread(a->cursor, &extra, 1);
    if (got < 0) return failure(a, zip_file_get_error(a->cursor));
    archive_rest(a);
    return got == 0 ? FR_OK : wrong_size();
}

static fr_status read_member(archive *a, uint64_t member, int64_t offset, size_t bytes,
                             void *destination) {
    if (!a->cursor || a->member != member || a->position > offset) TRY(open_cursor(a, member));
    char skipped[4096];
    while (a->position < offset)
        TRY(advance(a, MIN((size_t)(offset - a->position), sizeof skipped), skipped));
    TRY(advance(a, bytes, destination));
    return a->position == a->size ? finish_member(a) : FR_OK;
}

fr_status archive_read(archive *a, uint64_t member, int64_t offset, size_t bytes,
                       void *destination) {
    pthread_mutex_lock(&a->lock);
    a->file_status = FR_OK;
    fr_status status = read_member(a, member, offset, bytes, destination);
    if (status != FR_OK) archive_rest(a);
    pthread_mutex_unlock(&a->lock);
    return status;
}
