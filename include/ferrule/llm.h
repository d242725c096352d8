/* Language models from Hugging Face folders: tokenizer, chat format, model and generation.
 * Link with -lferrule_llm -lferrule.
 *
 * A function that returns a pointer gives NULL, with an error, on failure; one that frees ignores
 * NULL. Tokenizers, chat formats and models never change once loaded, so threads may share them.
 * Each must outlive whatever is made from it. */
#ifndef FERRULE_LLM_H
#define FERRULE_LLM_H

#include <ferrule/array.h>

#define FR_NO_TOKEN UINT32_MAX

/* A growable list of token ids. The zero value is empty. */
typedef struct fr_tokens {
    uint32_t *ids;
    size_t count, capacity;
} fr_tokens;

/* Frees the ids and leaves the list empty. */
FR_API void fr_tokens_free(fr_tokens *tokens);

/* Borrowed UTF-8, which may hold zero bytes and need not end with one. */
typedef struct fr_text {
    const char *data;
    size_t length;
} fr_text;

/* ---- Text to tokens: byte-level BPE ---- */

typedef struct fr_tokenizer fr_tokenizer;

/* Reads tokenizer.json in `folder`. */
FR_API fr_tokenizer *fr_tokenizer_load(const char *folder);
FR_API void fr_tokenizer_free(fr_tokenizer *tokenizer);

typedef struct fr_encode_options {
    bool bare;       /* leave out the tokens that open and close a text, such as Llama 3's first */
    bool plain_text; /* treat the spelling of a special token as ordinary text */
} fr_encode_options;

/* Appends the tokens of `text`, which must be valid UTF-8. On failure it appends nothing. */
FR_API fr_status fr_tokenizer_encode(const fr_tokenizer *tokenizer, fr_text text,
                                     fr_encode_options options, fr_tokens *tokens);

/* The id of the special token with this spelling, or FR_NO_TOKEN. */
FR_API uint32_t fr_tokenizer_special(const fr_tokenizer *tokenizer, const char *spelling);

/* ---- Tokens to text, one at a time ---- */

typedef struct fr_decoder fr_decoder;

FR_API fr_decoder *fr_decoder_new(const fr_tokenizer *tokenizer, bool skip_special);
FR_API void fr_decoder_free(fr_decoder *decoder);

/* The text that `token` completes, valid until the next call. It is always whole UTF-8: the start
 * of a character is held back until the rest arrives, and stray bytes become U+FFFD. An id that the
 * tokenizer lacks has no text. FR_NO_TOKEN ends the text, and gives up what was held back. */
FR_API fr_text fr_decoder_push(fr_decoder *decoder, uint32_t token);

/* ---- Conversations to tokens ---- */

typedef struct fr_chat fr_chat;

typedef struct fr_message {
    const char *role; /* "system", "user" or "assistant" */
    const char *content;
} fr_message;

/* Recognises the chat template in `folder` as ChatML or Llama 3's; any other is an error. If the
 * folder has no template, this succeeds and `*chat` is NULL. */
FR_API fr_status fr_chat_load(const char *folder, const fr_tokenizer *tokenizer, fr_chat **chat);
FR_API void fr_chat_free(fr_chat *chat);

/* Appends the messages and the opening of the assistant's reply. A message's content stays text,
 * whatever special tokens it spells. On failure it appends nothing. */
FR_API fr_status fr_chat_encode(const fr_chat *chat, const fr_message *messages, size_t count,
                                fr_tokens *tokens);

/* The token that ends a reply. */
FR_API uint32_t fr_chat_end_of_turn(const fr_chat *chat);

/* ---- Models: GPT-2 and Llama ---- */

typedef struct fr_model fr_model;

typedef struct fr_model_info {
    const char *architecture; /* config.json's model_type */
    fr_dtype dtype;           /* of the embedding, and so of the cache */
    int64_t vocabulary;
    int64_t context_length; /* the most tokens that a sequence can hold */
    size_t weight_bytes;
} fr_model_info;

/* Reads config.json and the weights in `folder`, onto the default stream's device. */
FR_API fr_model *fr_model_load(const char *folder);
FR_API void fr_model_free(fr_model *model);

/* Whether config.json in `folder` describes a model that can be run. It needs no weights. */
FR_API fr_status fr_model_check(const char *folder);

FR_API fr_model_info fr_model_describe(const fr_model *model);

/* Whether the model's configuration lists `token` as the end of a text. */
FR_API bool fr_model_stops_at(const fr_model *model, uint32_t token);

/* ---- Sequences: what a model has read so far, as a cache of keys and values ---- */

typedef struct fr_sequence fr_sequence;

/* The cache starts with room for `expected_length` tokens, and doubles when it is full. */
FR_API fr_sequence *fr_sequence_new(const fr_model *model, int64_t expected_length);
FR_API void fr_sequence_free(fr_sequence *sequence);

/* Reads `tokens`, integers of shape [count], and gives the lazy float32 logits, of shape
 * [vocabulary], for the token after them. Many tokens are read in chunks, and all chunks but the
 * last are evaluated here; if that fails, the sequence has read only some of the tokens. */
FR_API fr_array *fr_sequence_feed(fr_sequence *sequence, fr_array *tokens);

/* ---- Generation ---- */

typedef struct fr_generator fr_generator;

typedef struct fr_generate_options {
    int64_t max_tokens; /* 0 for as many as the context holds */
    double temperature; /* 0 always picks the likeliest token */
    uint64_t seed;
} fr_generate_options;

FR_API fr_generator *fr_generator_new(const fr_model *model, const uint32_t *prompt, size_t count,
                                      fr_generate_options options);
FR_API void fr_generator_free(fr_generator *generator);

/* The next token, or FR_NO_TOKEN once `max_tokens` have been given or the context is full. To end
 * at the end of a text, ask fr_model_stops_at. The token after this one is already being computed
 * when the call returns. After a failure, every later call fails too. */
FR_API fr_status fr_generator_next(fr_generator *generator, uint32_t *token);

/* The size of its cache of keys and values. */
FR_API size_t fr_generator_cache_bytes(const fr_generator *generator);

#endif
