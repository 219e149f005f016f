// One revision of a world as workers read it: immutable, and free of pointers. Offsets are into
// the world arena. Revisions share the chunks that did not change between them.
#pragma once
#include <stdint.h>

#include "base/affine.h"
#include "proto/limits.h"

enum record_flag {
    RECORD_VISIBLE = 1 << 0,
    RECORD_PAINTED = 1 << 1,   // `color` replaces the model's colours and textures.
    RECORD_ONE_SIDED = 1 << 2, // With neither of these two, the materials decide.
    RECORD_TWO_SIDED = 1 << 3,
    RECORD_CONVEX = 1 << 4,   // Closed, and around the origin of its mesh.
    RECORD_PROXIED = 1 << 5,  // In the proxy pass, proxies are drawn in its place.
    RECORD_STAND_IN = 1 << 6, // Drawn only through proxies.
};

struct record {
    uint64_t model;          // 0 in an empty slot.
    struct affine transform; // From the model's file to the world.
    uint32_t id, flags;
    uint32_t annotation; // 0xRRGGBB; black if it has none.
    float color[3];      // Linear.
    float stretch;       // Vertices move this far from z = 0, which lengthens a capsule.
};

#define PROXY_UNUSED UINT32_MAX

// Draws one mesh of a record in a flat colour.
struct proxy {
    uint32_t slot; // Or PROXY_UNUSED.
    uint32_t part; // From 0.
    uint32_t annotation;
};

struct sun {
    struct vec3 direction; // In which the light travels; of unit length.
    float irradiance[3];
};

// Colours are linear.
struct environment {
    float background[3], ambient[3];
    uint32_t sun_count;
    struct sun suns[LIMIT_LIGHTS];
};

struct snapshot_table {
    uint64_t chunks; // A list of the chunks' offsets.
    uint32_t count, chunk_rows;
};

struct snapshot {
    struct environment environment;
    uint32_t proxy_mode;
    struct snapshot_table records, proxies;
};

static inline const void *snapshot_row(const uint8_t *arena, const struct snapshot_table *table,
                                       uint32_t index, uint32_t row_bytes)
{
    const uint64_t *chunks = (const uint64_t *)(arena + table->chunks);
    return arena + chunks[index / table->chunk_rows] +
           (uint64_t)(index % table->chunk_rows) * row_bytes;
}
