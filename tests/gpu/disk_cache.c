/* The disk cache of compiled kernels, in a folder of each case's own. */
#include "backend/gpu/disk_cache.h"
#include "support/test.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 20000, WRITERS = 4 };

static char root[64], folder[128];

static void start(void) {
    snprintf(root, sizeof root, "/tmp/ferrule-cache-XXXXXX");
    assert_non_null(mkdtemp(root));
    snprintf(folder, sizeof folder, "%s/kernels", root);
    setenv("FERRULE_CACHE_DIR", root, 1);
}

/* Also shows that nothing is left but entries. */
static void finish(void) {
    disk_cache_trim(0);
    assert_int_equal(rmdir(folder), 0);
    assert_int_equal(rmdir(root), 0);
}

static XXH128_hash_t key(int n) {
    return (XXH128_hash_t){.low64 = n};
}

static const char *path_of(int n) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%032x.kernel", folder, n);
    return path;
}

static void put(int n) {
    char data[SIZE];
    memset(data, n, SIZE);
    disk_cache_write(key(n), (blob){data, SIZE});
}

static bool has(int n) {
    char expected[SIZE];
    memset(expected, n, SIZE);
    blob found;
    if (!disk_cache_read(key(n), &found)) return false;
    bool same = found.size == SIZE && memcmp(found.data, expected, SIZE) == 0;
    free(found.data);
    if (!same) abort(); /* cmocka cannot fail from another thread */
    return true;
}

TEST(a_damaged_entry_is_a_miss) {
    start();
    assert_false(has(1));
    for (off_t size = 0; size <= SIZE; size += SIZE / 4) {
        put(1);
        assert_true(has(1));
        assert_int_equal(truncate(path_of(1), size), 0);
        assert_false(has(1));
    }
    put(1);
    int file = open(path_of(1), O_WRONLY);
    assert_int_equal(pwrite(file, "x", 1, 99), 1);
    close(file);
    assert_false(has(1));
    finish();
}

static void *write_and_read(void *misses) {
    for (int i = 0; i < 100; i++) {
        put(7);
        *(int *)misses += !has(7);
    }
    return NULL;
}

TEST(readers_never_see_half_a_write) {
    start();
    pthread_t threads[WRITERS];
    int misses[WRITERS] = {0};
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_and_read, &misses[i]), 0);
    for (int i = 0; i < WRITERS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < WRITERS; i++) assert_int_equal(misses[i], 0);
    finish();
}

TEST(trimming_keeps_what_was_used_last_and_what_is_not_ours) {
    start();
    for (int n = 1; n <= 10; n++) {
        put(n);
        assert_int_equal(utimensat(AT_FDCWD, path_of(n), (struct timespec[]){{n, 0}, {n, 0}}, 0),
                         0);
    }
    char stranger[256];
    snprintf(stranger, sizeof stranger, "%s/notes.kernel", folder);
    assert_int_equal(link(path_of(2), stranger), 0);
    assert_true(has(1));
    disk_cache_trim(5 * SIZE);
    for (int n = 1; n <= 10; n++) assert_int_equal(has(n), n == 1 || n >= 9);
    assert_int_equal(unlink(stranger), 0);
    finish();
}

TEST(a_folder_that_cannot_be_made_is_no_error) {
    setenv("FERRULE_CACHE_DIR", "/dev/null/cache", 1);
    put(1);
    assert_false(has(1));
    disk_cache_trim(0);
}
