/* Recognising a Jinja chat template without running it. */
#ifndef LIB_LLM_TEMPLATE_H
#define LIB_LLM_TEMPLATE_H

#include <ferrule/llm.h>

/* `source` in a canonical spelling, to be released with free(); NULL on failure. Comments go, and
 * so does all space but that in strings and in output. Strings are quoted with `, and their escapes
 * are resolved. */
char *canonical_template(const char *source);

/* Whether a canonical template is `pattern`, in which * stands for any text and @ for any text
 * within one string. `captured` receives what @ stood for. */
bool template_matches(const char *canonical, const char *pattern, fr_text *captured);

#endif
