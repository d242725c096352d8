/* Picks cases by name, sample and shard, and runs each between a set-up and a check for leaks. */
#include "support/test.h"

#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CASES = 1024, NAME_BYTES = 128, TEXT_BYTES = 1024, EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

typedef struct named_case {
    test_case test;
    char name[NAME_BYTES];
} named_case;

typedef struct scratch_block {
    struct scratch_block *next;
    max_align_t data[];
} scratch_block;

static named_case cases[MAX_CASES];
static int case_count;

static struct {
    bool sample, list;
    uint64_t shard, shards;
    fr_device device;
    size_t skipped;
} run = {.shards = 1};

static struct {
    fr_scope scope;
    uint64_t active_bytes;
    scratch_block *scratch;
    rng rng;
} current;

void register_case(test_case c) {
    if (case_count == MAX_CASES) abort();
    named_case *entry = &cases[case_count++];
    const char *slash = strrchr(c.file, '/');
    const char *stem = slash ? slash + 1 : c.file;
    entry->test = c;
    snprintf(entry->name, NAME_BYTES, "%.*s.%s", (int)strcspn(stem, "."), stem, c.function);
}

fr_device device_under_test(void) {
    return run.device;
}

bool is_sample(void) {
    return run.sample;
}

bool is_my_turn(uint64_t index) {
    return index % run.shards == run.shard;
}

uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 0) : fallback;
}

rng *case_rng(void) {
    return &current.rng;
}

void *scratch(size_t bytes) {
    scratch_block *block = calloc(1, sizeof *block + bytes);
    if (!block) fail_at(HERE, "no memory for %zu bytes", bytes);
    block->next = current.scratch;
    current.scratch = block;
    return block->data;
}

void scratch_release(const void *memory) {
    for (bool found = false; current.scratch && !found;) {
        scratch_block *block = current.scratch;
        found = (const void *)block->data == memory;
        current.scratch = block->next;
        free(block);
    }
}

const char *formatted(const char *format, ...) {
    char *text = scratch(TEXT_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

const char *ints_text(fr_ints ints) {
    const char *text = "";
    for (int i = 0; i < ints.count; i++)
        text = formatted("%s%s%" PRId64, text, i ? "," : "", ints.data[i]);
    return formatted("[%s]", text);
}

/* ---- Verdicts ---- */

void skip_because(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("skipped: ");
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    run.skipped++;
    skip();
    abort(); /* cmocka has jumped away */
}

void fail_at(place at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    _fail(at.file, at.line);
    abort();
}

void check_status(place at, fr_status actual, fr_status expected, const char *words) {
    const char *message = actual == FR_OK ? "no error" : fr_last_error();
    if (actual != expected) fail_at(at, "status %d (%s), expected %d", actual, message, expected);
    while (*words) {
        size_t length = strcspn(words, " ");
        if (!memmem(message, strlen(message), words, length))
            fail_at(at, "\"%s\" does not mention \"%.*s\"", message, (int)length, words);
        words += length + (words[length] == ' ');
    }
}

/* ---- Running ---- */

static uint64_t bytes_in_use(void) {
    fr_synchronize(NULL);
    return fr_get_stats().active_bytes;
}

static int set_up(void **state) {
    (void)state;
    current.active_bytes = bytes_in_use();
    current.rng = (rng){setting("FERRULE_TEST_SEED", 0)};
    current.scope = fr_scope_open();
    return 0;
}

static void run_case(void **state) {
    ((const test_case *)*state)->run();
}

static int tear_down(void **state) {
    (void)state;
    fr_scope_close(current.scope, NULL);
    fr_set_default_stream(NULL);
    fr_set_fusion(true);
    uint64_t after = bytes_in_use();
    scratch_release(NULL);
    if (after <= current.active_bytes) return 0;
    printf("the case leaked %" PRIu64 " bytes of buffers\n", after - current.active_bytes);
    return 1;
}

static bool parse_options(int argc, char **argv) {
    static const struct option options[] = {{"sample", no_argument, NULL, 's'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"shard", required_argument, NULL, 'n'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *slash = NULL;
        switch (option) {
        case 's': run.sample = true; break;
        case 'l': run.list = true; break;
        case 'n':
            run.shard = strtoull(optarg, &slash, 10);
            run.shards = *slash == '/' ? strtoull(slash + 1, NULL, 10) : 0;
            break;
        default: return false;
        }
    }
    return run.shard < run.shards;
}

static bool matches(const char *name, char **patterns, int count) {
    for (int i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0) return true;
    return count == 0;
}

/* A GPU or an instruction set may be missing. The plain CPU may not. */
static int report_missing_device(void) {
    const char *name = getenv("FERRULE_DEVICE");
    bool optional = getenv("FERRULE_CPU_ISA") || (name && strcmp(name, "cpu") != 0);
    bool skipped = optional && fr_last_status() == FR_ERROR_DEVICE;
    printf("%s: %s\n", skipped ? "skipped" : "failed", fr_last_error());
    return skipped ? EXIT_SKIPPED : EXIT_FAILURE;
}

int run_cases(int argc, char **argv) {
    if (!parse_options(argc, argv)) {
        fprintf(stderr, "usage: %s [--list] [--sample] [--shard I/N] [PATTERN...]\n", argv[0]);
        return EXIT_USAGE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);

    static struct CMUnitTest picked[MAX_CASES];
    size_t count = 0, matched = 0;
    for (named_case *c = cases; c < cases + case_count; c++) {
        if (!matches(c->name, argv + optind, argc - optind)) continue;
        if (run.sample && !(c->test.flags & IN_SAMPLE)) continue;
        if (!is_my_turn(matched++) && !(c->test.flags & EVERY_SHARD)) continue;
        picked[count++] = (struct CMUnitTest){c->name, run_case, set_up, tear_down, &c->test};
        if (run.list) puts(c->name);
    }
    if (!matched) fprintf(stderr, "no case matches\n");
    if (!matched || run.list) return matched ? EXIT_SUCCESS : EXIT_USAGE;

    const fr_stream *stream = fr_default_stream();
    if (!stream) return report_missing_device();
    run.device = fr_stream_device(stream);
    if (_cmocka_run_group_tests(fr_device_name(run.device), picked, count, NULL, NULL) != 0)
        return EXIT_FAILURE;
    return count > 0 && run.skipped == count ? EXIT_SKIPPED : EXIT_SUCCESS;
}
