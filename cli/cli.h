/* The parts of the `ferrule` program. Results go to stdout, and everything else to stderr. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <ferrule/ferrule.h>
#include <ferrule/llm.h>

#include "../lib/support.h"

#include <inttypes.h>
#include <time.h>

#define DEFAULT_MODEL "HuggingFaceTB/SmolLM2-135M-Instruct"
#define FALLBACK_MODEL "openai-community/gpt2"

typedef struct arguments {
    const char *model, *prompt, *system; /* NULL if not given */
    int64_t max_tokens, prompt_tokens, repeat, seed;
    double temperature;
    bool raw, json;
} arguments;

fr_status run_generate(const arguments *given);
fr_status run_bench(const arguments *given);
fr_status run_info(const arguments *given);

/* The folder of `model`, which is a folder, a Hugging Face name, or NULL for the default. A model
 * that is not in the cache is downloaded. */
fr_status find_model(const char *model, char folder[PATH_MAX]);

/* Where downloaded models are kept. */
fr_status models_folder(char folder[PATH_MAX]);

/* ---- HTTP ---- */

typedef struct response {
    long code;       /* 0 if no answer came */
    char commit[41]; /* of the repository, if the server names it; else empty */
} response;

/* Saves `url` as `path`, with progress on stderr under the name `label`. `token` may be NULL. On
 * failure `path` does not exist. */
fr_status download(const char *url, const char *token, const char *path, const char *label,
                   response *answer);

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
