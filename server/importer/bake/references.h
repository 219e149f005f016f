// The side files that files name, as the JSON of docs/protocol.md's `model.references`.
#pragma once
#include <stdbool.h>

#include "core/json/write.h"

enum reference_role {
    REFERENCE_LIBRARY,
    REFERENCE_BUFFER,
    REFERENCE_IMAGE,
    REFERENCE_MESH,
    REFERENCE_HINT,
};

struct references {
    struct json_writer json;
    size_t referrer; // The number of the file that is being read.
    const char *referrer_name;
    struct listed_reference *listed; // Of that file.
};

void references_add(struct references *references, enum reference_role role, struct bytes path);

// For one that should be percent-encoded, or hold its data itself.
void references_add_uri(struct references *references, enum reference_role role, const char *uri);

// For a `filename` in a URDF.
void references_add_resource(struct references *references, enum reference_role role,
                             const char *filename, unsigned long line);

void references_end_file(struct references *references);
