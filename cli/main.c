/* The `ferrule` program: its commands, their options, and its exit status. */
#include "cli.h"

#include <getopt.h>
#include <math.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: ferrule COMMAND [OPTIONS]\n"
    "\n"
    "ferrule generate --prompt TEXT   print a model's reply to TEXT, or its continuation\n"
    "  --model M           a folder or a Hugging Face name (" DEFAULT_MODEL ")\n"
    "  --max-tokens N      stop after N tokens (256)\n"
    "  --temp T            sample at temperature T; 0 picks the likeliest token (0)\n"
    "  --seed N            repeat a sample (a new one each run)\n"
    "  --system TEXT       the system message of a chat model\n"
    "  --raw               continue TEXT as it is, without the model's chat format\n"
    "\n"
    "ferrule bench                    time a model on random tokens\n"
    "  --model M           as above\n"
    "  --prompt-tokens N   tokens to prefill (128)\n"
    "  --max-tokens N      tokens to decode (128)\n"
    "  --repeat N          timed runs, after one to warm up (3)\n"
    "  --json              print one JSON object\n"
    "\n"
    "ferrule info                     list the devices found\n"
    "\n"
    "FERRULE_DEVICE=cpu|cuda|opencl picks the device, and FERRULE_THREADS the CPU's threads.\n";

static const struct option options[] = {
    {"model", required_argument, NULL, 'm'},
    {"prompt", required_argument, NULL, 'p'},
    {"system", required_argument, NULL, 'y'},
    {"max-tokens", required_argument, NULL, 'n'},
    {"prompt-tokens", required_argument, NULL, 'k'},
    {"repeat", required_argument, NULL, 'r'},
    {"seed", required_argument, NULL, 's'},
    {"temp", required_argument, NULL, 't'},
    {"raw", no_argument, NULL, 'w'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct command {
    const char *name;
    const char *accepted; /* the letters of its options */
    arguments defaults;
    fr_status (*run)(const arguments *given);
} command;

static const command commands[] = {
    {"generate", "hmpynstw", {.max_tokens = 256, .seed = -1}, run_generate},
    {"bench", "hmnkrj", {.max_tokens = 128, .prompt_tokens = 128, .repeat = 3}, run_bench},
    {"info", "h", {0}, run_info},
};

static fr_status parse_count(const char *name, int64_t least, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(optarg, &end, 10);
    if (end != optarg && *end == '\0' && errno == 0 && *value >= least && *value <= most)
        return FR_OK;
    return fr_fail(FR_ERROR_VALUE,
                   "--%s needs an integer from %" PRId64 " to %" PRId64 ", not '%s'", name, least,
                   most, optarg);
}

static fr_status parse_temperature(double *value) {
    char *end;
    *value = strtod(optarg, &end);
    if (end != optarg && *end == '\0' && isfinite(*value) && *value >= 0) return FR_OK;
    return fr_fail(FR_ERROR_VALUE, "--temp needs a number, 0 or more, not '%s'", optarg);
}

static fr_status take_option(const struct option *option, arguments *given, bool *wants_help) {
    switch (option->val) {
    case 'm': given->model = optarg; break;
    case 'p': given->prompt = optarg; break;
    case 'y': given->system = optarg; break;
    case 'n': return parse_count(option->name, 1, INT32_MAX, &given->max_tokens);
    case 'k': return parse_count(option->name, 1, INT32_MAX, &given->prompt_tokens);
    case 'r': return parse_count(option->name, 1, 1000, &given->repeat);
    case 's': return parse_count(option->name, 0, INT64_MAX, &given->seed);
    case 't': return parse_temperature(&given->temperature);
    case 'w': given->raw = true; break;
    case 'j': given->json = true; break;
    default: *wants_help = true;
    }
    return FR_OK;
}

/* argv[0] is the command's name. */
static fr_status parse_options(const command *c, int argc, char **argv, arguments *given,
                               bool *wants_help) {
    for (int letter, index = 0, at = 1;
         (letter = getopt_long(argc, argv, "+:", options, &index)) != -1; at = optind) {
        if (letter == ':') return fr_fail(FR_ERROR_VALUE, "%s needs a value", argv[at]);
        if (!strchr(c->accepted, letter))
            return fr_fail(FR_ERROR_VALUE, "%s has no option %s", c->name, argv[at]);
        TRY(take_option(&options[index], given, wants_help));
    }
    if (optind < argc) return fr_fail(FR_ERROR_VALUE, "unexpected argument '%s'", argv[optind]);
    if (*wants_help) return FR_OK;
    if (c->run == run_generate && !given->prompt)
        return fr_fail(FR_ERROR_VALUE, "generate needs --prompt");
    if (given->raw && given->system)
        return fr_fail(FR_ERROR_VALUE, "--system needs the chat format, which --raw turns off");
    return FR_OK;
}

static int misuse(void) {
    fprintf(stderr, "ferrule: %s\nTry `ferrule --help`.\n", fr_last_error());
    return EXIT_USAGE;
}

static int finish(fr_status status) {
    if (status == FR_OK && fflush(stdout) != 0) status = system_error("stdout");
    if (status == FR_OK) return EXIT_SUCCESS;
    fprintf(stderr, "ferrule: %s\n", fr_last_error());
    return EXIT_FAILURE;
}

static int show(const char *text) {
    fputs(text, stdout);
    return finish(FR_OK);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) return show(usage);
    if (strcmp(argv[1], "--version") == 0) return show("ferrule " FR_VERSION "\n");
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        if (strcmp(argv[1], c->name) != 0) continue;
        arguments given = c->defaults;
        bool wants_help = false;
        if (parse_options(c, argc - 1, argv + 1, &given, &wants_help) != FR_OK) return misuse();
        return wants_help ? show(usage) : finish(c->run(&given));
    }
    fr_fail(FR_ERROR_VALUE, "unknown command '%s'", argv[1]);
    return misuse();
}
