/* An npz file is a zip archive of npy files. To write one, libzip pulls each member's bytes from
 * one callback and pushes the archive's to another, so no more than a piece is ever in memory. */
#include "formats.h"
#include "pieces.h"

#include <time.h>
#include <zip.h>

enum { DEFLATE_LEVEL = 6 /* as NumPy; libzip's own 9 is far slower */, MAX_NAME = UINT16_MAX };

/* ---- Reading ---- */

static fr_status list_member(archive *zip, uint64_t member, tensor_list *tensors) {
    const char *name;
    int64_t size;
    TRY(archive_member(zip, member, &name, &size));
    if (size == 0 && ends_with(name, "/")) return FR_OK; /* a folder */
    return blame(name, npy_list((origin){.zip = zip, .member = member}, size, name, tensors));
}

fr_status npz_list(shared_file *file, tensor_list *tensors) {
    archive *zip;
    TRY(archive_open(file, &zip));
    fr_status status = FR_OK;
    for (uint64_t i = 0; status == FR_OK && i < archive_count(zip); i++)
        status = list_member(zip, i, tensors);
    archive_rest(zip);
    archive_release(zip);
    return status;
}

/* ---- Writing ---- */

typedef struct writer {
    FILE *file;
    fr_status status; /* the first failure in a callback */
    zip_error_t error;
    time_t date;
    /* The member that is being written: */
    npy_header header;
    pieces elements;
    const char *unread;
    size_t unread_bytes;
} writer;

typedef struct member {
    writer *w;
    fr_array *array;
} member;

/* A callback's result. */
static zip_int64_t answer(writer *w, fr_status status, zip_int64_t result) {
    if (status == FR_OK) return result;
    w->status = status;
    zip_error_set(&w->error, ZIP_ER_WRITE, EIO);
    return -1;
}

static void start_member(writer *w, fr_array *a) {
    free(w->elements.buffer);
    w->elements = (pieces){.array = a};
    w->header = npy_header_of(a);
    w->unread = w->header.bytes;
    w->unread_bytes = w->header.length;
}

static zip_int64_t read_member(writer *w, void *data, size_t room) {
    if (w->unread_bytes == 0) {
        fr_status status = next_piece(&w->elements);
        if (status != FR_OK || w->elements.bytes == 0) return answer(w, status, 0);
        w->unread = w->elements.data;
        w->unread_bytes = w->elements.bytes;
    }
    size_t bytes = MIN(room, w->unread_bytes);
    memcpy(data, w->unread, bytes);
    w->unread += bytes;
    w->unread_bytes -= bytes;
    return (zip_int64_t)bytes;
}

static zip_int64_t serve_member(void *context, void *data, zip_uint64_t length,
                                zip_source_cmd_t command) {
    member *m = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_OPEN: start_member(m->w, m->array); return 0;
    case ZIP_SOURCE_READ: return read_member(m->w, data, length);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&m->w->error, data, length);
    case ZIP_SOURCE_STAT: { /* the size decides whether zip64 is needed */
        zip_stat_t *facts = data;
        facts->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
        facts->size = npy_header_of(m->array).length + fr_nbytes(m->array);
        facts->mtime = m->w->date;
        return sizeof *facts;
    }
    default: return 0; /* close and free */
    }
}

static fr_status seek_status(bool succeeded) {
    return succeeded ? FR_OK : system_error("writing npz needs a file that can seek");
}

/* To libzip this is an empty file, to which it may write. */
static zip_int64_t serve_output(void *context, void *data, zip_uint64_t length,
                                zip_source_cmd_t command) {
    writer *w = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_WRITE: return answer(w, write_bytes(w->file, data, length), (int64_t)length);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&w->error, data, length);
    case ZIP_SOURCE_TELL_WRITE: {
        off_t position = ftello(w->file);
        return answer(w, seek_status(position >= 0), position);
    }
    case ZIP_SOURCE_SEEK_WRITE: {
        const zip_source_args_seek_t *to = data;
        if (fflush(w->file) != 0) return answer(w, write_failure(), 0);
        return answer(w, seek_status(fseeko(w->file, to->offset, to->whence) == 0), 0);
    }
    case ZIP_SOURCE_STAT:
        *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE};
        return sizeof(zip_stat_t);
    default: return 0;
    }
}

static fr_status failure(const writer *w, zip_t *zip) {
    if (w->status != FR_OK) return w->status;
    if (zip_error_code_zip(zip_get_error(zip)) == ZIP_ER_MEMORY) return out_of_memory();
    return fr_fail(FR_ERROR_IO, "cannot write: %s", zip_strerror(zip));
}

static fr_status add_member(zip_t *zip, const char *name, member *m, bool compress) {
    if (strlen(name) + strlen(NPY_SUFFIX) > MAX_NAME)
        return fr_fail(FR_ERROR_VALUE, "save: the name %.40s... is too long for npz", name);
    char *file_name;
    if (asprintf(&file_name, "%s" NPY_SUFFIX, name) < 0) return out_of_memory();
    zip_source_t *source = zip_source_function(zip, serve_member, m);
    zip_int64_t index = source ? zip_file_add(zip, file_name, source, ZIP_FL_ENC_UTF_8) : -1;
    free(file_name);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                              compress ? DEFLATE_LEVEL : 0) != 0)
        return failure(m->w, zip);
    return FR_OK;
}

static fr_status write_archive(writer *w, fr_contents c, member *members) {
    zip_source_t *output = zip_source_function_create(serve_output, w, NULL);
    zip_t *zip = output ? zip_open_from_source(output, ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) {
        zip_source_free(output);
        return out_of_memory();
    }
    fr_status status = FR_OK;
    for (size_t i = 0; status == FR_OK && i < c.count; i++) {
        members[i] = (member){w, c.arrays[i].array};
        status = add_member(zip, c.arrays[i].name, &members[i], c.format == FR_NPZ_COMPRESSED);
    }
    if (status == FR_OK && zip_close(zip) != 0) status = failure(w, zip);
    if (status != FR_OK) zip_discard(zip);
    return status == FR_OK ? w->status : status;
}

fr_status npz_write(FILE *file, fr_contents contents) {
    static const char empty[22] = "PK\5\6"; /* which libzip declines to write */
    if (contents.count == 0) return write_bytes(file, empty, sizeof empty);

    member *members = new_items(contents.count, sizeof *members);
    if (!members) return FR_ERROR_MEMORY;
    /* Zip's earliest date, so that equal arrays give equal files. */
    writer w = {file, .date = mktime(&(struct tm){.tm_year = 80, .tm_mday = 1, .tm_isdst = -1})};
    fr_status status = write_archive(&w, contents, members);
    free(w.elements.buffer);
    free(members);
    return status;
}
