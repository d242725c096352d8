/* Checkpoints spell the same template in many ways, so templates are compared in canonical form. */
#include "template.h"

#include "../support.h"

static const char spaces[] = " \t\r\n";

static bool opens_tag(const char *at) {
    return at[0] == '{' && (at[1] == '{' || at[1] == '%' || at[1] == '#');
}

/* Each of these copies from *in to *out, and moves both on. */

static void copy_string(const char **in, char **out) {
    char quote = *(*in)++;
    *(*out)++ = '`';
    while (**in && **in != quote) {
        char c = *(*in)++;
        if (c == '\\' && **in && strchr("n'\"\\", **in)) {
            c = *(*in)++;
            if (c == 'n') c = '\n';
        }
        *(*out)++ = c;
    }
    if (!**in) return;
    (*in)++;
    *(*out)++ = '`';
}

static void copy_tag(const char **in, char **out) {
    char kind = (*in)[1], *start = *out;
    const char closing[] = {kind == '{' ? '}' : kind, '}', '\0'};
    *(*out)++ = '{';
    *(*out)++ = kind;
    *in += (*in)[2] == '-' ? 3 : 2;
    while (**in && !starts_with(*in + (**in == '-'), closing)) {
        if (kind != '#' && (**in == '\'' || **in == '"')) {
            copy_string(in, out);
        } else if (!strchr(spaces, *(*in)++)) {
            *(*out)++ = (*in)[-1];
        }
    }
    if (!**in) return;
    *out = kind == '#' ? start : stpcpy(*out, closing);
    bool trims = **in == '-';
    *in += trims ? 3 : 2;
    if (trims) {
        *in += strspn(*in, spaces);
    } else if (kind != '{') { /* transformers drops the line break after a statement */
        *in += starts_with(*in, "\r\n") ? 2 : **in == '\n';
    }
}

/* Text between tags is output, less the space that the next tag takes with it. */
static void copy_output(const char **in, char **out, bool starts_line) {
    const char *start = *in;
    while (**in && !opens_tag(*in)) (*in)++;
    const char *end = *in;
    if (!**in || (*in)[2] == '-') {
        while (end > start && strchr(spaces, end[-1])) end--;
    } else if ((*in)[1] != '{') { /* a statement's indentation */
        while (end > start && strchr(" \t", end[-1])) end--;
        if (end > start ? end[-1] != '\n' : !starts_line) end = *in;
    }
    memcpy(*out, start, (size_t)(end - start));
    *out += end - start;
}

char *canonical_template(const char *source) {
    char *canonical = new_items(strlen(source) + 1, 1), *out = canonical;
    if (!canonical) return NULL;
    for (const char *in = source; *in;) {
        copy_output(&in, &out, in == source || in[-1] == '\n');
        if (*in) copy_tag(&in, &out);
    }
    *out = '\0';
    return canonical;
}

bool template_matches(const char *canonical, const char *pattern, fr_text *captured) {
    const char *at = canonical;
    for (char gap = '\0';; gap = *pattern++) {
        size_t length = strcspn(pattern, "*@"), rest = strlen(at);
        bool last = pattern[length] == '\0';
        if (length > rest) return false;
        const char *from = last ? at + rest - length : at;
        const char *found = memmem(from, strlen(from), pattern, length);
        if (!found || (gap == '\0' && found != at)) return false;
        if (gap == '@') {
            *captured = (fr_text){at, (size_t)(found - at)};
            if (strcspn(at, "`\\") < captured->length) return false;
        }
        if (last) return true;
        at = found + length;
        pattern += length;
    }
}
