#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, enum error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err->code = code;
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
    char context[320];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);

    struct error inner = *err;
    error_set(err, inner.code, "%s: %s", context, inner.message);
}

const char *error_code_name(enum error_code code)
{
    static const char *const names[ERROR_CODE_COUNT] = {
#define X(symbol, name) [ERROR_##symbol] = (name),
        PROTO_ERRORS(X)
#undef X
    };
    return code > ERROR_NONE && code < ERROR_CODE_COUNT ? names[code] : "internal";
}
