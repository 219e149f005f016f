#include "core/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "core/base/text.h"
#include "core/base/words.h"

static enum log_level lowest_level = LOG_INFO;

void log_set_level(enum log_level lowest)
{
    lowest_level = lowest;
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level < lowest_level) {
        return;
    }
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_make_printable(text);

    char stamp[32];
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    fprintf(stderr, "%s %-7s %s\n", stamp, words_at(LOG_LEVEL_NAMES, (int)level).text, text);
}
