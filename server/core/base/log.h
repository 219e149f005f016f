// One line on standard error for each event: time, level, text.
#pragma once

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };
#define LOG_LEVEL_NAMES "debug info warning error"

void log_set_level(enum log_level lowest);

// Control characters are blanked, so that a client's text cannot forge a line.
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
