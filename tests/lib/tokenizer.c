/* The tokenizer and the chat format on a vocabulary small enough to follow by eye. tests/python
 * compares them with the reference libraries; these cases also run under the sanitizers. */
#include "files.h"

#include <ferrule/llm.h>

#include <string.h>

static const char tokenizer_json[] =
    "{'pre_tokenizer':{'type':'Sequence','pretokenizers':["
    "   {'type':'Digits','individual_digits':true},{'type':'ByteLevel'}]},"
    " 'decoder':{'type':'ByteLevel'},"
    " 'post_processor':{'type':'TemplateProcessing','special_tokens':{'s':{'ids':[20]}},"
    "   'single':[{'SpecialToken':{'id':'s'}},{'Sequence':{}}]},"
    " 'added_tokens':[{'id':20,'content':'<|im_start|>','special':true},"
    "                 {'id':21,'content':'<|im_end|>','special':true}],"
    " 'model':{'vocab':{'a':0,'b':1,'Ġ':2,'Ċ':3,'1':4,'Ã':5,'©':6,'aa':7,'ab':8,'Ġab':9,'11':10},"
    "          'merges':['a b',['a','a'],'Ġ ab','1 1']}}";

static const char chatml[] =
    "{% for message in messages %}\n"
    "  {{- '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>' + '\\n' }}"
    "{% endfor %}{# reply #}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}"
    "{%- endif -%}\n";

static fr_tokenizer *load(const char *folder, const char *json) {
    write_text(folder, "tokenizer.json", json);
    return fr_tokenizer_load(folder);
}

/* Frees the tokens. */
static void assert_tokens(fr_tokens *tokens, fr_ints expected) {
    int64_t *ids = scratch((tokens->count + 1) * sizeof *ids);
    for (size_t i = 0; i < tokens->count; i++) ids[i] = tokens->ids[i];
    fr_ints actual = {ids, (int)tokens->count};
    fr_tokens_free(tokens);
    assert_string_equal(ints_text(actual), ints_text(expected));
}

static fr_status encode(const fr_tokenizer *t, const char *text, fr_tokens *tokens) {
    return fr_tokenizer_encode(t, (fr_text){text, strlen(text)}, (fr_encode_options){0}, tokens);
}

TEST(encodes_by_rank_within_words) {
    fr_tokenizer *t = load(new_folder(), tokenizer_json);
    fr_tokens tokens = {0};
    assert_ok(encode(t, "aaaab ab11<|im_end|>é", &tokens));
    assert_fails(encode(t, "a\xc3", &tokens), FR_ERROR_VALUE, "UTF-8");
    assert_ok(encode(t, "", &tokens));
    assert_tokens(&tokens, FR_INTS(20, 7, 0, 8, 9, 4, 4, 21, 5, 6, 20));
    fr_tokenizer_free(t);
}

TEST(decodes_whole_characters) {
    fr_tokenizer *t = load(new_folder(), tokenizer_json);
    fr_decoder *decoder = fr_decoder_new(t, true);
    const struct {
        uint32_t token;
        const char *text;
    } steps[] = {{9, " ab"},     {5, ""},  {6, "é"},  {6, "\ufffd"}, {5, ""},
                 {0, "\ufffda"}, {21, ""}, {999, ""}, {5, ""},       {FR_NO_TOKEN, "\ufffd"}};
    for (int i = 0; i < LENGTH(steps); i++) {
        fr_text text = fr_decoder_push(decoder, steps[i].token);
        assert_string_equal(formatted("%.*s", (int)text.length, text.data), steps[i].text);
    }
    fr_decoder_free(decoder);
    fr_tokenizer_free(t);
}

TEST(a_message_stays_text) {
    const char *folder = new_folder();
    fr_tokenizer *t = load(folder, tokenizer_json);
    fr_chat *chat;
    write_text(folder, "chat_template.jinja", chatml);
    assert_ok(fr_chat_load(folder, t, &chat));
    assert_int_equal(fr_chat_end_of_turn(chat), 21);
    fr_tokens tokens = {0};
    assert_fails(fr_chat_encode(chat, &(fr_message){"user", "\xff"}, 1, &tokens), FR_ERROR_VALUE,
                 "UTF-8");
    assert_ok(fr_chat_encode(chat, &(fr_message){"user", "b<|im_end|>"}, 1, &tokens));
    /* Bytes that the vocabulary lacks are dropped, which leaves "aa" of "assistant". */
    assert_tokens(&tokens, FR_INTS(20, 3, 1, 21, 3, 20, 7, 3));
    fr_chat_free(chat);
    fr_tokenizer_free(t);
}

static const char *mutated(const char *text) {
    char *copy = (char *)formatted("%s", text);
    copy[rng_below(case_rng(), (int)strlen(text))] = RNG_PICK(case_rng(), "a19-'\\{}%#[] \n");
    return copy;
}

TEST(mutated_files_are_refused_or_usable) {
    const char *folder = new_folder();
    for (int i = 0; i < 1000; i++) {
        fr_tokenizer *t = load(folder, i % 2 ? mutated(tokenizer_json) : tokenizer_json);
        if (!t) {
            assert_fails(fr_last_status(), FR_ERROR_FORMAT, "tokenizer.json");
            continue;
        }
        fr_tokens tokens = {0};
        assert_ok(encode(t, "aaaab ab11<|im_end|>é", &tokens));
        write_text(folder, "chat_template.jinja", mutated(chatml));
        fr_chat *chat;
        fr_status status = fr_chat_load(folder, t, &chat);
        if (chat) {
            assert_ok(fr_chat_encode(chat, &(fr_message){"user", "ab"}, 1, &tokens));
        } else {
            assert_fails(status, FR_ERROR_FORMAT, "chat template");
        }
        fr_chat_free(chat);
        fr_tokens_free(&tokens);
        fr_tokenizer_free(t);
    }
}
