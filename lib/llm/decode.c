/* Tokens to text. A token may end inside a character, so bytes wait until their character is whole.
 * As Unicode recommends, each longest run that could have begun a character, but did not, becomes
 * one U+FFFD. */
#include "tokenizer.h"

static const char replacement[3] = {'\xef', '\xbf', '\xbd'};

struct fr_decoder {
    const fr_tokenizer *tokenizer;
    bool skip_special;
    uint8_t held[4];
    size_t held_count, length;
    char text[]; /* room for the longest token, were every byte replaced */
};

fr_decoder *fr_decoder_new(const fr_tokenizer *tokenizer, bool skip_special) {
    if (!tokenizer) {
        fr_fail(FR_ERROR_VALUE, "decoder_new: the tokenizer is NULL");
        return NULL;
    }
    size_t longest = 0;
    for (size_t id = 0; id < tokenizer->id_count; id++)
        longest = MAX(longest, tokenizer->texts[id].bytes.length);
    fr_decoder *decoder = new_items(1, sizeof *decoder + (longest + 1) * sizeof replacement);
    if (!decoder) return NULL;
    decoder->tokenizer = tokenizer;
    decoder->skip_special = skip_special;
    return decoder;
}

void fr_decoder_free(fr_decoder *decoder) {
    free(decoder);
}

/* The length of the character that starts with `byte`; 0 if none does. */
static size_t character_length(uint8_t byte) {
    if (byte < 0x80) return 1;
    if (byte < 0xc2 || byte > 0xf4) return 0;
    return byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

/* Second bytes have narrower ranges, which rule out overlong forms, surrogates and values past
 * U+10FFFF. */
static bool continues(const fr_decoder *d, uint8_t byte) {
    uint8_t first = d->held_count == 1 ? d->held[0] : 0;
    uint8_t low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    uint8_t high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    return byte >= low && byte <= high;
}

/* Writes `bytes` in place of those held. */
static void emit(fr_decoder *d, const void *bytes, size_t count) {
    memcpy(d->text + d->length, bytes, count);
    d->length += count;
    d->held_count = 0;
}

static void take_byte(fr_decoder *d, uint8_t byte) {
    if (d->held_count > 0 && !continues(d, byte)) emit(d, replacement, sizeof replacement);
    d->held[d->held_count++] = byte;
    size_t needed = character_length(d->held[0]);
    if (needed == 0) {
        emit(d, replacement, sizeof replacement);
    } else if (needed == d->held_count) {
        emit(d, d->held, needed);
    }
}

fr_text fr_decoder_push(fr_decoder *decoder, uint32_t token) {
    if (!decoder) return (fr_text){"", 0};
    decoder->length = 0;
    if (token < decoder->tokenizer->id_count) {
        token_text entry = decoder->tokenizer->texts[token];
        if (entry.special && decoder->skip_special) entry.bytes.length = 0;
        for (size_t i = 0; i < entry.bytes.length; i++)
            take_byte(decoder, (uint8_t)entry.bytes.data[i]);
    } else if (token == FR_NO_TOKEN && decoder->held_count > 0) {
        emit(decoder, replacement, sizeof replacement);
    }
    return (fr_text){decoder->text, decoder->length};
}
