/* Reading tokenizer.json. A step or option that is not implemented is refused by name. */
#include "tokenizer.h"

/* ---- Added tokens ---- */

static int longest_first(const void *first, const void *second) {
    size_t a = ((const added_token *)first)->spelling.length;
    size_t b = ((const added_token *)second)->spelling.length;
    return (a < b) - (a > b);
}

static fr_status load_added_token(fr_tokenizer *t, settings entry) {
    const char *content = setting_text(entry, "content", NULL);
    if (!is_whole_number(setting(entry, "id"), MAX_TOKEN_ID)) refuse_setting(entry, "id", NULL);
    refuse_if_set(entry, "single_word");
    refuse_if_set(entry, "lstrip");
    refuse_if_set(entry, "rstrip");
    added_token token = {.special = setting_flag(entry, "special", false)};
    token.normalized = setting_flag(entry, "normalized", !token.special);
    if (*entry.status != FR_OK)
        return fr_fail(*entry.status, "added token \"%s\": %s", content, fr_last_error());
    if (content[0] == '\0') return FR_OK;
    token.id = (uint32_t)json_number_value(setting(entry, "id"));
    token.spelling = (fr_text){strdup(content), strlen(content)};
    if (!token.spelling.data) return out_of_memory();
    t->added[t->added_count++] = token;
    t->starts_added[(uint8_t)content[0]] = true;
    return FR_OK;
}

static fr_status load_added_tokens(fr_tokenizer *t, settings file) {
    const json_t *list = setting(file, "added_tokens");
    if (list && !json_is_array(list)) return fr_fail(FR_ERROR_FORMAT, "added_tokens is not a list");
    t->added = new_items(json_array_size(list), sizeof *t->added);
    if (!t->added) return FR_ERROR_MEMORY;
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(load_added_token(t, (settings){json_array_get(list, i), file.status}));
    qsort(t->added, t->added_count, sizeof *t->added, longest_first);
    return FR_OK;
}

uint32_t fr_tokenizer_special(const fr_tokenizer *tokenizer, const char *spelling) {
    for (size_t i = 0; tokenizer && spelling && i < tokenizer->added_count; i++) {
        const added_token *token = &tokenizer->added[i];
        if (token->special && strcmp(token->spelling.data, spelling) == 0) return token->id;
    }
    return FR_NO_TOKEN;
}

/* ---- The tokens around a text ---- */

static fr_status push_ids(fr_tokens *tokens, const json_t *ids, const char *name) {
    if (!json_is_array(ids)) return fr_fail(FR_ERROR_FORMAT, "post_processor: %s has no ids", name);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *id = json_array_get(ids, i);
        if (!is_whole_number(id, MAX_TOKEN_ID))
            return fr_fail(FR_ERROR_FORMAT, "post_processor: %s has a bad id", name);
        TRY(push_token(tokens, (uint32_t)json_number_value(id)));
    }
    return FR_OK;
}

/* "single" lists special tokens and, somewhere among them, the text. */
static fr_status load_template(fr_tokenizer *t, settings step) {
    if (t->opening.count || t->closing.count)
        return fr_fail(FR_ERROR_FORMAT, "unsupported post_processor: it has two templates");
    const json_t *pieces = setting(step, "single");
    int texts = 0;
    for (size_t i = 0; i < json_array_size(pieces); i++) {
        settings piece = {json_array_get(pieces, i), step.status};
        if (setting(piece, "Sequence")) {
            texts++;
            continue;
        }
        const char *name = setting_text(setting_group(piece, "SpecialToken"), "id", NULL);
        settings token = setting_group(setting_group(step, "special_tokens"), name);
        TRY(*step.status);
        TRY(push_ids(texts ? &t->closing : &t->opening, setting(token, "ids"), name));
    }
    if (texts != 1) refuse_setting(step, "single", "a template that holds the text once");
    return *step.status;
}

static fr_status load_post_processor(fr_tokenizer *t, settings processor) {
    const json_t *steps = setting(processor, "processors");
    size_t count = steps ? json_array_size(steps) : processor.json != NULL;
    for (size_t i = 0; i < count; i++) {
        settings step = {steps ? json_array_get(steps, i) : processor.json, processor.status};
        const char *type = setting_text(step, "type", "none");
        if (strcmp(type, "TemplateProcessing") == 0) {
            TRY(load_template(t, step));
        } else if (strcmp(type, "ByteLevel") != 0) { /* which adjusts offsets, not tokens */
            settings_fail(
                step, "unsupported post_processor: %s; supported: ByteLevel, TemplateProcessing",
                type);
        }
    }
    return *processor.status;
}

/* ---- The whole file ---- */

static fr_status index_texts(fr_tokenizer *t) {
    for (size_t i = 0; i < t->bpe.word_count; i++)
        t->id_count = MAX(t->id_count, (size_t)t->bpe.words[i].id + 1);
    for (size_t i = 0; i < t->added_count; i++)
        t->id_count = MAX(t->id_count, (size_t)t->added[i].id + 1);
    t->texts = new_items(t->id_count, sizeof *t->texts);
    if (!t->texts) return FR_ERROR_MEMORY;
    for (size_t i = 0; i < t->bpe.word_count; i++)
        t->texts[t->bpe.words[i].id].bytes = t->bpe.words[i].bytes;
    for (size_t i = 0; i < t->added_count; i++)
        t->texts[t->added[i].id] = (token_text){t->added[i].spelling, t->added[i].special};
    return FR_OK;
}

static fr_status load(fr_tokenizer *t, settings file) {
    if (!setting(file, "model")) settings_fail(file, "model is missing");
    refuse_if_set(file, "normalizer");
    load_splits(t, setting_group(file, "pre_tokenizer"));
    const char *decoder = setting_text(setting_group(file, "decoder"), "type", "none");
    if (strcmp(decoder, "ByteLevel") != 0)
        settings_fail(file, "unsupported decoder: %s; supported: ByteLevel", decoder);
    TRY(bpe_load(&t->bpe, setting_group(file, "model")));
    TRY(load_added_tokens(t, file));
    TRY(load_post_processor(t, setting_group(file, "post_processor")));
    return index_texts(t);
}

fr_tokenizer *fr_tokenizer_load(const char *folder) {
    char path[PATH_MAX];
    fr_status status = FR_OK;
    settings file = {.status = &status};
    if (load_settings(folder, "tokenizer.json", false, path, &file.json) != FR_OK) return NULL;
    fr_tokenizer *tokenizer = new_items(1, sizeof *tokenizer);
    if (tokenizer && blame(path, load(tokenizer, file)) != FR_OK) {
        fr_tokenizer_free(tokenizer);
        tokenizer = NULL;
    }
    json_decref(file.json);
    return tokenizer;
}

void fr_tokenizer_free(fr_tokenizer *tokenizer) {
    if (!tokenizer) return;
    bpe_free(&tokenizer->bpe);
    for (size_t i = 0; i < tokenizer->added_count; i++)
        free((void *)tokenizer->added[i].spelling.data);
    for (int i = 0; i < tokenizer->split_count; i++) pcre2_code_free(tokenizer->splits[i]);
    fr_tokens_free(&tokenizer->opening);
    fr_tokens_free(&tokenizer->closing);
    free(tokenizer->added);
    free(tokenizer->texts);
    free(tokenizer);
}
