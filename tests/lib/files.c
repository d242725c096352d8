/* Files for the tests. */
#include "files.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char root[PATH_MAX];

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) {
    nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *new_folder(void) {
    if (root[0] == '\0') {
        const char *temporary = getenv("TMPDIR");
        snprintf(root, sizeof root, "%s/ferrule-XXXXXX", temporary ? temporary : "/tmp");
        assert_non_null(mkdtemp(root));
        atexit(remove_root);
    }
    const char *folder = mkdtemp((char *)formatted("%s/XXXXXX", root));
    assert_non_null(folder);
    return folder;
}

const char *write_bytes(const char *folder, const char *name, const void *data, size_t bytes) {
    const char *path = formatted("%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
    return path;
}

static void copy_requoted(char *to, const char *text) {
    for (; *text; text++) *to++ = *text == '\'' ? '"' : *text;
}

const char *write_text(const char *folder, const char *name, const char *text) {
    char *contents = scratch(strlen(text) + 1);
    copy_requoted(contents, text);
    return write_bytes(folder, name, contents, strlen(text));
}

const char *write_safetensors(const char *folder, const char *name, const char *header,
                              const void *data, size_t bytes) {
    uint64_t length = strlen(header);
    char *contents = scratch(sizeof length + length + bytes);
    memcpy(contents, &length, sizeof length);
    copy_requoted(contents + sizeof length, header);
    if (data) memcpy(contents + sizeof length + length, data, bytes);
    return write_bytes(folder, name, contents, sizeof length + length + bytes);
}
