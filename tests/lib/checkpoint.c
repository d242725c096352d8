/* safetensors files: whole, sharded, changed while open, and damaged. */
#include "files.h"

#include <ferrule/io.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const float values[] = {1, 2, 3, 4, 5, 6, 7}, others[] = {7, 6, 5, 4, 3, 2, 1};
static const char header[] = "{'b':{'dtype':'F32','shape':[2,3],'data_offsets':[4,28]},"
                             "'__metadata__':{'format':'pt'},"
                             "'a':{'dtype':'F32','shape':[],'data_offsets':[0,4]}}  ";

static const char *write_sample(const char *folder, const char *name, const float *data) {
    return write_safetensors(folder, name, header, data, sizeof values);
}

static void assert_holds(fr_array *a, const float *expected, int count) {
    float actual[LENGTH(values)];
    assert_ok(fr_read(a, actual, count * sizeof(float)));
    assert_memory_equal(actual, expected, count * sizeof(float));
}

static fr_status try_open(const char *path) {
    fr_checkpoint *checkpoint = fr_checkpoint_open(path);
    fr_status status = status_of(checkpoint);
    fr_checkpoint_close(checkpoint);
    return status;
}

/* A lazy array that has outlived its checkpoint. */
static fr_array *get(const char *path, const char *name) {
    fr_checkpoint *checkpoint = fr_checkpoint_open(path);
    fr_array *a = fr_checkpoint_get(checkpoint, name);
    fr_checkpoint_close(checkpoint);
    return a;
}

TEST(lists_and_reads_tensors) {
    const char *folder = new_folder();
    write_sample(folder, "model.safetensors", values);
    fr_checkpoint *checkpoint = fr_checkpoint_open(folder);
    assert_int_equal(fr_checkpoint_count(checkpoint), 2);
    assert_string_equal(fr_checkpoint_name(checkpoint, 0), "a");
    assert_string_equal(fr_checkpoint_name(checkpoint, 1), "b");
    assert_null(fr_checkpoint_name(checkpoint, 2));
    assert_false(fr_checkpoint_has(checkpoint, "__metadata__"));
    assert_refused(fr_checkpoint_get(checkpoint, "c"), "model.safetensors no tensor c");
    assert_holds(fr_checkpoint_get(checkpoint, "a"), values, 1);
    fr_checkpoint_close(checkpoint);

    uint64_t before = fr_get_stats().active_bytes;
    fr_array *b = get(folder, "b");
    assert_string_equal(ints_text(fr_shape(b)), ints_text(FR_SHAPE(2, 3)));
    assert_true(fr_get_stats().active_bytes <= before);
    assert_holds(b, values + 1, 6);
}

TEST(a_file_changed_in_place_is_an_error) {
    const char *folder = new_folder(), *path = write_sample(folder, "x", values);
    fr_array *early = get(path, "b");
    assert_ok(fr_eval(early));
    for (int i = 0; i < 5; i++) { /* each write follows the last at once, and keeps the size */
        fr_array *late = get(write_sample(folder, "x", values), "b");
        write_sample(folder, "x", others);
        assert_fails(fr_eval(late), FR_ERROR_IO, "/x changed");
    }
    fr_array *cut = get(path, "b");
    assert_int_equal(truncate(path, 10), 0);
    assert_fails(fr_eval(cut), FR_ERROR_IO, "/x changed");
    assert_holds(early, values + 1, 6);
}

TEST(a_replaced_file_keeps_its_values) {
    const char *folder = new_folder(), *path = write_sample(folder, "x", values);
    fr_array *b = get(path, "b");
    assert_int_equal(rename(write_sample(folder, "y", others), path), 0);
    assert_holds(b, values + 1, 6);
    assert_holds(get(path, "b"), others + 1, 6);
}

static const char *write_index(const char *folder, const char *map) {
    return write_text(folder, "model.safetensors.index.json", formatted("{'weight_map':%s}", map));
}

TEST(shards) {
    const char *folder = new_folder();
    write_sample(folder, "one", values);
    write_sample(folder, "same", values);
    write_safetensors(folder, "two", "{'c':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}",
                      others, 8);
    const char *index = write_index(folder, "{'a':'one','c':'two','b':'one'}");
    assert_holds(get(folder, "b"), values + 1, 6);
    assert_holds(get(index, "c"), others, 2);

    assert_fails(try_open(write_index(folder, "{'a':'three'}")), FR_ERROR_IO, "three No such");
    const char *const bad[][2] = {
        {"{'a':'one','d':'two'}", "tensor d not shard two"},
        {"{'a':'one','b':'same'}", "two shards"},
        {"{'a':'../one'}", "plain file name"},
        {"{'a':1}", "plain file name"},
        {"[]", "weight_map"},
        {"{'a':", "JSON"},
    };
    for (int i = 0; i < LENGTH(bad); i++)
        assert_fails(try_open(write_index(folder, bad[i][0])), FR_ERROR_FORMAT, bad[i][1]);
}

TEST(bad_headers_name_the_cause) {
    const struct {
        const char *dtype, *shape, *offsets, *words;
    } cases[] = {
        {"'F8_E4M3'", "[8]", "[0,8]", "tensor w unsupported dtype F8_E4M3"},
        {"null", "[8]", "[0,8]", "dtype missing"},
        {"'U8'", "8", "[0,8]", "shape"},
        {"'U8'", "[-2,-4]", "[0,8]", "shape"},
        {"'U8'", "[8.5]", "[0,8]", "shape"},
        {"'U8'", "[4294967296,4294967296]", "[0,0]", "too large"},
        {"'U8'", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,8]", "[0,8]", "more than 16 axes"},
        {"'U8'", "[8]", "[0]", "data_offsets"},
        {"'U8'", "[8]", "[8,0]", "data_offsets"},
        {"'U8'", "[8]", "[9223372036854775799,9223372036854775807]", "data_offsets"},
        {"'F32'", "[8]", "[0,8]", "needs 32 span 8"},
        {"'U8'", "[4]", "[4,8]", "gap"},
        {"'U8'", "[4]", "[0,4]", "4 stray bytes"},
        {"'U8'", "[9]", "[0,9]", "truncated"},
        {"'U8'", "[8]", "[0,8]},'v':{'dtype':'U8','shape':[2],'data_offsets':[6,8]", "overlaps"},
        {"'U8'", "[8]", "[0,8]},'w':{'dtype':'U8'", "duplicate"},
        {"'U8'", "[8]", "[0,8", "header JSON"},
    };
    const char *folder = new_folder();
    for (int i = 0; i < LENGTH(cases); i++) {
        const char *text = formatted("{'w':{'dtype':%s,'shape':%s,'data_offsets':%s}}",
                                     cases[i].dtype, cases[i].shape, cases[i].offsets);
        assert_fails(try_open(write_safetensors(folder, "bad.bin", text, NULL, 8)), FR_ERROR_FORMAT,
                     formatted("bad.bin %s", cases[i].words));
    }
}

TEST(other_files_are_named) {
    const char *const cases[][2] = {
        {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"},
        {"PK\3\4 and the rest", "zip PyTorch"},
        {"GGUF and the rest", "GGUF"},
        {"<!DOCTYPE html>", "web page"},
        {"12345678{} has too long a header", "not a safetensors file"},
        {"", "truncated"},
    };
    const char *folder = new_folder();
    for (int i = 0; i < LENGTH(cases); i++)
        assert_fails(try_open(write_text(folder, "x", cases[i][0])), FR_ERROR_FORMAT, cases[i][1]);
    assert_fails(try_open(folder), FR_ERROR_IO, "neither model.safetensors");
    assert_fails(try_open(NULL), FR_ERROR_VALUE, "NULL");
    assert_fails(fr_check(get(formatted("%s/absent", folder), "a")), FR_ERROR_IO, "absent No such");
}

TEST(every_truncation_is_noticed) {
    const char *path = write_sample(new_folder(), "x", values);
    for (off_t size = 8 + strlen(header) + sizeof values - 1; size >= 0; size -= 3) {
        assert_int_equal(truncate(path, size), 0);
        assert_fails(try_open(path), FR_ERROR_FORMAT, "truncated");
    }
}

TEST(a_mutated_header_is_refused_or_readable) {
    const char *folder = new_folder();
    for (int i = 0; i < 100; i++) {
        char *text = (char *)formatted("%s", header);
        text[rng_below(case_rng(), (int)strlen(text))] = RNG_PICK(case_rng(), "0129-,:[]{}'e. ");
        fr_checkpoint *c = fr_checkpoint_open(write_safetensors(folder, "x", text, values, 28));
        if (!c) assert_fails(fr_last_status(), FR_ERROR_FORMAT, "/x");
        for (size_t j = 0; j < fr_checkpoint_count(c); j++)
            assert_ok(fr_eval(fr_checkpoint_get(c, fr_checkpoint_name(c, j))));
        fr_checkpoint_close(c);
    }
}
