/* Byte-pair encoding. A word starts as one symbol a byte; the neighbours whose rule has the lowest
 * rank are merged, leftmost first, until no rule applies. The symbols form a linked list and the
 * candidates a heap, so a word of n bytes takes O(n log n). */
#include "tokenizer.h"

#include <utf8proc.h>

fr_status push_token(fr_tokens *tokens, uint32_t id) {
    uint32_t *ids = grow_items(tokens->ids, &tokens->capacity, tokens->count + 1, sizeof *ids);
    if (!ids) return FR_ERROR_MEMORY;
    tokens->ids = ids;
    ids[tokens->count++] = id;
    return FR_OK;
}

void fr_tokens_free(fr_tokens *tokens) {
    if (!tokens) return;
    free(tokens->ids);
    *tokens = (fr_tokens){0};
}

/* ---- The vocabulary ---- */

/* tokenizer.json spells each byte as a visible character: itself if it is one in Latin-1, or else
 * the next free one from U+0100. Gives the byte, or -1 for a character that stands for none. */
static int byte_of(int32_t c) {
    if ((c >= '!' && c <= '~') || (c >= 0xa1 && c <= 0xff && c != 0xad)) return c;
    if (c >= 0x100 && c <= 0x120) return c - 0x100;
    if (c >= 0x121 && c <= 0x142) return c - 0x121 + 0x7f;
    return c == 0x143 ? 0xad : -1;
}

/* Writes the bytes that `spelling` stands for. One that is not in that alphabet, as a special
 * token may be, stands for itself. */
static word_entry unspell(const char *spelling, uint32_t id, char *bytes) {
    size_t count = 0;
    for (const uint8_t *at = (const uint8_t *)spelling; *at;) {
        int32_t c;
        at += utf8proc_iterate(at, -1, &c); /* Jansson has checked the UTF-8 */
        int byte = byte_of(c);
        if (byte < 0) return (word_entry){{bytes, stpcpy(bytes, spelling) - bytes}, id, true};
        bytes[count++] = (char)byte;
    }
    return (word_entry){{bytes, count}, id, false};
}

static int by_bytes(const void *first, const void *second) {
    const word_entry *a = first, *b = second;
    if (a->literal != b->literal) return a->literal - b->literal;
    if (a->bytes.length != b->bytes.length) return a->bytes.length < b->bytes.length ? -1 : 1;
    return memcmp(a->bytes.data, b->bytes.data, a->bytes.length);
}

uint32_t bpe_lookup(const bpe *b, fr_text bytes) {
    word_entry key = {.bytes = bytes};
    const word_entry *found = bsearch(&key, b->words, b->word_count, sizeof key, by_bytes);
    return found ? found->id : FR_NO_TOKEN;
}

static fr_status load_words(bpe *b, json_t *vocabulary) {
    if (json_object_size(vocabulary) == 0)
        return fr_fail(FR_ERROR_FORMAT, "vocab is missing or empty");
    const char *spelling;
    json_t *id;
    size_t bytes = 1;
    json_object_foreach(vocabulary, spelling, id) {
        bytes += strlen(spelling);
    }
    b->words = new_items(json_object_size(vocabulary), sizeof *b->words);
    char *next = b->storage = new_items(bytes, 1);
    if (!b->words || !b->storage) return FR_ERROR_MEMORY;
    memset(b->byte_ids, 0xff, sizeof b->byte_ids);
    json_object_foreach(vocabulary, spelling, id) {
        if (!is_whole_number(id, MAX_TOKEN_ID))
            return fr_fail(FR_ERROR_FORMAT, "the id of \"%s\" is not an integer from 0 to %d",
                           spelling, MAX_TOKEN_ID);
        word_entry word = unspell(spelling, (uint32_t)json_number_value(id), next);
        if (word.bytes.length == 1 && !word.literal) b->byte_ids[(uint8_t)*next] = word.id;
        b->words[b->word_count++] = word;
        next += word.bytes.length;
    }
    qsort(b->words, b->word_count, sizeof *b->words, by_bytes);
    return FR_OK;
}

/* ---- The rules ---- */

/* The rule for a pair, or the empty slot where it would go. */
static merge_rule *find_rule(const bpe *b, uint32_t left, uint32_t right) {
    uint64_t hash = ((uint64_t)left << 32 | right) * 0x9e3779b97f4a7c15U >> 32;
    for (;; hash++) {
        merge_rule *rule = &b->rules[hash & b->rule_mask];
        if (rule->rank == 0 || (rule->left == left && rule->right == right)) return rule;
    }
}

/* A merge is written "left right" or ["left", "right"]. */
static bool parse_merge(const json_t *merge, fr_text *left, fr_text *right) {
    const char *first = json_string_value(merge), *space = first ? strchr(first, ' ') : NULL;
    if (space) {
        *left = (fr_text){first, (size_t)(space - first)};
        *right = text_of(space + 1);
        return true;
    }
    first = json_string_value(json_array_get(merge, 0));
    const char *second = json_string_value(json_array_get(merge, 1));
    if (!first || !second || json_array_size(merge) != 2) return false;
    *left = text_of(first);
    *right = text_of(second);
    return true;
}

static fr_status id_of(const json_t *vocabulary, const char *spelling, uint32_t *id) {
    const json_t *found = json_object_get(vocabulary, spelling);
    *id = (uint32_t)json_number_value(found);
    return found ? FR_OK : fr_fail(FR_ERROR_FORMAT, "\"%s\" is not in vocab", spelling);
}

static fr_status add_rule(bpe *b, const json_t *vocabulary, const json_t *merge, uint32_t rank) {
    fr_text left, right;
    if (!parse_merge(merge, &left, &right)) return fr_fail(FR_ERROR_FORMAT, "not a pair of tokens");
    char *joined = new_items(left.length + right.length + 1, 1);
    if (!joined) return FR_ERROR_MEMORY;
    merge_rule rule = {.rank = rank};
    memcpy(joined, left.data, left.length);
    fr_status status = id_of(vocabulary, joined, &rule.left);
    memcpy(joined + left.length, right.data, right.length);
    if (status == FR_OK) status = id_of(vocabulary, joined + left.length, &rule.right);
    if (status == FR_OK) status = id_of(vocabulary, joined, &rule.result);
    if (status == FR_OK) *find_rule(b, rule.left, rule.right) = rule;
    free(joined);
    return status;
}

static fr_status load_rules(bpe *b, const json_t *vocabulary, const json_t *merges) {
    if (!json_is_array(merges)) return fr_fail(FR_ERROR_FORMAT, "merges is not a list");
    size_t count = json_array_size(merges), slots = 2;
    while (slots < 2 * count) slots *= 2;
    b->rule_mask = slots - 1;
    b->rules = new_items(slots, sizeof *b->rules);
    if (!b->rules) return FR_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        fr_status status = add_rule(b, vocabulary, json_array_get(merges, i), (uint32_t)i + 1);
        if (status != FR_OK) return fr_fail(status, "merges[%zu]: %s", i, fr_last_error());
    }
    return FR_OK;
}

fr_status bpe_load(bpe *b, settings model) {
    if (strcmp(setting_text(model, "type", "BPE"), "BPE") != 0)
        settings_fail(model, "unsupported model: %s; supported: BPE",
                      setting_text(model, "type", ""));
    refuse_if_set(model, "dropout");
    refuse_if_set(model, "byte_fallback");
    refuse_if_set(model, "continuing_subword_prefix");
    refuse_if_set(model, "end_of_word_suffix");
    b->ignore_merges = setting_flag(model, "ignore_merges", false);
    TRY(*model.status);
    TRY(load_words(b, setting(model, "vocab")));
    for (int byte = 0; byte < 256; byte++)
        if (b->byte_ids[byte] == FR_NO_TOKEN) refuse_if_set(model, "unk_token");
    TRY(*model.status);
    return load_rules(b, setting(model, "vocab"), setting(model, "merges"));
}

void bpe_free(bpe *b) {
    free(b->words);
    free(b->storage);
    free(b->rules);
}

/* ---- Merging ---- */

enum { NO_SYMBOL = -1 };

typedef struct symbol {
    uint32_t id; /* FR_NO_TOKEN once it has been merged into the one before */
    int32_t previous, next;
} symbol;

static void heap_push(bpe_scratch *s, uint64_t item) {
    size_t at = s->heap_count++;
    for (; at > 0 && s->heap[(at - 1) / 2] > item; at = (at - 1) / 2)
        s->heap[at] = s->heap[(at - 1) / 2];
    s->heap[at] = item;
}

static uint64_t heap_pop(bpe_scratch *s) {
    uint64_t least = s->heap[0], item = s->heap[--s->heap_count];
    size_t at = 0;
    for (size_t child = 1; child < s->heap_count; at = child, child = 2 * at + 1) {
        if (child + 1 < s->heap_count && s->heap[child + 1] < s->heap[child]) child++;
        if (item <= s->heap[child]) break;
        s->heap[at] = s->heap[child];
    }
    s->heap[at] = item;
    return least;
}

/* The rule that joins symbol `at` to the next, or NULL. */
static const merge_rule *rule_at(const bpe *b, const symbol *symbols, int32_t at) {
    if (at == NO_SYMBOL || symbols[at].next == NO_SYMBOL) return NULL;
    const merge_rule *rule = find_rule(b, symbols[at].id, symbols[symbols[at].next].id);
    return rule->rank ? rule : NULL;
}

/* Candidates sort by rank, and then by position. */
static void offer(const bpe *b, bpe_scratch *s, int32_t at) {
    const merge_rule *rule = rule_at(b, s->symbols, at);
    if (rule) heap_push(s, (uint64_t)rule->rank << 32 | (uint32_t)at);
}

static fr_status make_room(bpe_scratch *s, size_t length) {
    if (length > INT32_MAX) return fr_fail(FR_ERROR_VALUE, "a word is longer than 2 GB");
    symbol *symbols = grow_items(s->symbols, &s->symbol_capacity, length, sizeof *symbols);
    if (!symbols) return FR_ERROR_MEMORY;
    s->symbols = symbols;
    /* Each merge takes one candidate and offers at most two. */
    uint64_t *heap = grow_items(s->heap, &s->heap_capacity, 2 * length, sizeof *heap);
    if (!heap) return FR_ERROR_MEMORY;
    s->heap = heap;
    return FR_OK;
}

fr_status bpe_merge(const bpe *b, fr_text word, bpe_scratch *scratch, fr_tokens *tokens) {
    TRY(make_room(scratch, word.length));
    symbol *symbols = scratch->symbols;
    int32_t count = 0;
    for (size_t i = 0; i < word.length; i++) {
        uint32_t id = b->byte_ids[(uint8_t)word.data[i]];
        if (id == FR_NO_TOKEN) continue; /* dropped, as it was in training */
        symbols[count] = (symbol){id, count - 1, count + 1};
        count++;
    }
    if (count == 0) return FR_OK;
    symbols[count - 1].next = NO_SYMBOL;

    for (int32_t at = 0; at < count; at++) offer(b, scratch, at);
    while (scratch->heap_count > 0) {
        uint64_t candidate = heap_pop(scratch);
        int32_t at = (int32_t)(candidate & INT32_MAX);
        const merge_rule *rule = rule_at(b, symbols, at);
        if (!rule || rule->rank != candidate >> 32) continue; /* one of the two has since merged */
        symbol *absorbed = &symbols[symbols[at].next];
        absorbed->id = FR_NO_TOKEN;
        if (absorbed->next != NO_SYMBOL) symbols[absorbed->next].previous = at;
        symbols[at] = (symbol){rule->result, symbols[at].previous, absorbed->next};
        offer(b, scratch, symbols[at].previous);
        offer(b, scratch, at);
    }
    for (int32_t at = 0; at != NO_SYMBOL; at = symbols[at].next)
        TRY(push_token(tokens, symbols[at].id));
    return FR_OK;
}
