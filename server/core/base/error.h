// Errors travel as values, since a remote caller cannot read our log.
#pragma once
#include <stdbool.h>

#include "proto/errors.h"

struct error {
    enum error_code code; // Stable; programs branch on it.
    char message[768];    // For people: the offending value and what would have worked.
};

void error_set(struct error *err, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// error_set as an expression that is false, for `return error_fail(...)`.
#define error_fail(...) (error_set(__VA_ARGS__), false)

// Puts "context: " before the message. The second form is false, as error_fail is.
void error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define error_fail_in(...) (error_prefix(__VA_ARGS__), false)

const char *error_code_name(enum error_code code);
