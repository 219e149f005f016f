// The UnrealCV port. Each piece is a command, or if it begins with the magic number, raw bytes.
#include "daemon/unrealcv/peer.h"
#include "daemon/unrealcv/wire.h"
#include "pieces.h"
#include "rig.h"
#include "targets.h"

#define SMALL "\"width\":8,\"height\":6"

// Checks the name in place of writing.
__typeof__(ucv_folder_write) __wrap_ucv_folder_write;

bool __wrap_ucv_folder_write(const struct ucv_folder *folder, const char *place,
                             struct bytes contents, struct error *err)
{
    (void)folder, (void)contents, (void)err;
    for (const char *name = place, *slash; (slash = strchr(name, '/')); name = slash + 1) {
        if (slash == place || strncmp(name, "../", 3) == 0) {
            rig_fail("'%s' is outside the folder", place);
        }
    }
    return true;
}

static void load_level(void)
{
    rig_connect();
    rig_ask("hello", NULL, "\"protocol\":1");
    rig_ask("world.open", NULL, "\"name\":\"" UCV_WORLD_NAME "\"");
    if (!rig_ask("world.load", NULL,
                 "\"world\":1,\"scene\":{\"objects\":["
                 "{\"name\":\"box\",\"shape\":\"box\",\"position\":[2,0,0]},"
                 "{\"name\":\"a b\",\"shape\":\"plane\",\"surface\":{\"hidden\":[\"box\"]}},"
                 "{\"name\":\"ground\",\"terrain\":{\"size\":9,\"noise\":{\"samples\":3}}},"
                 "{\"name\":\"bush\",\"shape\":\"box\","
                 "\"scatter\":{\"terrain\":\"ground\",\"grid\":4}}],"
                 "\"cameras\":{\"a\":{" SMALL "},\"b\":{" SMALL ",\"lens\":\"fisheye\"},"
                 "\"c\":{" SMALL ",\"lens\":\"orthographic\",\"view_width\":4},"
                 "\"rider\":{" SMALL ",\"parent\":\"box\"}}}")) {
        rig_fail("the level does not load");
    }
    rig_hang_up();
}

void fuzz_unrealcv(struct bytes input)
{
    load_level();
    struct ucv_port port = {.folder = {.path = "/shots", .given = "shots"}};
    ucv_peer_open(&port, &rig.service, rig_dial());
    bool patient = input.size % 2 == 0;
    for (struct bytes piece; pieces_next(&input, &piece);) {
        uint8_t start[UCV_HEADER_BYTES + 2] = {[UCV_HEADER_BYTES] = '1', ':'};
        ucv_write_header(start, 2 + piece.size);
        if (piece.size > 0 && piece.data[0] != start[0]) {
            rig_send_bytes((struct bytes){start, sizeof start});
        }
        rig_send_bytes(piece);
    }
    if (patient) {
        rig_settle();
    }
    rig_leave();
    port.folder = (struct ucv_folder){0};
    ucv_port_finish(&port);
}
