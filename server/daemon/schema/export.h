// Writes a copy of a world as the scene that `world.load` makes it anew from; see
// docs/protocol/saving.md. Safe on any thread.
#pragma once
#include "common/terrain/ground.h"
#include "daemon/schema/attachments.h"
#include "daemon/world/revisions/copy.h"

struct exported_asset {
    const struct asset *asset;
    char name[2 * sizeof(struct asset_hash) + 1];
};

struct exporter {
    const struct world_copy *copy;
    struct json_writer *json;
    attachment_list *attachments;
    ARRAY(struct exported_asset) assets; // In order of address.
    uint8_t *room;                       // For the next array, in what the reply owns.
};

// export_assets.c
const char *export_asset_name(const struct exporter *exporter, const struct asset *asset);
void export_asset(struct exporter *exporter, const char *key, const struct asset *asset);

// export_object.c
void export_object(struct exporter *exporter, const struct object_copy *copy);
void export_object_state(struct exporter *exporter, const struct object *object);

// export_outdoors.c. These write keys into an object that is open.
void export_terrain(struct exporter *exporter, const struct object *object);
void export_scatter(struct exporter *exporter, const struct scatter *scatter);
void export_outdoor_state(struct exporter *exporter, const struct object *object);

// The `room` that those take for an object.
size_t export_room(const struct world_copy *copy, const struct object *object);

// Attaches all the samples as "heights" and "layer_map". `heights` has room for
// export_ground_bytes.
size_t export_ground_bytes(const struct grid *grid);
void export_ground(struct json_writer *json, attachment_list *attachments,
                   const struct ground *ground, float *heights);
