/* A zip archive whose members lazy arrays read, from any thread. */
#ifndef LIB_IO_ARCHIVE_H
#define LIB_IO_ARCHIVE_H

#include "file.h"

typedef struct archive archive;

fr_status archive_open(shared_file *file, archive **opened);
archive *archive_retain(archive *a);

/* NULL is ignored. */
void archive_release(archive *a);

const char *archive_path(const archive *a);
uint64_t archive_count(const archive *a);

/* These two are for the opener, before the archive is shared. `name` lives as long as it does. */
fr_status archive_member(archive *a, uint64_t member, const char **name, int64_t *size);
void archive_rest(archive *a); /* lets go of what the last read has buffered */

/* Cheap if it continues the last read. One that reaches the member's end checks its CRC. */
fr_status archive_read(archive *a, uint64_t member, int64_t offset, size_t bytes,
                       void *destination);

#endif
