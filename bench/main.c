/* ferrule_bench: Ferrule's side of the benchmark. Alone, it prints a line for each row.
 *
 * The driver (python -m bench) asks it to describe the rows for the peers, and then to serve. */
#include "measure.h"

#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: ferrule_bench [OPTION]... [PATTERN]...\n"
    "Checks and times the rows that match a pattern ('gemv*', 'odd_*', 'ceilings'), or all rows,\n"
    "on the device that FERRULE_DEVICE names.\n"
    "  --set cpu|gpu  the shapes and dtypes (default: by the device)\n"
    "  --seed N       of the odd shapes (default 1)\n"
    "  --shrink N     divide long lengths by N\n"
    "  --check        only check the results\n"
    "  --list         print the rows' names\n"
    "  --describe     print the rows as JSON\n"
    "  --serve        answer each name on stdin with a line of JSON\n";

enum { EXIT_USAGE = 2 };

typedef struct session {
    row_options options;
    row rows[MAX_ROWS];
    int count;
    bool check_only;
    char **patterns; /* ends with NULL */
} session;

/* ---- For people ---- */

static bool wanted(const session *s, const char *name) {
    for (char **pattern = s->patterns; *pattern; pattern++)
        if (!fnmatch(*pattern, name, 0)) return true;
    return !*s->patterns;
}

static int list(const session *s) {
    for (int i = 0; i < s->count; i++) printf("%-20s %s\n", s->rows[i].name, s->rows[i].title);
    return EXIT_SUCCESS;
}

static fr_status print_ceilings(const session *s) {
    ceilings rates;
    if (measure_ceilings(s->options.shrink, &rates)) return fr_last_status();
    printf("CPU ceilings: read %.1f GB/s, copy %.1f GB/s\n", rates.read / 1e9, rates.copy / 1e9);
    return FR_OK;
}

static fr_status print_row(const row *r, bool timed) {
    printf("%-20s %-8s %6" PRId64 " x %-6" PRId64, r->name, fr_dtype_name(r->dtype), r->m, r->n);
    measurement m = {0};
    if (measure_row(r, timed, &m)) return fr_last_status();
    printf(" kernels: %d", m.kernels);
    if (timed) printf(" %11.3f us", m.seconds * 1e6);
    if (timed && r->formula->memory_bound)
        printf(" %8.1f GB/s", (row_bytes_read(r) + row_bytes_written(r)) / m.seconds / 1e9);
    putchar('\n');
    return FR_OK;
}

static int failure(fr_status status) {
    if (status) printf(" failed: %s\n", fr_last_error());
    return status != FR_OK;
}

static int print_rows(const session *s) {
    int ran = 0, failed = 0;
    if (wanted(s, "ceilings") && (*s->patterns || !(s->options.gpu_set || s->check_only))) {
        ran++;
        failed += failure(print_ceilings(s));
    }
    for (int i = 0; i < s->count; i++) {
        if (!wanted(s, s->rows[i].name)) continue;
        ran++;
        failed += failure(print_row(&s->rows[i], !s->check_only));
    }
    if (!ran) fputs("ferrule_bench: no row matches; see --list\n", stderr);
    return !ran ? EXIT_USAGE : failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* ---- For the driver ---- */

static int print_json(json_t *value) {
    bool failed = !value || json_dumpf(value, stdout, JSON_COMPACT) || putchar('\n') == EOF;
    json_decref(value);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static json_t *describe_operand(const row *r, int k) {
    layout of = r->formula->operands[k];
    json_t *list = json_array();
    if (of == INDICES_M) {
        for (int64_t i = 0; i < r->m; i++)
            json_array_append_new(list, json_integer(row_index(r, i)));
        return json_pack("{so}", "indices", list);
    }
    int64_t lengths[2];
    fr_ints shape = row_shape(r, of, lengths);
    for (int i = 0; i < shape.count; i++) json_array_append_new(list, json_integer(lengths[i]));
    return json_pack("{so sI}", "shape", list, "offset", (json_int_t)pattern_offset(k));
}

static json_t *describe_row(const row *r) {
    static const char *const ENDINGS[] = {"evaluate", "read", "discard"};
    const formula *f = r->formula;
    json_t *operands = json_array(), *positions = json_array(), *expected = json_array();
    for (int k = 0; k < OPERANDS && f->operands[k] != ABSENT; k++)
        json_array_append_new(operands, describe_operand(r, k));
    for (int i = 0; i < SAMPLES; i++) {
        int64_t at = row_sample_position(r, i);
        json_array_append_new(positions, json_integer(at));
        json_array_append_new(expected, json_real(f->expect(r, at)));
    }
    return json_pack("{ss ss ss ss ss s[II] sb sI sI so so so sf}", "name", r->name, "title",
                     r->title, "formula", f->name, "dtype", fr_dtype_name(r->dtype), "ending",
                     ENDINGS[f->ending], "shape", (json_int_t)r->m, (json_int_t)r->n,
                     "memory_bound", f->memory_bound, "bytes_read", (json_int_t)row_bytes_read(r),
                     "bytes_written", (json_int_t)row_bytes_written(r), "operands", operands,
                     "positions", positions, "expected", expected, "tolerance", row_tolerance(r));
}

static int describe(const session *s) {
    json_t *pattern = json_array(), *rows = json_array();
    for (int i = 0; i < PATTERN_LENGTH; i++)
        json_array_append_new(pattern, json_real(pattern_value(i)));
    for (int i = 0; i < s->count; i++) json_array_append_new(rows, describe_row(&s->rows[i]));
    return print_json(json_pack("{so so}", "pattern", pattern, "rows", rows));
}

/* NULL, with an error, on failure. */
static json_t *answer(const session *s, const char *name) {
    if (!strcmp(name, "ceilings")) {
        ceilings rates;
        if (measure_ceilings(s->options.shrink, &rates)) return NULL;
        return json_pack("{sf sf}", "read", rates.read, "copy", rates.copy);
    }
    for (int i = 0; i < s->count; i++) {
        if (strcmp(name, s->rows[i].name) != 0) continue;
        measurement m = {0};
        if (measure_row(&s->rows[i], true, &m)) return NULL;
        return json_pack("{sf si}", "seconds", m.seconds, "kernels", m.kernels);
    }
    fr_fail(FR_ERROR_VALUE, "no row is named '%s'", name);
    return NULL;
}

static int serve(const session *s) {
    fr_stream *stream = fr_default_stream();
    fr_device_info info = {.description = "no device"};
    if (stream) fr_device_query(fr_stream_device(stream), &info);
    int status = print_json(json_pack("{ss++}", "about", FR_VERSION, " on ", info.description));
    char name[64];
    while (!status && scanf("%63s", name) == 1) {
        json_t *reply = answer(s, name);
        status = print_json(reply ? reply : json_pack("{ss}", "error", fr_last_error()));
    }
    return status;
}

/* ---- Options ---- */

static bool parse_positive(const char *text, int64_t *value) {
    char *end;
    *value = strtoll(text, &end, 10);
    return !*end && *value > 0 && *value <= INT32_MAX;
}

int main(int argc, char **argv) {
    static const struct option OPTIONS[] = {
        {"set", required_argument, NULL, 't'},
        {"seed", required_argument, NULL, 'e'},
        {"shrink", required_argument, NULL, 'k'},
        {"list", no_argument, NULL, 'l'},
        {"describe", no_argument, NULL, 'd'},
        {"serve", no_argument, NULL, 's'},
        {"check", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int (*action)(const session *) = print_rows;
    const char *set = NULL;
    int64_t seed = 1, shrink = 1;
    bool valid = true, check_only = false;
    for (int option; valid && (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 't': set = optarg; break;
        case 'e': valid = parse_positive(optarg, &seed); break;
        case 'k': valid = parse_positive(optarg, &shrink); break;
        case 'c': check_only = true; break;
        case 'l': action = list; break;
        case 'd': action = describe; break;
        case 's': action = serve; break;
        case 'h': fputs(USAGE, stdout); return EXIT_SUCCESS;
        default: valid = false;
        }
    }
    if (!valid || (set && strcmp(set, "cpu") != 0 && strcmp(set, "gpu") != 0)) {
        fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    if (!set) {
        fr_stream *stream = fr_default_stream();
        if (!stream) {
            fprintf(stderr, "ferrule_bench: %s\n", fr_last_error());
            return EXIT_FAILURE;
        }
        set = fr_stream_device(stream) == FR_CPU ? "cpu" : "gpu";
    }

    setvbuf(stdout, NULL, _IOLBF, 0);
    session s = {.options = {!strcmp(set, "gpu"), seed, shrink},
                 .check_only = check_only,
                 .patterns = argv + optind};
    s.count = rows_list(s.options, s.rows);
    return action(&s);
}
