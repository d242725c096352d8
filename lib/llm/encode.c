/* Text to tokens, as a pipeline: each stage cuts its text and hands the pieces to the next. */
#include "tokenizer.h"

#include <utf8proc.h>

typedef struct encoder {
    const fr_tokenizer *tokenizer;
    bool plain_text;
    fr_tokens *tokens;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bpe_scratch scratch;
} encoder;

static fr_status encode_word(encoder *e, fr_text word) {
    const fr_tokenizer *t = e->tokenizer;
    uint32_t id = t->bpe.ignore_merges ? bpe_lookup(&t->bpe, word) : FR_NO_TOKEN;
    if (id != FR_NO_TOKEN && !t->texts[id].special) return push_token(e->tokens, id);
    return bpe_merge(&t->bpe, word, &e->scratch, e->tokens);
}

/* Cuts `text` with the splits from `step` on. No pattern matches an empty text. */
static fr_status encode_split(encoder *e, fr_text text, int step) {
    if (text.length == 0) return FR_OK;
    if (step == e->tokenizer->split_count) return encode_word(e, text);
    size_t done = 0;
    while (done < text.length) {
        int result = pcre2_match(e->tokenizer->splits[step], (PCRE2_SPTR)text.data, text.length,
                                 done, PCRE2_NO_UTF_CHECK, e->match, e->limits);
        if (result == PCRE2_ERROR_NOMATCH) break;
        if (result < 0) return fr_fail(FR_ERROR_MEMORY, "tokenizer: PCRE2 error %d", result);
        const size_t *found = pcre2_get_ovector_pointer(e->match);
        size_t start = found[0], end = found[1];
        TRY(encode_split(e, text_between(text, done, start), step + 1));
        TRY(encode_split(e, text_between(text, start, end), step + 1));
        done = end;
    }
    return encode_split(e, text_between(text, done, text.length), step + 1);
}

/* The longest added token of one kind that `text` starts with, or NULL. */
static const added_token *match_added(const encoder *e, fr_text text, bool normalized) {
    const fr_tokenizer *t = e->tokenizer;
    if (!t->starts_added[(uint8_t)text.data[0]]) return NULL;
    for (const added_token *token = t->added; token < t->added + t->added_count; token++) {
        if (token->normalized != normalized || (token->special && e->plain_text)) continue;
        fr_text spelling = token->spelling;
        if (spelling.length <= text.length &&
            memcmp(spelling.data, text.data, spelling.length) == 0)
            return token;
    }
    return NULL;
}

typedef fr_status stage(encoder *e, fr_text text);

static fr_status cut_at_added(encoder *e, fr_text text, bool normalized, stage *next) {
    size_t done = 0;
    for (size_t at = 0; at < text.length;) {
        const added_token *token = match_added(e, text_between(text, at, text.length), normalized);
        if (!token) {
            at++;
            continue;
        }
        TRY(next(e, text_between(text, done, at)));
        TRY(push_token(e->tokens, token->id));
        done = at += token->spelling.length;
    }
    return next(e, text_between(text, done, text.length));
}

static fr_status encode_ordinary(encoder *e, fr_text text) {
    return encode_split(e, text, 0);
}

static fr_status encode_normalized(encoder *e, fr_text text) {
    return cut_at_added(e, text, true, encode_ordinary);
}

static fr_status check_utf8(fr_text text) {
    for (size_t at = 0; at < text.length;) {
        int32_t c;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text.data + at,
                                                   (utf8proc_ssize_t)(text.length - at), &c);
        if (length < 0) return fr_fail(FR_ERROR_VALUE, "the text is not UTF-8, at byte %zu", at);
        at += (size_t)length;
    }
    return FR_OK;
}

static fr_status push_all(fr_tokens *tokens, const fr_tokens *more) {
    for (size_t i = 0; i < more->count; i++) TRY(push_token(tokens, more->ids[i]));
    return FR_OK;
}

static fr_status encode(encoder *e, fr_text text, bool bare) {
    if (!e->match || !e->limits) return out_of_memory();
    /* The patterns take linear time, and a long run of spaces would pass the default limit. */
    pcre2_set_match_limit(e->limits, UINT32_MAX);
    if (!bare) TRY(push_all(e->tokens, &e->tokenizer->opening));
    if (text.length > 0) TRY(cut_at_added(e, text, false, encode_normalized));
    return bare ? FR_OK : push_all(e->tokens, &e->tokenizer->closing);
}

fr_status fr_tokenizer_encode(const fr_tokenizer *tokenizer, fr_text text,
                              fr_encode_options options, fr_tokens *tokens) {
    if (!tokenizer || !tokens || (!text.data && text.length > 0))
        return fr_fail(FR_ERROR_VALUE, "tokenizer_encode: an argument is NULL");
    TRY(check_utf8(text));
    encoder e = {.tokenizer = tokenizer,
                 .plain_text = options.plain_text,
                 .tokens = tokens,
                 .match = pcre2_match_data_create(1, NULL),
                 .limits = pcre2_match_context_create(NULL)};
    size_t before = tokens->count;
    fr_status status = encode(&e, text, options.bare);
    if (status != FR_OK) tokens->count = before;
    pcre2_match_data_free(e.match);
    pcre2_match_context_free(e.limits);
    free(e.scratch.symbols);
    free(e.scratch.heap);
    return status;
}
