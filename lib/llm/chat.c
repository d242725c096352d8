/* Chat formats. A checkpoint describes its format with a Jinja program; the few that are supported
 * are recognised, and written out here. Markers go in as token ids and messages as plain text, so
 * no message can forge a marker. */
#include "template.h"
#include "tokenizer.h"

#include <time.h>
#include <utf8proc.h>

/* ---- The formats ---- */

typedef enum marker { BEGIN_TEXT, BEGIN_ROLE, END_ROLE, END_TURN, MARKER_COUNT } marker;

/* A turn is BEGIN_ROLE role END_ROLE gap content END_TURN after_turn. */
typedef struct chat_format {
    const char *markers[MARKER_COUNT]; /* NULL where the format has none */
    const char *gap, *after_turn;
    bool trims; /* the space around a message's content */
} chat_format;

static const chat_format chatml = {{NULL, "<|im_start|>", NULL, "<|im_end|>"}, "\n", "\n", false};
static const chat_format llama3 = {
    {"<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"},
    "\n\n",
    "",
    true};

/* What a template puts in the system turn of its own accord. */
typedef enum preamble {
    NO_PREAMBLE,
    DEFAULT_MESSAGE, /* the captured text, if the conversation has no system message */
    FIXED_DATE,      /* dates, and the captured text is today's */
    CURRENT_DATE,
} preamble;

#define IF_ASKED(reply) "{%ifadd_generation_prompt%}" reply "{%endif%}"
#define CHATML_TURNS                                                                               \
    "{{`<|im_start|>`+message[`role`]+`\n`+message[`content`]+`<|im_end|>`+`\n`}}"                 \
    "{%endfor%}" IF_ASKED("{{`<|im_start|>assistant\n`}}")
#define LLAMA3_TURN                                                                                \
    "`<|start_header_id|>`+message[`role`]+`<|end_header_id|>\n\n`+message[`content`]|trim+"       \
    "`<|eot_id|>`"
#define LLAMA3_TURNS                                                                               \
    "{%setloop_messages=messages%}{%formessageinloop_messages%}{%setcontent=" LLAMA3_TURN "%}"     \
    "{%ifloop.index0==0%}{%setcontent=bos_token+content%}{%endif%}{{content}}{%endfor%}"
#define LLAMA3_REPLY "{{`<|start_header_id|>assistant<|end_header_id|>\n\n`}}"
/* The gaps hold the branches for tool calls, which are never taken here. */
#define LLAMA3_DATED(date)                                                                         \
    "{{bos_token}}*{%ifnotdate_stringisdefined%}" date "*"                                         \
    "{%setsystem_message=messages[0][`content`]|trim%}*{%setsystem_message=``%}{%endif%}"          \
    "{{`<|start_header_id|>system<|end_header_id|>\n\n`}}*"                                        \
    "{{`Cutting Knowledge Date: December 2023\n`}}{{`Today Date: `+date_string+`\n\n`}}*"          \
    "{{system_message}}{{`<|eot_id|>`}}*{{" LLAMA3_TURN "}}*{%endfor%}" IF_ASKED(LLAMA3_REPLY)

static const struct known_template {
    const chat_format *format;
    preamble preamble;
    const char *pattern;
} known_templates[] = {
    {&chatml, NO_PREAMBLE, "{%formessageinmessages%}" CHATML_TURNS},
    {&chatml, DEFAULT_MESSAGE,
     "{%formessageinmessages%}{%ifloop.firstandmessages[0][`role`]!=`system`%}"
     "{{`<|im_start|>system\n@<|im_end|>\n`}}{%endif%}" CHATML_TURNS},
    {&llama3, NO_PREAMBLE, LLAMA3_TURNS IF_ASKED(LLAMA3_REPLY)},
    {&llama3, NO_PREAMBLE, LLAMA3_TURNS LLAMA3_REPLY},
    {&llama3, FIXED_DATE, LLAMA3_DATED("{%setdate_string=`@`%}")},
    {&llama3, CURRENT_DATE,
     LLAMA3_DATED("{%ifstrftime_nowisdefined%}{%setdate_string=strftime_now(`%d %b %Y`)%}")},
};

/* Some templates open with this, which changes nothing when a reply is asked for. */
static const char flag_default[] =
    "{%ifnotadd_generation_promptisdefined%}{%setadd_generation_prompt=false%}{%endif%}";

struct fr_chat {
    const fr_tokenizer *tokenizer;
    const chat_format *format;
    preamble preamble;
    uint32_t markers[MARKER_COUNT];
    char captured[];
};

/* ---- Loading ---- */

static fr_status find_markers(fr_chat *chat) {
    for (int i = 0; i < MARKER_COUNT; i++) {
        const char *spelling = chat->format->markers[i];
        chat->markers[i] = fr_tokenizer_special(chat->tokenizer, spelling);
        if (spelling && chat->markers[i] == FR_NO_TOKEN)
            return fr_fail(
                FR_ERROR_FORMAT,
                "the chat template needs %s, which is no special token of tokenizer.json",
                spelling);
    }
    return FR_OK;
}

static fr_status recognise(const char *canonical, const fr_tokenizer *tokenizer, fr_chat **chat) {
    if (starts_with(canonical, flag_default)) canonical += strlen(flag_default);
    for (size_t i = 0; i < COUNT_OF(known_templates); i++) {
        const struct known_template *known = &known_templates[i];
        fr_text captured = text_of("");
        if (!template_matches(canonical, known->pattern, &captured)) continue;
        *chat = new_items(1, sizeof(fr_chat) + captured.length + 1);
        if (!*chat) return FR_ERROR_MEMORY;
        **chat = (fr_chat){tokenizer, known->format, known->preamble, {0}};
        memcpy((*chat)->captured, captured.data, captured.length);
        return find_markers(*chat);
    }
    return fr_fail(FR_ERROR_FORMAT, "unsupported chat template; supported: ChatML, Llama 3");
}

static fr_status load_source(const char *source, const fr_tokenizer *tokenizer, fr_chat **chat) {
    char *canonical = canonical_template(source);
    fr_status status = canonical ? recognise(canonical, tokenizer, chat) : FR_ERROR_MEMORY;
    free(canonical);
    return status;
}

static fr_status load_jinja_file(const char *path, const fr_tokenizer *tokenizer, fr_chat **chat) {
    FILE *file = fopen(path, "rbe");
    if (!file) return system_error(path);
    char *source = NULL;
    size_t capacity = 0;
    bool empty = getdelim(&source, &capacity, '\0', file) < 0;
    fr_status status = ferror(file)
                           ? system_error(path)
                           : blame(path, load_source(empty ? "" : source, tokenizer, chat));
    free(source);
    fclose(file);
    return status;
}

/* chat_template is a string, or a list of named ones. */
static const char *default_template(settings config) {
    const json_t *list = setting(config, "chat_template");
    for (size_t i = 0; i < json_array_size(list); i++) {
        settings entry = {json_array_get(list, i), config.status};
        if (strcmp(setting_text(entry, "name", NULL), "default") == 0)
            return setting_text(entry, "template", NULL);
    }
    return setting_text(config, "chat_template", "");
}

static fr_status load_chat(const char *folder, const fr_tokenizer *tokenizer, fr_chat **chat) {
    char path[PATH_MAX];
    TRY(format_path(path, "%s/chat_template.jinja", folder));
    if (path_exists(path)) return load_jinja_file(path, tokenizer, chat);
    fr_status status = FR_OK;
    settings config = {.status = &status};
    TRY(load_settings(folder, "tokenizer_config.json", true, path, &config.json));
    const char *source = default_template(config);
    if (status == FR_OK && source[0] != '\0') status = load_source(source, tokenizer, chat);
    json_decref(config.json);
    return blame(path, status);
}

fr_status fr_chat_load(const char *folder, const fr_tokenizer *tokenizer, fr_chat **chat) {
    if (chat) *chat = NULL;
    if (!folder || !tokenizer || !chat)
        return fr_fail(FR_ERROR_VALUE, "chat_load: an argument is NULL");
    fr_status status = load_chat(folder, tokenizer, chat);
    if (status != FR_OK) {
        fr_chat_free(*chat);
        *chat = NULL;
    }
    return status;
}

void fr_chat_free(fr_chat *chat) {
    free(chat);
}

uint32_t fr_chat_end_of_turn(const fr_chat *chat) {
    return chat ? chat->markers[END_TURN] : FR_NO_TOKEN;
}

/* ---- Encoding ---- */

/* Text gathers until the next marker, because tokens may span the pieces between two markers. */
typedef struct writer {
    const fr_chat *chat;
    fr_tokens *tokens;
    char *text;
    size_t length, capacity;
} writer;

static fr_status write_text(writer *w, fr_text text) {
    char *grown = grow_items(w->text, &w->capacity, w->length + text.length, 1);
    if (!grown) return FR_ERROR_MEMORY;
    w->text = grown;
    memcpy(grown + w->length, text.data, text.length);
    w->length += text.length;
    return FR_OK;
}

static fr_status flush_text(writer *w) {
    fr_text text = {w->text, w->length};
    w->length = 0;
    fr_encode_options options = {.bare = true, .plain_text = true};
    return fr_tokenizer_encode(w->chat->tokenizer, text, options, w->tokens);
}

static fr_status write_marker(writer *w, marker which) {
    if (w->chat->markers[which] == FR_NO_TOKEN) return FR_OK;
    TRY(flush_text(w));
    return push_token(w->tokens, w->chat->markers[which]);
}

/* As Python's str.isspace, which Jinja's trim goes by. */
static bool is_space(int32_t c) {
    const utf8proc_property_t *p = utf8proc_get_property(c);
    return p->category == UTF8PROC_CATEGORY_ZS || p->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
           p->bidi_class == UTF8PROC_BIDI_CLASS_B || p->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

static fr_text trim(const char *text) {
    const char *start = NULL, *end = text;
    for (const char *at = text; *at;) {
        int32_t c;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, -1, &c);
        if (length < 0) return text_of(text); /* encoding will refuse it */
        if (!is_space(c)) {
            if (!start) start = at;
            end = at + length;
        }
        at += length;
    }
    return start ? (fr_text){start, (size_t)(end - start)} : text_of("");
}

static fr_status open_turn(writer *w, const char *role) {
    TRY(write_marker(w, BEGIN_ROLE));
    TRY(write_text(w, text_of(role)));
    TRY(write_marker(w, END_ROLE));
    return write_text(w, text_of(w->chat->format->gap));
}

static fr_status close_turn(writer *w, const char *content) {
    TRY(write_text(w, w->chat->format->trims ? trim(content) : text_of(content)));
    TRY(write_marker(w, END_TURN));
    return write_text(w, text_of(w->chat->format->after_turn));
}

static fr_status write_dates(writer *w) {
    char today[64] = "";
    time_t now = time(NULL);
    struct tm local;
    if (localtime_r(&now, &local)) strftime(today, sizeof today, "%d %b %Y", &local);
    TRY(write_text(w, text_of("Cutting Knowledge Date: December 2023\nToday Date: ")));
    TRY(write_text(w, text_of(w->chat->preamble == FIXED_DATE ? w->chat->captured : today)));
    return write_text(w, text_of("\n\n"));
}

/* `given` is the conversation's own system message, or NULL. */
static fr_status write_system_turn(writer *w, const char *given) {
    preamble kind = w->chat->preamble;
    if (!given && kind == NO_PREAMBLE) return FR_OK;
    TRY(open_turn(w, "system"));
    if (kind == FIXED_DATE || kind == CURRENT_DATE) TRY(write_dates(w));
    if (given) return close_turn(w, given);
    return close_turn(w, kind == DEFAULT_MESSAGE ? w->chat->captured : "");
}

static fr_status write_conversation(writer *w, const fr_message *messages, size_t count) {
    bool has_system = strcmp(messages[0].role, "system") == 0;
    TRY(write_marker(w, BEGIN_TEXT));
    TRY(write_system_turn(w, has_system ? messages[0].content : NULL));
    for (size_t i = has_system; i < count; i++) {
        TRY(open_turn(w, messages[i].role));
        TRY(close_turn(w, messages[i].content));
    }
    TRY(open_turn(w, "assistant"));
    return flush_text(w);
}

static bool is_role(const char *role) {
    return role && (strcmp(role, "system") == 0 || strcmp(role, "user") == 0 ||
                    strcmp(role, "assistant") == 0);
}

fr_status fr_chat_encode(const fr_chat *chat, const fr_message *messages, size_t count,
                         fr_tokens *tokens) {
    if (!chat || !tokens) return fr_fail(FR_ERROR_VALUE, "chat_encode: an argument is NULL");
    if (!messages || count == 0) return fr_fail(FR_ERROR_VALUE, "chat_encode: no messages");
    for (size_t i = 0; i < count; i++)
        if (!is_role(messages[i].role) || !messages[i].content)
            return fr_fail(FR_ERROR_VALUE,
                           "chat_encode: message %zu needs content, and the role system, user or "
                           "assistant",
                           i);
    writer w = {.chat = chat, .tokens = tokens};
    size_t before = tokens->count;
    fr_status status = write_conversation(&w, messages, count);
    if (status != FR_OK) tokens->count = before;
    free(w.text);
    return status;
}
