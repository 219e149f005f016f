// Requests about portals.
#include <utlist.h>

#include "core/base/words.h"
#include "daemon/capture/stream.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/read.h"
#include "daemon/world/portals/portals.h"

bool handle_portal_list(struct request *request)
{
    const struct object *only = NULL;
    if (json_get(request->params, "name") && !(only = request_find(request, portals_find))) {
        return false;
    }
    struct json_writer *json = request->result;
    json_open_list(json, "surfaces");
    ARRAY_EACH (request->world->portals, object) {
        if (!only || only == *object) {
            json_open_object(json, NULL);
            json_put_text(json, "name", (*object)->name);
            json_put_number(json, "id", (*object)->id);
            json_put_bool(json, "linked", portals_is_linked(request->world, (*object)->portal));
            keys_write_object(&portal_keys, "settings", (*object)->portal,
                              &(struct key_output){.json = json});
            json_close_object(json);
        }
    }
    json_close_list(json);
    return true;
}

// The best that any of the session's adaptive streams makes of it.
static struct tier_choice streamed_tier_choice(const struct request *request,
                                               const struct portal_row *row)
{
    struct tier_choice best = {.inputs.priority = row->style.priority};
    const struct stream *stream;
    DL_FOREACH (request->session->streams, stream) {
        for (int i = 0; i < JOB_TARGETS && stream->world == request->world_number && row->live;
             i++) {
            const struct stream_portal *portal = stream->portals[i];
            if (portal && portal->id == row->id && portal->loads == request->world->loads &&
                portal->view.tier >= best.tier) {
                best = portal->tier_choice;
                best.tier = portal->view.tier;
            }
        }
    }
    return best;
}

static void describe_view(struct request *request, const struct revision *revision, uint32_t id,
                          const struct camera *viewer)
{
    size_t count = 0, index = 0;
    const struct portal_row *rows = revision_portals(revision, &count);
    while (rows[index].id != id) {
        index++;
    }
    const struct portal_row *row = &rows[index];
    struct tier_choice *tier_choices =
        request_make_state(request, count * sizeof *tier_choices, NULL);
    if (viewer) {
        tier_choices_reach(
            rows, count, viewer,
            capture_fixed_tiers(&request->world->quality, &(struct quality_change){0}),
            tier_choices);
        tier_choices[index].captured = tier_choices[index].tier != TIER_OFF;
    } else {
        tier_choices[index] = streamed_tier_choice(request, row);
    }
    describe_tier_choice(request->result, row, &tier_choices[index]);
    json_put_bool(request->result, "capturing", tier_choices[index].tier != TIER_OFF);
    if (row->linked && (viewer || row->camera)) {
        struct camera camera;
        portal_camera(row, request->session->service->world_arena.base, viewer, &camera);
        json_put_pose(request->result, "camera_pose", &camera.pose);
    } else {
        json_put_null(request->result, "camera_pose");
    }
}

bool handle_portal_view(struct request *request)
{
    struct error *err = &request->error;
    const struct object *object = request_find(request, portals_find);
    const cJSON *given = json_get(request->params, "camera");
    struct state present = {.world = request->world};
    struct mounted_camera mounted;
    struct placed_camera placed;
    if (!object || !revision_affordable(request->world, err) ||
        (given && !read_placed_camera(given, &present, &mounted, &placed, err))) {
        return false;
    }
    struct revision *revision = revision_hold(request->world);
    describe_view(request, revision, object->id, given ? &placed.camera : NULL);
    revision_release(revision);
    return true;
}

bool handle_portal_nearest(struct request *request)
{
    struct error *err = &request->error;
    struct vec3 position = {0};
    int mode = -1;
    double least = INFINITY;
    if (!read_vector(request->params, "position", &position, err) ||
        !json_choice(request->params, "mode", PORTAL_MODE_NAMES, &mode, err) ||
        !json_number(request->params, "within", 0, 10 * LIMIT_COORDINATE, &least, err)) {
        return false;
    }
    const char *name = NULL;
    ARRAY_EACH (request->world->portals, object) {
        const struct portal_spec *portal = (*object)->portal;
        if (portal->flatness.fill > 0 && (mode < 0 || portal->style.mode == mode)) {
            struct affine frame = portals_frame(*object);
            double distance = portal_distance(&frame, position);
            if (name ? distance < least : distance <= least) {
                least = distance;
                name = (*object)->name;
            }
        }
    }
    json_put_text(request->result, "name", name);
    json_put_number(request->result, "distance", name ? least : NAN);
    return true;
}

static const char *refusal(const struct request *request, const struct portal_spec *portal)
{
    const struct world *world = request->world;
    const struct tier_manager *tiers = &request->session->service->tiers;
    size_t side = (size_t)portal->style.profiles[TIER_LOW].longest_side;
    if (!world->portal_settings.enabled) {
        return "manager_unavailable";
    }
    if (portal->flatness.fill == 0) {
        return "invalid_surface_mesh";
    }
    if (portal->style.running) {
        return NULL;
    }
    if (portals_running(world) >= (size_t)world->portal_settings.most) {
        return "budget_exceeded";
    }
    return tiers_least_pool(tiers) + 4 * side * side > tiers->settings.pool_bytes
               ? "no_render_target_pool"
               : NULL;
}

bool handle_portal_initialise(struct request *request)
{
    struct object *object = request_find(request, portals_find);
    if (!object) {
        return false;
    }
    const char *refused = refusal(request, object->portal);
    if (!refused) {
        portals_start(request->world, object);
    }
    json_put_text(request->result, "status", refused ? refused : "success");
    return true;
}

bool handle_portal_capture_now(struct request *request)
{
    struct object *object = request_find(request, portals_find);
    if (object) {
        portals_nudge(request->world, object);
    }
    return object != NULL;
}
