#include "importer/formats/ply_parse.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name, *other_name;
    size_t size;
} types[] = {
    {"char", "int8", 1}, {"uchar", "uint8", 1}, {"short", "int16", 2},   {"ushort", "uint16", 2},
    {"int", "int32", 4}, {"uint", "uint32", 4}, {"float", "float32", 4}, {"double", "float64", 8},
};

static enum ply_type type_named(struct bytes word)
{
    enum ply_type type = PLY_INT8;
    while (type < PLY_NO_TYPE && !scan_is(word, types[type].name) &&
           !scan_is(word, types[type].other_name)) {
        type++;
    }
    return type;
}

static bool is_count(double value)
{
    return value >= 0 && value <= UINT32_MAX && value == floor(value);
}

static bool read_element(struct ply_parser *parser, struct bytes line)
{
    struct bytes name = scan_word(&line);
    double count;
    if (!scan_number(scan_word(&line), &count) || !is_count(count)) {
        return false;
    }
    ARRAY_PUSH(parser->elements, (struct ply_element){.name = name, .count = (size_t)count});
    return true;
}

static bool read_property(struct ply_parser *parser, struct bytes line)
{
    struct ply_property property = {.length_type = PLY_NO_TYPE};
    struct bytes word = scan_word(&line);
    bool list = scan_is(word, "list");
    if (list) {
        property.length_type = type_named(scan_word(&line));
        word = scan_word(&line);
    }
    property.type = type_named(word);
    property.name = scan_word(&line);
    if (parser->elements.count == 0 || property.type == PLY_NO_TYPE ||
        (list && property.length_type == PLY_NO_TYPE)) {
        return false;
    }
    struct ply_element *element = &parser->elements.items[parser->elements.count - 1];
    ARRAY_PUSH(element->properties, property);
    return true;
}

static bool read_header_line(struct ply_parser *parser, struct bytes line)
{
    struct bytes keyword = scan_word(&line);
    if (scan_is(keyword, "format")) {
        struct bytes format = scan_word(&line);
        parser->big_endian = scan_is(format, "binary_big_endian");
        parser->binary = parser->big_endian || scan_is(format, "binary_little_endian");
        return parser->binary || scan_is(format, "ascii");
    }
    if (scan_is(keyword, "element")) {
        return read_element(parser, line);
    }
    if (scan_is(keyword, "property")) {
        return read_property(parser, line);
    }
    if (scan_is(keyword, "comment") && scan_is(scan_word(&line), "TextureFile")) {
        ARRAY_PUSH(parser->textures, scan_trim(line));
    }
    // Some exporters sign their name without `comment`, ahead of the elements.
    bool signature =
        parser->elements.count == 0 && !memmem(keyword.data, keyword.size, "element", 7);
    return signature || keyword.size == 0 || scan_starts(keyword, "comment") ||
           scan_is(keyword, "obj_info");
}

bool ply_parser_init(struct ply_parser *parser, struct bytes file, struct error *err)
{
    *parser = (struct ply_parser){.rest = file};
    if (!scan_is(scan_word(&parser->rest), "ply")) {
        return error_fail(err, ERROR_BAD_MODEL, "not a PLY file: it does not start with 'ply'");
    }
    for (struct bytes line; scan_line(&parser->rest, &line);) {
        if (scan_is(line, "end_header")) {
            return true;
        }
        if (!read_header_line(parser, line)) {
            return error_fail(err, ERROR_BAD_MODEL, "the header is cut short or damaged at '%.*s'",
                              SCAN_QUOTE(line));
        }
    }
    return error_fail(err, ERROR_BAD_MODEL, "the file is cut short: it has no 'end_header'");
}

void ply_parser_finish(struct ply_parser *parser)
{
    ARRAY_EACH (parser->elements, element) {
        free(element->properties.items);
    }
    free(parser->elements.items);
    free(parser->textures.items);
    free(parser->values.items);
}

static double decode(const uint8_t *bytes, enum ply_type type, bool big_endian)
{
    size_t size = types[type].size;
    union {
        uint64_t bits;
        double value;
    } wide = {0};
    for (size_t i = 0; i < size; i++) {
        wide.bits = wide.bits << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    switch (type) {
    case PLY_INT8:
        return (int8_t)wide.bits;
    case PLY_INT16:
        return (int16_t)wide.bits;
    case PLY_INT32:
        return (int32_t)wide.bits;
    case PLY_FLOAT:
        return narrow.value;
    case PLY_DOUBLE:
        return wide.value;
    default:
        return narrow.bits;
    }
}

static bool take_value(const struct ply_parser *parser, struct bytes *from, enum ply_type type,
                       double *value, struct error *err)
{
    if (parser->binary) {
        if (from->size < types[type].size) {
            return error_fail(err, ERROR_BAD_MODEL, "the file is cut short");
        }
        *value = decode(from->data, type, parser->big_endian);
        *from = scan_skip(*from, types[type].size);
        return true;
    }
    struct bytes word = scan_word(from);
    if (word.size == 0) {
        return error_fail(err, ERROR_BAD_MODEL,
                          parser->rest.size > 0 ? "numbers are missing" : "the file is cut short");
    }
    *value = NAN;
    return scan_number(word, value) || scan_is_undefined(word) ||
           error_fail(err, ERROR_BAD_MODEL, "'%.*s' is not a number", SCAN_QUOTE(word));
}

bool ply_parser_next(struct ply_parser *parser, struct ply_element *element, struct error *err)
{
    // In text a record is a line, so that a missing number cannot shift all later ones.
    struct bytes line = scan_from(""), *from = parser->binary ? &parser->rest : &line;
    while (!parser->binary && line.size == 0 && parser->rest.size > 0) {
        scan_line(&parser->rest, &line);
    }
    parser->values.count = 0;
    ARRAY_EACH (element->properties, property) {
        double length = 1, value;
        if (property->length_type != PLY_NO_TYPE &&
            !take_value(parser, from, property->length_type, &length, err)) {
            return false;
        }
        if (!is_count(length)) {
            return error_fail(err, ERROR_BAD_MODEL, "a list cannot have %g items", length);
        }
        property->first = parser->values.count;
        property->length = (size_t)length;
        for (size_t i = 0; i < property->length; i++) {
            if (!take_value(parser, from, property->type, &value, err)) {
                return false;
            }
            ARRAY_PUSH(parser->values, value);
        }
    }
    return line.size == 0 ||
           error_fail(err, ERROR_BAD_MODEL, "the line has more numbers than the header declares");
}
