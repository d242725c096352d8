/* Saving and loading again, in every format, and what becomes of the file that was there. */
#include "files.h"

#include <ferrule/io.h>

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const fr_format formats[] = {FR_SAFETENSORS, FR_NPY, FR_NPZ, FR_NPZ_COMPRESSED};

static const char *new_path(void) {
    return formatted("%s/x", new_folder());
}

static fr_status save(const char *path, fr_format format, fr_array *a) {
    return fr_save_contents(path, (fr_contents){format, &(fr_named_array){"", a}, .count = 1});
}

static fr_array *load(const char *path, fr_format format) {
    fr_checkpoint *c = fr_checkpoint_open_as(path, format);
    fr_array *a = fr_checkpoint_get(c, "");
    fr_checkpoint_close(c);
    return a;
}

static fr_array *noise(fr_ints shape, fr_dtype dtype) {
    size_t bytes = fr_nbytes(fr_zeros(shape, dtype));
    uint8_t *data = scratch(bytes + 1);
    for (size_t i = 0; i < bytes; i++) data[i] = rng_below(case_rng(), dtype == FR_BOOL ? 2 : 100);
    return fr_from_data(data, shape, dtype);
}

static void assert_same(fr_array *actual, fr_array *expected) {
    size_t bytes = fr_nbytes(expected);
    char *data = scratch(2 * bytes + 1);
    assert_ok(fr_read(actual, data, bytes));
    assert_ok(fr_read(expected, data + bytes, bytes));
    assert_int_equal(fr_dtype_of(actual), fr_dtype_of(expected));
    assert_string_equal(ints_text(fr_shape(actual)), ints_text(fr_shape(expected)));
    assert_true(memcmp(data, data + bytes, bytes) == 0);
    scratch_release(data);
}

static int count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    assert_non_null(listing);
    int count = 0;
    while (readdir(listing)) count++;
    closedir(listing);
    return count - 2;
}

TEST(every_dtype_comes_back) {
    const fr_ints shapes[] = {FR_NONE, FR_SHAPE(3), FR_SHAPE(2, 0, 3), FR_SHAPE(2, 1, 5)};
    for (int f = 0; f < LENGTH(formats); f++)
        for (fr_dtype dtype = 0; dtype < FR_DTYPE_COUNT; dtype++) {
            const char *path = new_path();
            fr_array *a = noise(shapes[(f + dtype) % LENGTH(shapes)], dtype);
            assert_ok(save(path, formats[f], a));
            assert_same(load(path, formats[f]), a);
        }
}

SAMPLED_TEST(views_are_saved_without_a_second_copy) {
    fr_array *a = noise(FR_SHAPE(3, 301, 701), FR_FLOAT32);
    fr_array *views[] = {a, fr_transpose(a), fr_swapaxes(a, 1, 2),
                         fr_slice(a, FR_INTS(2), FR_INTS(0), FR_INTS(-1))};
    assert_ok(fr_eval_all(views, LENGTH(views)));
    for (int i = 0; i < LENGTH(views); i++) {
        const char *path = new_path();
        fr_reset_peak_memory();
        uint64_t before = fr_get_stats().active_bytes;
        assert_ok(save(path, formats[i], views[i]));
        assert_in_range(fr_get_stats().peak_bytes, 0, before + fr_nbytes(a) / 2);
        assert_same(load(path, formats[i]), views[i]);
    }
}

TEST(host_data_is_only_for_dense_values_on_the_cpu) {
    fr_array *a = fr_reshape(fr_arange(0, 6, 1, FR_INT32), FR_SHAPE(3, 2));
    fr_array *views[] = {fr_slice_axis(a, 0, 1, 3), fr_transpose(a), fr_slice_axis(a, 0, 0, 0)};
    assert_null(fr_host_data(views[0]));
    assert_ok(fr_eval_all(views, LENGTH(views)));
    assert_int_equal(fr_device_of(views[0]), device_under_test());
    const int32_t *data = fr_host_data(views[0]);
    assert_true(device_under_test() == FR_CPU ? data && data[0] == 2 && data[3] == 5 : !data);
    assert_true(!fr_host_data(views[1]) && !fr_host_data(views[2]) && !fr_host_data(NULL));
}

TEST(names_and_metadata) {
    const char *path = formatted("%s.npz", new_path());
    fr_named_array arrays[] = {{"é/層\"😀", noise(FR_SHAPE(3), FR_INT8)},
                               {"a.npy", noise(FR_SHAPE(2), FR_INT64)}};
    assert_ok(fr_save_contents(path, (fr_contents){FR_NPZ, arrays, .count = 2}));
    fr_checkpoint *c = fr_checkpoint_open(path);
    for (int i = 0; i < 2; i++) assert_same(fr_checkpoint_get(c, arrays[i].name), arrays[i].array);
    assert_null(fr_checkpoint_metadata(c, 0));
    fr_checkpoint_close(c);

    fr_metadata metadata[] = {{"ключ", "a\0b", 3}, {.key = "format", .value = "mlx"}};
    assert_ok(fr_save_contents(path, (fr_contents){FR_SAFETENSORS, arrays, 2, metadata, 2}));
    c = fr_checkpoint_open_as(path, FR_SAFETENSORS);
    for (int i = 0; i < 2; i++) {
        assert_same(fr_checkpoint_get(c, arrays[i].name), arrays[i].array);
        const fr_metadata *item = fr_checkpoint_metadata(c, i);
        assert_string_equal(item->key, metadata[i].key);
        assert_int_equal(item->value_bytes, 3);
        assert_memory_equal(item->value, metadata[i].value, 3);
    }
    assert_null(fr_checkpoint_metadata(c, 2));
    fr_checkpoint_close(c);
}

TEST(bad_contents_are_refused) {
    const char *folder = new_folder(), *path = formatted("%s/x", folder);
    fr_array *a = fr_int(1);
    const fr_named_array named[] = {
        {"a", a}, {"a", a}, {"\xff", a}, {NULL, a}, {"__metadata__", a}};
    const fr_metadata metadata[] = {{"k", "\xff", 0}, {"k", NULL, 0}};
    const struct {
        fr_contents contents;
        const char *words;
    } cases[] = {
        {{FR_NPZ, named, 2, NULL, 0}, "a twice"},
        {{FR_NPZ, named + 2, 1, NULL, 0}, "UTF-8"},
        {{FR_NPZ, named + 3, 1, NULL, 0}, "NULL"},
        {{FR_NPZ, NULL, 1, NULL, 0}, "NULL"},
        {{FR_NPZ, named, 1, metadata, 1}, "only safetensors"},
        {{FR_NPY, named, 2, NULL, 0}, "one array"},
        {{FR_SAFETENSORS, named + 4, 1, NULL, 0}, "reserves"},
        {{FR_SAFETENSORS, named, 1, metadata, 1}, "metadata UTF-8"},
        {{FR_SAFETENSORS, named, 1, metadata + 1, 1}, "NULL"},
        {{9, named, 1, NULL, 0}, "format"},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        assert_fails(fr_save_contents(path, cases[i].contents), FR_ERROR_VALUE, cases[i].words);
    assert_fails(fr_save(NULL, a), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_save(path, NULL), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_save(folder, a), FR_ERROR_IO, "directory");
    assert_fails(fr_save(formatted("%s/y", path), a), FR_ERROR_IO, "x/y No such");
    assert_int_equal(count_entries(folder), 0);
}

TEST(arrays_from_the_old_file_keep_their_values) {
    fr_array *old = noise(FR_SHAPE(50), FR_INT32), *new = noise(FR_SHAPE(50), FR_INT32);
    for (int f = 0; f < LENGTH(formats); f++) {
        const char *path = new_path();
        assert_ok(save(path, formats[f], old));
        assert_ok(save(path, formats[f], load(path, formats[f])));
        fr_array *lazy = load(path, formats[f]);
        assert_ok(save(path, formats[f], new));
        assert_same(lazy, old);

        lazy = load(path, formats[f]);
        assert_int_equal(truncate(path, 20), 0);
        assert_fails(fr_eval(lazy), FR_ERROR_IO, "/x changed");
    }
}

static struct rlimit lower_limit(int resource, rlim_t value) {
    struct rlimit before;
    assert_int_equal(getrlimit(resource, &before), 0);
    assert_int_equal(setrlimit(resource, &(struct rlimit){value, before.rlim_max}), 0);
    return before;
}

/* A limit on the size of files stands for a full disk. */
static fr_status save_with_room(rlim_t room, const char *path, fr_format format, fr_array *a) {
    assert_ok(fr_eval(a));
    void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
    struct rlimit before = lower_limit(RLIMIT_FSIZE, room);
    fr_status status = save(path, format, a);
    setrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, handler);
    return status;
}

TEST(a_failure_loses_nothing) {
    fr_array *old = noise(FR_SHAPE(5), FR_INT32), *large = noise(FR_SHAPE(50000), FR_INT32);
    for (int f = 0; f < LENGTH(formats); f++) {
        const char *folder = new_folder(), *path = formatted("%s/x", folder);
        assert_ok(save(path, formats[f], old));
        assert_fails(save(path, formats[f], fr_add(old, large)), FR_ERROR_VALUE, "broadcast");
        assert_fails(save_with_room(70000, path, formats[f], large), FR_ERROR_IO, "/x too large");
        assert_fails(save_with_room(20, path, formats[f], old), FR_ERROR_IO, "/x too large");
        assert_same(load(path, formats[f]), old);
        assert_int_equal(count_entries(folder), 1);
    }
}

static mode_t mode_of(const char *path) {
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

TEST(permissions_and_links_are_kept) {
    const char *folder = new_folder();
    const char *path = formatted("%s/x", folder), *link = formatted("%s/link", folder);
    assert_int_equal(symlink("x", link), 0);
    mode_t mask = umask(027);
    assert_ok(fr_save(link, fr_int(1)));
    assert_int_equal(mode_of(path), S_IFREG | 0640);
    assert_int_equal(chmod(path, 0664), 0);
    assert_ok(fr_save(link, fr_int(2)));
    umask(mask);
    assert_int_equal(mode_of(path), S_IFREG | 0664);
    assert_true(S_ISLNK(mode_of(link)));
    assert_same(fr_load(path), fr_int(2));

    assert_true(unlink(path) == 0 && symlink(link, path) == 0);
    assert_fails(fr_save(link, fr_int(3)), FR_ERROR_IO, "symbolic links");
}

TEST(a_pipe_is_written_and_not_replaced) {
    const char *path = new_path();
    assert_int_equal(mkfifo(path, 0600), 0);
    FILE *pipe = fopen(path, "r+");
    assert_ok(fr_save(path, fr_int(1)));
    assert_true(S_ISFIFO(mode_of(path)));
    assert_int_equal(fgetc(pipe), 0x93);
    assert_fails(save(path, FR_NPZ, fr_int(1)), FR_ERROR_IO, "seek");
    fclose(pipe);
}

TEST(more_files_than_descriptors) {
    const char *path = new_path();
    fr_array *numbers[200], *loaded[200];
    for (int i = 0; i < LENGTH(numbers); i++) numbers[i] = noise(FR_SHAPE(2), FR_INT32);
    int open_before = count_entries("/proc/self/fd");
    struct rlimit before = lower_limit(RLIMIT_NOFILE, 2 * open_before + 20);
    for (int i = 0; i < LENGTH(numbers); i++) {
        fr_status status = save(path, formats[i % 4], numbers[i]);
        loaded[i] = status == FR_OK ? load(path, formats[i % 4]) : fr_error_array();
        unlink(path);
    }
    setrlimit(RLIMIT_NOFILE, &before);
    for (int i = 0; i < LENGTH(numbers); i++) assert_same(loaded[i], numbers[i]);
    assert_in_range(count_entries("/proc/self/fd"), 0, open_before);
}

/* The contents of a file that holds `a`. */
static char *contents_of(fr_format format, fr_array *a, size_t *size) {
    FILE *file = tmpfile();
    assert_ok(fr_write_contents(file, (fr_contents){format, &(fr_named_array){"", a}, .count = 1}));
    *size = (size_t)ftell(file);
    char *data = scratch(*size);
    rewind(file);
    assert_int_equal(fread(data, 1, *size, file), *size);
    fclose(file);
    return data;
}

static fr_array *from_bytes(const char *data, size_t size, fr_format format) {
    fr_checkpoint *c = fr_checkpoint_from_bytes(data, size, format, NULL);
    fr_array *a = fr_checkpoint_get(c, c && fr_checkpoint_count(c) ? fr_checkpoint_name(c, 0) : "");
    fr_checkpoint_close(c);
    return a;
}

TEST(damage_is_refused_or_harmless) {
    fr_array *a = noise(FR_SHAPE(2, 3), FR_INT16);
    for (int f = 0; f < LENGTH(formats); f++) {
        size_t size;
        char *data = contents_of(formats[f], a, &size);
        assert_same(from_bytes(data, size, formats[f]), a);
        for (size_t i = 0; i < size; i++) {
            assert_fails(fr_check(from_bytes(data, i, formats[f])), FR_ERROR_FORMAT, "truncated");
            char flip = (char)(1 + rng_below(case_rng(), 255));
            data[i] ^= flip;
            fr_array *changed = from_bytes(data, size, formats[f]);
            data[i] ^= flip;
            fr_status status = fr_eval(changed);
            if (status != FR_OK) {
                assert_fails(status, FR_ERROR_FORMAT, "memory");
            } else if (formats[f] >= FR_NPZ) { /* which has a checksum */
                assert_same(changed, a);
            }
        }
    }
}
