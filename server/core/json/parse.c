#include "core/json/parse.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "proto/limits.h"

// Moves `at` from a string's opening quote to its closing one, or to the end.
static bool scan_string(struct bytes text, size_t *at, struct error *err)
{
    size_t i = *at + 1;
    for (; i < text.size && text.data[i] != '"'; i++) {
        if (text.data[i] < ' ') {
            return error_fail(err, ERROR_BAD_JSON, "a raw control character at byte %zu", i);
        }
        if (text.data[i] != '\\') {
            continue;
        }
        i++;
        if (i < text.size && text.data[i] == 'u') {
            // cJSON reads bad digits as zero, and cuts the string there.
            char digits[5] = "";
            memcpy(digits, text.data + i + 1, MIN(4, text.size - i - 1));
            if (strspn(digits, "0123456789abcdefABCDEF") < 4 || strcmp(digits, "0000") == 0) {
                return error_fail(err, ERROR_BAD_JSON,
                                  "\\u0000, or a damaged escape, in the text at byte %zu", i - 1);
            }
        }
    }
    *at = i;
    return true;
}

// cJSON takes whatever strtod does, such as 01, 1. and -.5.
static bool is_loose_number(struct bytes text, size_t i)
{
    const uint8_t *c = text.data + i;
    bool digit_follows = i + 1 < text.size && isdigit(c[1]);
    if (*c == '.') {
        return !digit_follows || i == 0 || !isdigit(c[-1]);
    }
    size_t sign = i > 0 && c[-1] == '-';
    return *c == '0' && digit_follows && (i == sign || !strchr("0123456789.eE+", *(c - sign - 1)));
}

// Bounds the parser's stack and memory before it runs.
static bool scan(struct bytes text, struct error *err)
{
    long depth = 0, values = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        if (c == '"' && !scan_string(text, &i, err)) {
            return false;
        }
        if (c < ' ' && c != '\n' && c != '\r' && c != '\t') {
            return error_fail(err, ERROR_BAD_JSON, "a control character at byte %zu", i);
        }
        if ((c == '.' || c == '0') && is_loose_number(text, i)) {
            return error_fail(err, ERROR_BAD_JSON, "not a valid JSON number at byte %zu", i);
        }
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        values += c == ',' || c == '[' || c == '{';
        if (depth > LIMIT_JSON_DEPTH) {
            return error_fail(err, ERROR_LIMIT_EXCEEDED, "JSON is nested more than %d deep",
                              LIMIT_JSON_DEPTH);
        }
    }
    return values <= LIMIT_JSON_VALUES ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "JSON has more than %d values", LIMIT_JSON_VALUES);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_keys(const cJSON *object, struct error *err)
{
    ARRAY(const char *) keys = {0};
    bool ok = true;
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        ok =
            ok && (text_is_utf8(member->string) ||
                   error_fail(err, ERROR_BAD_JSON, "the key '%.80s' is not UTF-8", member->string));
        ARRAY_PUSH(keys, member->string);
    }
    ARRAY_SORT(keys, compare_keys);
    for (size_t i = 1; ok && i < keys.count; i++) {
        if (strcmp(keys.items[i - 1], keys.items[i]) == 0) {
            ok = error_fail(err, ERROR_BAD_JSON, "the key '%.80s' is repeated", keys.items[i]);
        }
    }
    free(keys.items);
    return ok;
}

static bool check_value(const cJSON *value, const char *key, struct error *err)
{
    if (cJSON_IsNumber(value)) {
        return isfinite(value->valuedouble) ||
               error_fail(err, ERROR_BAD_JSON, "a number in '%.80s' is too large", key);
    }
    if (cJSON_IsString(value)) {
        return text_is_utf8(value->valuestring) ||
               error_fail(err, ERROR_BAD_JSON, "the text in '%.80s' is not UTF-8", key);
    }
    if (cJSON_IsObject(value) && !check_keys(value, err)) {
        return false;
    }
    for (const cJSON *child = value->child; child; child = child->next) {
        if (!check_value(child, child->string ? child->string : key, err)) {
            return false;
        }
    }
    return true;
}

size_t json_weigh(struct bytes text, size_t per_object)
{
    enum { BLOCK_OVERHEAD = 16, PIECE = 240 }; // Counts of one byte vectorise well.
    size_t values = 0, objects = 0, quotes = 0;
    for (size_t start = 0; start < text.size; start += PIECE) {
        uint8_t more_values = 0, more_objects = 0, more_quotes = 0;
        for (size_t i = start; i < MIN(start + PIECE, text.size); i++) {
            more_values += (text.data[i] == ',') | (text.data[i] == '[');
            more_objects += text.data[i] == '{';
            more_quotes += text.data[i] == '"';
        }
        values += more_values;
        objects += more_objects;
        quotes += more_quotes;
    }
    return text.size + (values + objects) * (sizeof(cJSON) + BLOCK_OVERHEAD) +
           quotes * BLOCK_OVERHEAD + objects * per_object;
}

cJSON *json_parse(struct bytes text, struct error *err)
{
    if (!scan(text, err)) {
        return NULL;
    }
    const char *start = (const char *)text.data, *end = start + text.size, *stop = start;
    cJSON *root = cJSON_ParseWithLengthOpts(start, text.size, &stop, false);
    while (root && stop < end && (uint8_t)*stop <= ' ') {
        stop++;
    }
    if (!root || stop < end) {
        error_set(err, ERROR_BAD_JSON, "not valid JSON at byte %td, near '%.*s'", stop - start,
                  (int)MIN(end - stop, 24), stop);
    } else if (check_value(root, "the header", err)) {
        return root;
    }
    cJSON_Delete(root);
    return NULL;
}
