/* `ferrule generate`: prints the completion as it is made. */
#include "cli.h"

#include <unistd.h>

typedef struct job {
    fr_tokenizer *tokenizer;
    fr_chat *chat; /* NULL for a plain continuation */
    fr_tokens prompt;
    fr_model *model;
    fr_generator *generator;
    fr_decoder *decoder;
} job;

static fr_status encode_prompt(job *j, const char *folder, const arguments *given) {
    fr_status status = given->raw ? FR_OK : fr_chat_load(folder, j->tokenizer, &j->chat);
    if (status == FR_ERROR_FORMAT)
        fr_fail(status, "%s (--raw skips the chat format)", fr_last_error());
    TRY(status);
    if (j->chat) {
        fr_message messages[] = {{"system", given->system}, {"user", given->prompt}};
        size_t first = given->system ? 0 : 1;
        return fr_chat_encode(j->chat, messages + first, 2 - first, &j->prompt);
    }
    if (given->system) return fr_fail(FR_ERROR_VALUE, "--system needs a model with a chat format");
    fr_text text = {given->prompt, strlen(given->prompt)};
    return fr_tokenizer_encode(j->tokenizer, text, (fr_encode_options){0}, &j->prompt);
}

static uint64_t fresh_seed(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
}

static fr_status prepare(job *j, const arguments *given) {
    char folder[PATH_MAX];
    TRY(find_model(given->model, folder));
    TRY(fr_model_check(folder));
    j->tokenizer = fr_tokenizer_load(folder);
    if (!j->tokenizer) return fr_last_status();
    TRY(encode_prompt(j, folder, given));
    j->model = fr_model_load(folder);
    if (!j->model) return fr_last_status();
    fr_generate_options options = {given->max_tokens, given->temperature,
                                   given->seed < 0 ? fresh_seed() : (uint64_t)given->seed};
    j->generator = fr_generator_new(j->model, j->prompt.ids, j->prompt.count, options);
    if (!j->generator) return fr_last_status();
    j->decoder = fr_decoder_new(j->tokenizer, true);
    return j->decoder ? FR_OK : fr_last_status();
}

static fr_status print(fr_text text) {
    bool written = fwrite(text.data, 1, text.length, stdout) == text.length;
    return written && fflush(stdout) == 0 ? FR_OK : system_error("stdout");
}

static fr_status print_completion(job *j, int64_t max_tokens) {
    double start = seconds_now(), first = start;
    int64_t count = 0;
    uint32_t token;
    for (;; count++) {
        TRY(fr_generator_next(j->generator, &token));
        if (count == 0) first = seconds_now();
        if (token == FR_NO_TOKEN || token == fr_chat_end_of_turn(j->chat) ||
            fr_model_stops_at(j->model, token))
            break;
        TRY(print(fr_decoder_push(j->decoder, token)));
    }
    double decoding = seconds_now() - first;
    TRY(print(fr_decoder_push(j->decoder, FR_NO_TOKEN)));
    TRY(print((fr_text){"\n", 1}));

    if (token == FR_NO_TOKEN && count < max_tokens)
        fprintf(stderr, "ferrule: stopped because the model's context of %" PRId64 " is full\n",
                fr_model_describe(j->model).context_length);
    int64_t steps = token == FR_NO_TOKEN ? count - 1 : count;
    if (isatty(STDERR_FILENO) && steps > 0)
        fprintf(stderr, "[%zu prompt tokens in %.2f s; %" PRId64 " more at %.1f a second, on %s]\n",
                j->prompt.count, first - start, count, (double)steps / decoding,
                fr_device_name(fr_stream_device(fr_default_stream())));
    return FR_OK;
}

fr_status run_generate(const arguments *given) {
    job j = {0};
    fr_status status = prepare(&j, given);
    if (status == FR_OK) status = print_completion(&j, given->max_tokens);
    fr_decoder_free(j.decoder);
    fr_generator_free(j.generator);
    fr_model_free(j.model);
    fr_tokens_free(&j.prompt);
    fr_chat_free(j.chat);
    fr_tokenizer_free(j.tokenizer);
    return status;
}
