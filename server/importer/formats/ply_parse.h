// PLY's header and values, before they are given any meaning.
#pragma once
#include "core/base/error.h"
#include "importer/bake/scan.h"

enum ply_type {
    PLY_INT8,
    PLY_UINT8,
    PLY_INT16,
    PLY_UINT16,
    PLY_INT32,
    PLY_UINT32,
    PLY_FLOAT,
    PLY_DOUBLE,
    PLY_NO_TYPE
};

struct ply_property {
    struct bytes name;
    enum ply_type type, length_type; // Only a list has a length.
    size_t first, length;            // Its place in `values`, for the record that was read last.
};

struct ply_element {
    struct bytes name;
    size_t count;
    ARRAY(struct ply_property) properties;
};

struct ply_parser {
    struct bytes rest;
    bool binary, big_endian;
    ARRAY(struct ply_element) elements;
    ARRAY(struct bytes) textures; // From `comment TextureFile`.
    ARRAY(double) values;
};

// Reads the header, and borrows `file`. Call ply_parser_finish even if it fails.
bool ply_parser_init(struct ply_parser *parser, struct bytes file, struct error *err);
void ply_parser_finish(struct ply_parser *parser);

// Reads the next record, which must be one of `element`.
bool ply_parser_next(struct ply_parser *parser, struct ply_element *element, struct error *err);
