/* An entry is a file named after its key: the binary, then a checksum of that and the key. It is
 * written under another name and then renamed, so any number of processes may share the folder. */
#include "backend/gpu/disk_cache.h"

#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32 };
static const char extension[] = ".kernel";

typedef struct entry {
    char name[64];
    int64_t size;
    time_t used;
} entry;

static bool find_folder(char path[PATH_MAX]) {
    static const char *const choices[][2] = {
        {"FERRULE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/ferrule"}, {"HOME", "/.cache/ferrule"}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const char *root = getenv(choices[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/kernels", root, choices[i][1]) < PATH_MAX;
    }
    return false;
}

static bool find_entry(char path[PATH_MAX], XXH128_hash_t key, const char *tail) {
    char folder[PATH_MAX];
    return find_folder(folder) &&
           snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s%s", folder, key.high64,
                    key.low64, extension, tail) < PATH_MAX;
}

static uint64_t checksum(XXH128_hash_t key, blob binary) {
    return XXH3_64bits_withSeed(binary.data, binary.size, key.low64);
}

static bool read_entry(FILE *file, XXH128_hash_t key, blob *binary) {
    struct stat facts;
    uint64_t sum;
    if (fstat(fileno(file), &facts) != 0) return false;
    if (facts.st_size <= (off_t)sizeof sum || facts.st_size > DISK_CACHE_BYTES) return false;
    binary->size = facts.st_size - sizeof sum;
    binary->data = malloc(binary->size);
    if (binary->data && fread(binary->data, binary->size, 1, file) == 1 &&
        fread(&sum, sizeof sum, 1, file) == 1 && sum == checksum(key, *binary))
        return true;
    free(binary->data);
    return false;
}

bool disk_cache_read(XXH128_hash_t key, blob *binary) {
    char path[PATH_MAX];
    FILE *file = find_entry(path, key, "") ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    bool found = read_entry(file, key, binary);
    if (found) futimens(fileno(file), NULL); /* the time of last use */
    fclose(file);
    return found;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void disk_cache_write(XXH128_hash_t key, blob binary) {
    char path[PATH_MAX], temporary[PATH_MAX];
    if (!find_entry(path, key, "") || !find_entry(temporary, key, ".XXXXXX")) return;
    make_parents(path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0) return;
    uint64_t sum = checksum(key, binary);
    bool written = write(file, binary.data, binary.size) == (ssize_t)binary.size &&
                   write(file, &sum, sizeof sum) == sizeof sum;
    if (close(file) != 0 || !written || rename(temporary, path) != 0) unlink(temporary);
}

/* An entry, or a temporary file that a dead process left. Nothing else is ours to remove. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, extension, strlen(extension)) == 0 &&
           strlen(name) < sizeof((entry){0}.name);
}

static int oldest_first(const void *a, const void *b) {
    time_t first = ((const entry *)a)->used, second = ((const entry *)b)->used;
    return (first > second) - (first < second);
}

void disk_cache_trim(int64_t limit) {
    char path[PATH_MAX];
    DIR *folder = find_folder(path) ? opendir(path) : NULL;
    if (!folder) return;
    VECTOR(entry) entries = {0};
    int64_t total = 0;
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat facts;
        if (!is_ours(file->d_name) || fstatat(dirfd(folder), file->d_name, &facts, 0) != 0)
            continue;
        entry e = {.size = facts.st_size, .used = facts.st_mtime};
        memcpy(e.name, file->d_name, strlen(file->d_name));
        if (!VECTOR_PUSH(entries, e)) break;
        total += e.size;
    }
    if (total > limit && entries.items) {
        qsort(entries.items, entries.count, sizeof(entry), oldest_first);
        for (size_t i = 0; i < entries.count && total > limit / 4 * 3; i++) {
            unlinkat(dirfd(folder), entries.items[i].name, 0);
            total -= entries.items[i].size;
        }
    }
    free(entries.items);
    closedir(folder);
}
