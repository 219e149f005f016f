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

void json_put_number(struct json_writer *writer, const char *key, double value)
{
    char text[32] = "null", *start = text;
    if (value == floor(value) && fabs(value) < 0x1p53) {
        // Most numbers are whole, and snprintf is slow to start.
        start = text + sizeof text - 1;
        uint64_t rest = (uint64_t)fabs(value);
        do {
            *--start = (char)('0' + rest % 10);
        } while ((rest /= 10) > 0);
        if (value < 0) {
            *--start = '-';
        }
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
