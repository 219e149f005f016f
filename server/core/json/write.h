// Writes JSON text straight into a buffer. cJSON's printer rounds doubles and needs a whole tree.
// Inside an object each value takes a key; elsewhere the key is NULL.
#pragma once
#include <stdbool.h>

#include "core/base/box.h"
#include "core/base/memory.h"

// Zero is empty; free(writer.text.items) ends it.
struct json_writer {
    ARRAY(char) text;
    bool needs_comma;
};

void json_open_object(struct json_writer *writer, const char *key);
void json_close_object(struct json_writer *writer);
void json_open_list(struct json_writer *writer, const char *key);
void json_close_list(struct json_writer *writer);

void json_put_null(struct json_writer *writer, const char *key);
void json_put_bool(struct json_writer *writer, const char *key, bool value);
void json_put_number(struct json_writer *writer, const char *key, double value);
void json_put_numbers(struct json_writer *writer, const char *key, const double *values, int count);
void json_put_vector(struct json_writer *writer, const char *key, struct vec3 vector);
void json_put_box(struct json_writer *writer, const char *key, struct box box);
void json_put_pose(struct json_writer *writer, const char *key, const struct affine *pose);
void json_put_megabytes(struct json_writer *writer, const char *key, size_t bytes);

// Each as the decimal that it was most likely given as, which reads back as the same float. One
// number if `count` is 1, and otherwise a list.
void json_put_floats(struct json_writer *writer, const char *key, const float *values, int count);

// `text` is UTF-8, or NULL for null.
void json_put_text(struct json_writer *writer, const char *key, const char *text);
