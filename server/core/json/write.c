#include "core/json/write.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void append(struct json_writer *writer, const char *text, size_t size)
{
    ARRAY_RESERVE(writer->text, writer->text.count + MAX(size, 512));
    memcpy(writer->text.items + writer->text.count, text, size);
    writer->text.count += size;
}

static void append_quoted(struct json_writer *writer, const char *text)
{
    append(writer, "\"", 1);
    while (*text) {
        size_t plain = 0;
        while ((uint8_t)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\') {
            plain++;
        }
        append(writer, text, plain);
        text += plain;
        if (*text) {
            char escape[8];
            append(writer, escape,
                   (size_t)snprintf(escape, sizeof escape, "\\u%04x", (uint8_t)*text++));
        }
    }
    append(writer, "\"", 1);
}

// Writes what goes before a value, then `text`.
static void put(struct json_writer *writer, const char *key, const char *text)
{
    if (writer->needs_comma) {
        append(writer, ",", 1);
    }
    if (key) {
        append_quoted(writer, key);
        append(writer, ":", 1);
    }
    append(writer, text, strlen(text));
    writer->needs_comma = true;
}

void json_open_object(struct json_writer *writer, const char *key)
{
    put(writer, key, "{");
    writer->needs_comma = false;
}

void json_close_object(struct json_writer *writer)
{
    append(writer, "}", 1);
    writer->needs_comma = true;
}

void json_open_list(struct json_writer *writer, const char *key)
{
    put(writer, key, "[");
    writer->needs_comma = false;
}

void json_close_list(struct json_writer *writer)
{
    append(writer, "]", 1);
    writer->needs_comma = true;
}

void json_put_null(struct json_writer *writer, const char *key)
{
    put(writer, key, "null");
}

void json_put_bool(struct json_writer *writer, const char *key, bool value)
{
    put(writer, key, value ? "true" : "false");
}

// The text that "%.17g" gives, many times faster, for a size of 0 or from 1e-4 to under 2^53. It is
// written backwards from `end`, and its start is returned.
static char *format_plainly(double value, char *end)
{
    uint64_t digits = (uint64_t)fabs(value);
    int decimals = 0;
    if ((double)digits != fabs(value)) {
        int exponent;
        __uint128_t scaled = (uint64_t)(frexp(fabs(value), &exponent) * 0x1p53);
        const int shift = 53 - exponent;
        for (const __uint128_t enough = (__uint128_t)10000000000000000 << shift; scaled < enough;
             decimals++) {
            scaled *= 10;
        }
        const __uint128_t half = (__uint128_t)1 << (shift - 1);
        digits = (uint64_t)((scaled + half - 1 + (scaled >> shift & 1)) >> shift); // Ties to even.
        for (; decimals > 0 && digits % 10 == 0; decimals--) {
            digits /= 10;
        }
    }
    do {
        *--end = (char)('0' + digits % 10);
        if (--decimals == 0) {
            *--end = '.';
        }
    } while ((digits /= 10) > 0 || decimals >= 0);
    if (value < 0) {
        *--end = '-';
    }
    return end;
}

void json_put_number(struct json_writer *writer, const char *key, double value)
{
    char text[32] = "null", *start = text;
    if (value == 0 || (fabs(value) >= 1e-4 && fabs(value) < 0x1p53)) {
        start = format_plainly(value, text + sizeof text - 1);
    } else if (isfinite(value)) {
        snprintf(text, sizeof text, "%.17g", value);
    }
    put(writer, key, start);
}

void json_put_numbers(struct json_writer *writer, const char *key, const double *values, int count)
{
    json_open_list(writer, key);
    for (int i = 0; i < count; i++) {
        json_put_number(writer, NULL, values[i]);
    }
    json_close_list(writer);
}

static double shortest(float value)
{
    for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, value);
        double decimal = strtod(text, NULL);
        if ((float)decimal == value) {
            return decimal;
        }
    }
    return value;
}

void json_put_floats(struct json_writer *writer, const char *key, const float *values, int count)
{
    if (count == 1) {
        json_put_number(writer, key, shortest(*values));
        return;
    }
    json_open_list(writer, key);
    for (int i = 0; i < count; i++) {
        json_put_number(writer, NULL, shortest(values[i]));
    }
    json_close_list(writer);
}

void json_put_vector(struct json_writer *writer, const char *key, struct vec3 vector)
{
    json_put_numbers(writer, key, (double[]){vector.x, vector.y, vector.z}, 3);
}

void json_put_box(struct json_writer *writer, const char *key, struct box box)
{
    json_open_list(writer, key);
    json_put_vector(writer, NULL, box.low);
    json_put_vector(writer, NULL, box.high);
    json_close_list(writer);
}

void json_put_pose(struct json_writer *writer, const char *key, const struct affine *pose)
{
    json_open_list(writer, key);
    for (int row = 0; row < 3; row++) {
        json_put_numbers(writer, NULL, pose->m[row], 4);
    }
    json_put_numbers(writer, NULL, (double[]){0, 0, 0, 1}, 4);
    json_close_list(writer);
}

void json_put_megabytes(struct json_writer *writer, const char *key, size_t bytes)
{
    json_put_number(writer, key, (double)bytes / (1 << 20));
}

void json_put_text(struct json_writer *writer, const char *key, const char *text)
{
    put(writer, key, text ? "" : "null");
    if (text) {
        append_quoted(writer, text);
    }
}
