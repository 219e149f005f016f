// Checked values out of JSON objects. A key that is absent or null leaves `out` as it was, so
// callers set their defaults first. Lists of keys and choices are as in core/base/words.h.
#pragma once
#include <cJSON.h>
#include <stdint.h>

#include "core/base/error.h"

#define JSON_MAX_WHOLE 9007199254740991.0

#define json_invalid(err, ...) error_fail(err, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

// NULL if the key is absent or null, or `object` is NULL.
const cJSON *json_get(const cJSON *object, const char *key);

// This also finds a key that is null.
const cJSON *json_member(const cJSON *object, const char *key);

// Checks that this is an object whose keys are all known.
bool json_keys(const cJSON *object, const char *known, struct error *err);

bool json_require(const cJSON *object, const char *keys, struct error *err);

// Fails if more than one of the keys is given.
bool json_exclusive(const cJSON *object, const char *keys, struct error *err);

// Fails with "'key' must be EXPECTED, not VALUE".
bool json_expected(const cJSON *value, const char *key, const char *expected, struct error *err);

bool json_bool(const cJSON *object, const char *key, bool *out, struct error *err);
bool json_number(const cJSON *object, const char *key, double low, double high, double *out,
                 struct error *err);
bool json_number_value(const cJSON *value, const char *key, bool whole, double low, double high,
                       double *out, struct error *err);
bool json_int(const cJSON *object, const char *key, int low, int high, int *out, struct error *err);

// Ids and counters: whole numbers from 0 to JSON_MAX_WHOLE.
bool json_serial(const cJSON *object, const char *key, uint64_t *out, struct error *err);

bool json_numbers(const cJSON *object, const char *key, int count, double low, double high,
                  double *out, struct error *err);

bool json_numbers_value(const cJSON *list, const char *key, int count, double low, double high,
                        double *out, struct error *err);

// A square matrix as a list of rows.
bool json_matrix(const cJSON *object, const char *key, int side, double *out, struct error *err);

// Text that may name something. It is borrowed from the tree.
bool json_name(const cJSON *object, const char *key, const char **out, struct error *err);
bool json_name_value(const cJSON *value, const char *key, const char **out, struct error *err);
bool json_check_name(const char *name, const char *key, struct error *err);

bool json_choice(const cJSON *object, const char *key, const char *choices, int *out,
                 struct error *err);
bool json_choice_value(const cJSON *value, const char *key, const char *choices, int *out,
                       struct error *err);

// A list of choices, as a bit for each.
bool json_choice_set(const cJSON *object, const char *key, const char *choices, unsigned *out,
                     struct error *err);
bool json_choice_set_value(const cJSON *list, const char *key, const char *choices, unsigned *out,
                           struct error *err);

bool json_list_value(const cJSON *value, const char *key, int most, struct error *err);
bool json_list(const cJSON *object, const char *key, int most, const cJSON **out,
               struct error *err);

// An object whose keys are names.
bool json_map(const cJSON *object, const char *key, int most, const cJSON **out, struct error *err);
