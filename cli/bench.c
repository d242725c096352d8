/* `ferrule bench`: wall time through the public API, on a prompt of random tokens.
 *
 * Prefill lasts until the first new token has been read, and decoding is the steps after that. Stop
 * tokens are ignored. Speeds are medians of the runs that follow one to warm up. */
#include "cli.h"

/* The first steps of decoding may compile kernels and build plans; later ones are counted. */
enum { SETTLING_STEPS = 4 };

typedef struct run {
    double prefill_seconds, decode_seconds;
    size_t cache_bytes;
    fr_stats prefilled, settled, finished;
} run;

static fr_status time_generator(fr_generator *generator, int64_t steps, run *r) {
    uint32_t token;
    double start = seconds_now();
    TRY(fr_generator_next(generator, &token));
    r->prefill_seconds = seconds_now() - start;
    r->prefilled = fr_get_stats();
    start = seconds_now();
    for (int64_t step = 1; step <= steps; step++) {
        TRY(fr_generator_next(generator, &token));
        if (step <= SETTLING_STEPS) r->settled = fr_get_stats();
    }
    r->decode_seconds = seconds_now() - start;
    r->finished = fr_get_stats();
    r->cache_bytes = fr_generator_cache_bytes(generator);
    return FR_OK;
}

static fr_status time_runs(const fr_model *model, const arguments *given, run *runs) {
    size_t count = (size_t)given->prompt_tokens;
    uint32_t *prompt = new_items(count, sizeof *prompt);
    if (!prompt) return FR_ERROR_MEMORY;
    unsigned short state[3] = {0};
    int64_t vocabulary = fr_model_describe(model).vocabulary;
    for (size_t i = 0; i < count; i++) prompt[i] = (uint32_t)(nrand48(state) % vocabulary);

    fr_status status = FR_OK;
    fr_generate_options options = {.max_tokens = given->max_tokens + 1};
    for (int64_t i = 0; i <= given->repeat && status == FR_OK; i++) {
        fr_generator *generator = fr_generator_new(model, prompt, count, options);
        status =
            generator ? time_generator(generator, given->max_tokens, &runs[i]) : fr_last_status();
        fr_generator_free(generator);
    }
    free(prompt);
    return status;
}

static int by_prefill(const void *first, const void *second) {
    double a = ((const run *)first)->prefill_seconds, b = ((const run *)second)->prefill_seconds;
    return (a > b) - (a < b);
}

static int by_decode(const void *first, const void *second) {
    double a = ((const run *)first)->decode_seconds, b = ((const run *)second)->decode_seconds;
    return (a > b) - (a < b);
}

/* Of an even number, the slower of the middle two. */
static run median(run *runs, int64_t count, int (*order)(const void *, const void *)) {
    qsort(runs, (size_t)count, sizeof *runs, order);
    return runs[count / 2];
}

/* getrusage would count the memory that the parent had when it started this process. 0 on a system
 * without /proc. */
static json_int_t peak_rss_bytes(void) {
    FILE *status = fopen("/proc/self/status", "re");
    if (!status) return 0;
    json_int_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (starts_with(line, "VmHWM:")) kibibytes = strtoll(strchr(line, ':') + 1, NULL, 10);
    fclose(status);
    return 1024 * kibibytes;
}

/* runs[0] is the cold one, so it is where compilation would show. */
static json_t *summarise(fr_model_info model, const arguments *given, run *runs) {
    double prefill = median(runs + 1, given->repeat, by_prefill).prefill_seconds;
    double decode = median(runs + 1, given->repeat, by_decode).decode_seconds;
    double steps = (double)given->max_tokens;
    fr_stats first = runs->prefilled, settled = runs->settled, last = runs->finished;
    // clang-format off
    return json_pack("{ss ss ss sI sI sf sf sI sI sI sI sf sI sI}",
        "device", fr_device_name(fr_stream_device(fr_default_stream())),
        "architecture", model.architecture,
        "dtype", fr_dtype_name(model.dtype),
        "prompt_tokens", (json_int_t)given->prompt_tokens,
        "max_tokens", (json_int_t)given->max_tokens,
        "prefill_tok_s", (double)given->prompt_tokens / prefill,
        "decode_tok_s", steps / decode,
        "weight_bytes", (json_int_t)model.weight_bytes,
        "cache_bytes", (json_int_t)runs->cache_bytes,
        "peak_buffer_bytes", (json_int_t)fr_get_stats().peak_bytes,
        "peak_rss_bytes", peak_rss_bytes(),
        "kernels_per_token", (double)(last.kernels_launched - first.kernels_launched) / steps,
        "decode_kernels_compiled", (json_int_t)(last.kernels_compiled - settled.kernels_compiled),
        "decode_plans_built", (json_int_t)(last.plans_built - settled.plans_built));
    // clang-format on
}

static void print_table(json_t *report) {
    const char *key;
    json_t *value;
    json_object_foreach(report, key, value) {
        if (json_is_string(value)) {
            printf("%-24s %s\n", key, json_string_value(value));
        } else {
            printf("%-24s %.*f\n", key, json_is_real(value), json_number_value(value));
        }
    }
}

static fr_status print_report(json_t *report, bool as_json) {
    if (!report) return out_of_memory();
    if (as_json) {
        json_dumpf(report, stdout, JSON_REAL_PRECISION(6));
        putchar('\n');
    } else {
        print_table(report);
    }
    json_decref(report);
    return FR_OK;
}

static fr_status bench_model(const fr_model *model, const arguments *given) {
    fr_model_info info = fr_model_describe(model);
    if (given->prompt_tokens + given->max_tokens > info.context_length)
        return fr_fail(FR_ERROR_VALUE,
                       "--prompt-tokens and --max-tokens add up to %" PRId64
                       ", more than the model's context of %" PRId64,
                       given->prompt_tokens + given->max_tokens, info.context_length);
    run *runs = new_items((size_t)given->repeat + 1, sizeof *runs);
    if (!runs) return FR_ERROR_MEMORY;
    fr_status status = time_runs(model, given, runs);
    if (status == FR_OK) status = print_report(summarise(info, given, runs), given->json);
    free(runs);
    return status;
}

fr_status run_bench(const arguments *given) {
    char folder[PATH_MAX];
    TRY(find_model(given->model, folder));
    fr_model *model = fr_model_load(folder);
    if (!model) return fr_last_status();
    fr_status status = bench_model(model, given);
    fr_model_free(model);
    return status;
}
