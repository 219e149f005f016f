// What the builder's files share.
#pragma once
#include "common/model/builder.h"

struct builder_rig {
    uint32_t joints_needed, heaviest_joint;
};

struct builder {
    struct model header;
    ARRAY(uint8_t) block; // Room for the header, then everything that a span already points to.
    ARRAY(struct model_image) images;
    ARRAY(struct model_material) materials;
    ARRAY(struct model_mesh) meshes;
    ARRAY(struct builder_rig) rigs; // Beside `meshes`.
    ARRAY(struct model_node) nodes;
    ARRAY(struct affine) placements; // Beside `nodes`: from the node to the file's frame.
    ARRAY(struct model_part) parts;
    ARRAY(struct model_skin) skins;
    ARRAY(struct model_channel) channels; // Of the clip that is still open.
    ARRAY(struct model_clip) clips;
    ARRAY(struct model_link) links;
    ARRAY(struct model_light) lights;
    ARRAY(char) warnings;
    double clip_duration;
    size_t triangle_count;
    bool dropped_faces; // For a vertex that is not finite.
};

// Returns room for `count` items at the end of the block. The next reservation may move it.
void *builder_reserve(struct builder *builder, size_t count, size_t size, struct model_span *span);

struct model_span builder_store(struct builder *builder, const void *items, size_t count,
                                size_t size);
