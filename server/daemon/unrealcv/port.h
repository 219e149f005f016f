// What the clients of the UnrealCV port share beyond their world. Loop thread only.
#pragma once
#include "daemon/session/session.h"
#include "daemon/unrealcv/folder.h"
#include "daemon/world/world.h"

#define UCV_SCENE_NAME "Lenscast"
#define UCV_WORLD_NAME "default"

// An Unreal camera has both of these at all times, and ours only the one for its lens.
struct ucv_widths {
    char name[LIMIT_NAME_BYTES + 1];
    double fov_deg, ortho_metres;
    UT_hash_handle hh;
};

// Zero is how it starts.
struct ucv_port {
    struct ucv_folder folder;
    uint64_t world_number, world_loads; // When it was last used.
    struct ucv_widths *widths;          // By camera name.
    unsigned long next_spawned;         // For automatic names.
    int view_mode;
    bool paused;
    bool shared; // It lets in whoever reaches it, and not only the server's user.
};

// Made if it is missing. NULL on failure.
struct world *ucv_port_world(struct ucv_port *port, struct session *session, struct error *err);

// Those of a camera of that world, which start as Unreal's defaults.
struct ucv_widths *ucv_port_widths(struct ucv_port *port, struct world *world, const char *camera);

// The camera has a new name, or with NULL has gone.
void ucv_port_move_widths(struct ucv_port *port, const char *camera, const char *name);

void ucv_port_finish(struct ucv_port *port);
