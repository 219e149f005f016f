#include "importer/formats/ply_parse.h"

#include <endian.h>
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
    return value >= 0 && value <= UINT32_MAX && value == (uint32_t)value;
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
            parser->rest = parser->binary ? parser->rest : scan_unpad(parser->rest);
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

static inline double decode(const uint8_t *bytes, enum ply_type type, bool big_endian)
{
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } value;
    switch (type) {
    case PLY_INT8:
        return (int8_t)*bytes;
    case PLY_UINT8:
        return *bytes;
    case PLY_INT16:
    case PLY_UINT16:
        memcpy(&value, bytes, sizeof value.u16);
        value.u16 = big_endian ? be16toh(value.u16) : le16toh(value.u16);
        return type == PLY_INT16 ? (int16_t)value.u16 : value.u16;
    case PLY_DOUBLE:
        memcpy(&value, bytes, sizeof value.u64);
        value.u64 = big_endian ? be64toh(value.u64) : le64toh(value.u64);
        return value.f64;
    default:
        memcpy(&value, bytes, sizeof value.u32);
        value.u32 = big_endian ? be32toh(value.u32) : le32toh(value.u32);
        return type == PLY_FLOAT   ? value.f32
               : type == PLY_INT32 ? (double)(int32_t)value.u32
                                   : value.u32;
    }
}

static bool refuse_value(const struct ply_parser *parser, struct bytes from, struct error *err)
{
    struct bytes word = scan_word(&from);
    if (!parser->binary && word.size > 0) {
        return error_fail(err, ERROR_BAD_MODEL, "'%.*s' is not a number", SCAN_QUOTE(word));
    }
    bool more = !parser->binary && parser->rest.size > 0;
    return error_fail(err, ERROR_BAD_MODEL, more ? "numbers are missing" : "the file is cut short");
}

static inline bool take_value(const struct ply_parser *parser, struct bytes *from,
                              enum ply_type type, double *value)
{
    if (!parser->binary) {
        return scan_take_real(from, value);
    }
    if (from->size < types[type].size) {
        return false;
    }
    *value = decode(from->data, type, parser->big_endian);
    *from = scan_skip(*from, types[type].size);
    return true;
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
        property->first = parser->values.count;
        property->length = 1;
        if (property->length_type != PLY_NO_TYPE) {
            double length;
            if (!take_value(parser, from, property->length_type, &length)) {
                return refuse_value(parser, *from, err);
            }
            if (!is_count(length)) {
                return error_fail(err, ERROR_BAD_MODEL, "a list cannot have %g items", length);
            }
            property->length = (uint32_t)length;
        }
        size_t most = property->first + MIN(property->length, from->size) + 1; // A byte for each.
        if (most > parser->values.capacity) {
            ARRAY_RESERVE(parser->values, most);
        }
        for (size_t i = 0; i < property->length; i++) {
            if (!take_value(parser, from, property->type,
                            &parser->values.items[parser->values.count++])) {
                return refuse_value(parser, *from, err);
            }
        }
    }
    return line.size == 0 ||
           error_fail(err, ERROR_BAD_MODEL, "the line has more numbers than the header declares");
}
