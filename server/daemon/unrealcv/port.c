#include "daemon/unrealcv/port.h"

#include <assert.h>

#include "daemon/session/worlds.h"
#include "daemon/unrealcv/cameras.h"

#define DEFAULT_ORTHO_METRES 5.12

// Takes it out of the table.
static struct ucv_widths *take_widths(struct ucv_port *port, const char *camera)
{
    struct ucv_widths *widths;
    HASH_FIND_STR(port->widths, camera, widths);
    if (widths) {
        assert(!port->widths->hh.prev);
        HASH_DEL(port->widths, widths);
    }
    return widths;
}

static void put_widths(struct ucv_port *port, struct ucv_widths *widths, const char *camera)
{
    snprintf(widths->name, sizeof widths->name, "%s", camera);
    HASH_ADD_STR(port->widths, name, widths);
}

// Keeps only those of the world's cameras, or with NULL none.
static void prune_widths(struct ucv_port *port, struct world *world)
{
    struct ucv_widths *widths = port->widths;
    HASH_CLEAR(hh, port->widths);
    while (widths) {
        struct ucv_widths *next = widths->hh.next;
        if (world && state_find_camera(&(struct state){.world = world}, widths->name, NULL)) {
            HASH_ADD_STR(port->widths, name, widths);
        } else {
            free(widths);
        }
        widths = next;
    }
}

struct world *ucv_port_world(struct ucv_port *port, struct session *session, struct error *err)
{
    struct error gone;
    struct world *world = worlds_find(session, port->world_number, &gone);
    if (!world) {
        port->world_number = worlds_open(session, UCV_WORLD_NAME, err);
        port->world_loads = 0;
        world = worlds_find(session, port->world_number, &gone);
    }
    if (world && world->loads != port->world_loads) {
        port->world_loads = world->loads;
        prune_widths(port, NULL);
    }
    return world;
}

struct ucv_widths *ucv_port_widths(struct ucv_port *port, struct world *world, const char *camera)
{
    struct ucv_widths *widths = take_widths(port, camera);
    if (HASH_COUNT(port->widths) > 2 * HASH_COUNT(world->cameras)) {
        prune_widths(port, world); // Other clients remove cameras without a word.
    }
    if (!widths) {
        struct ucv_widths defaults = {.fov_deg = UCV_FOV_DEG, .ortho_metres = DEFAULT_ORTHO_METRES};
        widths = memory_copy(&defaults, sizeof defaults);
    }
    put_widths(port, widths, camera);
    return widths;
}

void ucv_port_move_widths(struct ucv_port *port, const char *camera, const char *name)
{
    struct ucv_widths *widths = take_widths(port, camera);
    if (widths && name) {
        free(take_widths(port, name));
        put_widths(port, widths, name);
    } else {
        free(widths);
    }
}

void ucv_port_finish(struct ucv_port *port)
{
    prune_widths(port, NULL);
    ucv_folder_close(&port->folder);
}
