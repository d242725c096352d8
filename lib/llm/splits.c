/* Pre-tokenizers. Each one that is supported comes down to a pattern whose matches, and the text
 * between them, are the pieces for the next.
 *
 * tokenizer.json holds Oniguruma's dialect, which differs from PCRE2's in small ways, so only known
 * patterns are accepted. */
#include "tokenizer.h"

/* Unicode's White_Space. PCRE2's \s also takes U+180E, and Oniguruma's does not. */
#define SPACE "\\p{Z}\\t-\\r\\x{85}"

/* Each pattern is written once, over the dialect's spellings of \s in a class, \s and \S. */
#define GPT2_WORDS(in_class, space, other)                                                         \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^" in_class "\\p{L}\\p{N}]+|" space            \
    "+(?!" other ")|" space "+"
#define LLAMA3_WORDS(in_class, space, other)                                                       \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^" in_class         \
    "\\p{L}\\p{N}]+[\\r\\n]*|" space "*[\\r\\n]+|" space "+(?!" other ")|" space "+"

enum { GPT2, LLAMA3 };

static const struct {
    const char *oniguruma, *pcre2;
} patterns[] = {
    [GPT2] = {GPT2_WORDS("\\s", "\\s", "\\S"), GPT2_WORDS(SPACE, "[" SPACE "]", "[^" SPACE "]")},
    [LLAMA3] = {LLAMA3_WORDS("\\s", "\\s", "\\S"),
                LLAMA3_WORDS(SPACE, "[" SPACE "]", "[^" SPACE "]")},
};

static void add_split(fr_tokenizer *t, settings step, const char *pattern) {
    if (t->split_count == MAX_SPLITS)
        settings_fail(step, "pre_tokenizer has more than %d steps", MAX_SPLITS);
    if (*step.status != FR_OK) return;
    int error;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_UCP, &error, &offset, NULL);
    if (!code) {
        *step.status = out_of_memory();
        return;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where it fails, matching is interpreted */
    t->splits[t->split_count++] = code;
}

static void load_pattern(fr_tokenizer *t, settings step) {
    if (strcmp(setting_text(step, "behavior", NULL), "Isolated") != 0)
        refuse_setting(step, "behavior", "Isolated");
    refuse_if_set(step, "invert");
    const char *pattern = setting_text(setting_group(step, "pattern"), "Regex", "");
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (strcmp(pattern, patterns[i].oniguruma) != 0) continue;
        add_split(t, step, patterns[i].pcre2);
        return;
    }
    refuse_setting(step, "pattern", "those of GPT-2 and Llama 3");
}

/* Gives whether the step is ByteLevel. */
static bool load_step(fr_tokenizer *t, settings step) {
    const char *type = setting_text(step, "type", "none");
    if (strcmp(type, "ByteLevel") == 0) {
        refuse_if_set(step, "add_prefix_space");
        if (setting_flag(step, "use_regex", true)) add_split(t, step, patterns[GPT2].pcre2);
        return true;
    }
    if (strcmp(type, "Digits") == 0) {
        add_split(t, step, setting_flag(step, "individual_digits", false) ? "\\p{N}" : "\\p{N}+");
    } else if (strcmp(type, "Split") == 0) {
        load_pattern(t, step);
    } else {
        settings_fail(step, "unsupported pre_tokenizer: %s; supported: ByteLevel, Digits, Split",
                      type);
    }
    return false;
}

void load_splits(fr_tokenizer *t, settings pre_tokenizer) {
    const json_t *steps = setting(pre_tokenizer, "pretokenizers");
    size_t count = steps ? MAX(json_array_size(steps), 1) : 1;
    for (size_t i = 0; i < count; i++) {
        settings step = {steps ? json_array_get(steps, i) : pre_tokenizer.json,
                         pre_tokenizer.status};
        if (load_step(t, step) != (i == count - 1))
            settings_fail(step,
                          "unsupported pre_tokenizer: it needs one ByteLevel, as its last step");
    }
}
