/* The parts of the tokenizer. Text is cut at added tokens, the rest is cut into words by patterns,
 * and each word's bytes are merged into tokens. */
#ifndef LIB_LLM_TOKENIZER_H
#define LIB_LLM_TOKENIZER_H

#include <ferrule/llm.h>

#include "settings.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MAX_TOKEN_ID = 1 << 24, MAX_SPLITS = 8 };

static inline fr_text text_of(const char *string) {
    return (fr_text){string, strlen(string)};
}

static inline fr_text text_between(fr_text text, size_t start, size_t end) {
    return (fr_text){text.data + start, end - start};
}

/* ---- Byte-pair encoding ---- */

typedef struct word_entry {
    fr_text bytes;
    uint32_t id;
    bool literal; /* not spelt in the alphabet of bytes, so no word encodes to it */
} word_entry;

typedef struct merge_rule {
    uint32_t left, right, result;
    uint32_t rank; /* from 1, lowest first; 0 marks an empty slot */
} merge_rule;

typedef struct bpe {
    word_entry *words; /* the vocabulary, sorted by bytes */
    size_t word_count;
    char *storage;          /* of the words' bytes */
    uint32_t byte_ids[256]; /* FR_NO_TOKEN for a byte that the vocabulary lacks */
    merge_rule *rules;      /* a hash table, by pair */
    size_t rule_mask;
    bool ignore_merges; /* a word that is in the vocabulary is one token, whatever the rules say */
} bpe;

/* Memory for merging, reused from word to word. The zero value is empty. */
typedef struct bpe_scratch {
    struct symbol *symbols;
    uint64_t *heap;
    size_t symbol_capacity, heap_capacity, heap_count;
} bpe_scratch;

/* Reads the "model" of tokenizer.json. */
fr_status bpe_load(bpe *b, settings model);
void bpe_free(bpe *b);

/* The id of the entry with these bytes, or FR_NO_TOKEN. */
uint32_t bpe_lookup(const bpe *b, fr_text bytes);

/* Appends the tokens that the rules make of one word. */
fr_status bpe_merge(const bpe *b, fr_text word, bpe_scratch *scratch, fr_tokens *tokens);

fr_status push_token(fr_tokens *tokens, uint32_t id);

/* ---- The tokenizer ---- */

typedef struct added_token {
    fr_text spelling; /* owned */
    uint32_t id;
    bool special;
    bool normalized; /* looked for only in the text that the others leave */
} added_token;

typedef struct token_text {
    fr_text bytes;
    bool special;
} token_text;

struct fr_tokenizer {
    bpe bpe;
    added_token *added; /* longest first */
    size_t added_count;
    bool starts_added[256]; /* whether an added token starts with a byte */
    pcre2_code *splits[MAX_SPLITS];
    int split_count;
    fr_tokens opening, closing; /* of a whole text */
    token_text *texts;          /* by id */
    size_t id_count;
};

/* Reads the "pre_tokenizer" of tokenizer.json into `splits`. */
void load_splits(fr_tokenizer *t, settings pre_tokenizer);

#endif
