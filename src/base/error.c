/* Each thread's latest failure. Recording one allocates nothing, so it works without memory. */
#include <ferrule/types.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048 };

static _Thread_local char last_message[MESSAGE_BYTES];
static _Thread_local fr_status last_status;

fr_status fr_fail(fr_status status, const char *format, ...) {
    char message[MESSAGE_BYTES]; /* the arguments may point into last_message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    last_status = status;
    return status;
}

const char *fr_last_error(void) {
    return last_message;
}

fr_status fr_last_status(void) {
    return last_status;
}
