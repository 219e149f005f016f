// Requests that change a world's objects, cameras or settings.
#include "daemon/rpc/methods.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/portals/portals.h"
#include "daemon/world/saved.h"

static void finish_scene(struct request *request)
{
    scene_finish(request->state);
}

static struct scene *make_scene(struct request *request)
{
    return request_make_state(request, sizeof(struct scene), finish_scene);
}

// One that is shut down may have any mesh. Starting it is then refused.
static bool fit_portal(const struct body *body, struct portal_spec *portal, struct error *err)
{
    struct error ignored;
    return !portal || portal->flatness.fill > 0 ||
           portals_fit(body, portal, portal->style.running ? err : &ignored) ||
           !portal->style.running;
}

static bool check_monitor(struct world *world, const struct portal_spec *portal, struct error *err)
{
    const struct mounted_camera *mounted =
        portal && portal->camera[0]
            ? state_find_camera(&(struct state){.world = world}, portal->camera, NULL)
            : NULL;
    return !mounted || portal_check_camera(&mounted->camera, portal->camera, err);
}

// `object` is the one that the spec changes, or NULL if it is new.
static bool resolve_portal(struct request *request, const struct object *object,
                           struct object_spec *spec)
{
    struct error *err = &request->error;
    struct body body = object ? object->body : spec->body;
    if (spec->saved && spec->portal) {
        body.size = spec->portal->fitted_size;
        body.scale = spec->portal->fitted_scale;
    }
    return (!object || read_portal_over(object->portal, spec, err)) &&
           fit_portal(&body, spec->portal, err) &&
           (request->method->handle == handle_load ||
            check_monitor(request->world, spec->portal, err));
}

// The terrain of a scatter: an earlier object of the scene that is being loaded, or one of the
// world's.
static const struct terrain *terrain_under(struct request *request, const struct object_spec *spec)
{
    const char *name = spec->scatter->terrain;
    if (request->method->handle != handle_load) {
        const struct object *object = terrain_find(request->world, name, &request->error);
        return object ? object->terrain : NULL;
    }
    for (const struct object_spec *other = ((struct scene *)request->state)->objects.items;
         other < spec; other++) {
        if (other->terrain && strcmp(other->name, name) == 0) {
            return other->terrain;
        }
    }
    error_set(&request->error, ERROR_NOT_FOUND, "no terrain '%s' comes before it in the scene",
              name);
    return NULL;
}

static bool resolve_outdoors(struct request *request, struct object_spec *spec)
{
    for (int i = 0; spec->terrain && i < spec->terrain->layer_count; i++) {
        if (!worlds_resolve(request->session, &spec->terrain->layers[i].texture, true,
                            &request->error)) {
            return false;
        }
    }
    const struct terrain *terrain = spec->scatter ? terrain_under(request, spec) : NULL;
    return !spec->scatter || (terrain && scatter_fit(spec->scatter, terrain, &request->error));
}

static bool build_terrains(struct request *request)
{
    ARRAY_EACH (((struct scene *)request->state)->objects, spec) {
        struct terrain *terrain = spec->terrain;
        if (terrain &&
            !(read_terrain_arrays(&request->frame, spec, &request->error) &&
              (terrain->built = height_source_build(&terrain->height_source, &terrain->grid,
                                                    terrain->layer_count, &request->error)))) {
            return error_fail_in(&request->error, "object '%s': terrain", spec->name);
        }
        if (spec->saved && spec->scatter) {
            const struct terrain *under = terrain_under(request, spec);
            if (!under || !read_saved_arrays(&request->frame, spec, under, &request->error)) {
                return error_fail_in(&request->error, "object '%s'", spec->name);
            }
        }
    }
    return true;
}

// The memory that the scene's terrains will take once they are built; 0 if they are.
static size_t unbuilt_bytes(const struct scene *scene)
{
    size_t bytes = 0;
    ARRAY_EACH (scene->objects, spec) {
        bytes += spec->terrain && !spec->terrain->built ? terrain_cost(spec->terrain) : 0;
    }
    return bytes;
}

// Builds them on another thread, and then handles the request anew.
static bool build_first(struct request *request)
{
    return store_make_room(request->world->store, request->world->ledger,
                           unbuilt_bytes(request->state), &request->error) &&
           request_defer(request, build_terrains, request_begin);
}

static bool resolve_object(struct request *request, const struct object *object,
                           struct object_spec *spec)
{
    struct error *err = &request->error;
    if (!worlds_resolve_body(request->session, &spec->body, err) ||
        !worlds_resolve(request->session, &spec->look.texture, true, err) ||
        !worlds_resolve(request->session, &spec->groom, false, err) ||
        (spec->saved && spec->saved->has_stand_in &&
         !worlds_resolve_body(request->session, &spec->saved->stand_in, err)) ||
        !resolve_portal(request, object, spec) || !resolve_outdoors(request, spec)) {
        return error_fail_in(err, "object '%s'", spec->name);
    }
    return true;
}

bool prepare_load(struct request *request)
{
    return read_scene(json_get(request->params, "scene"), make_scene(request), &request->error);
}

bool handle_load(struct request *request)
{
    struct scene *scene = request->state;
    if (unbuilt_bytes(scene) > 0) {
        return build_first(request);
    }
    ARRAY_EACH (scene->objects, spec) {
        if (!resolve_object(request, NULL, spec) ||
            !object_fit(&spec->body, spec, &request->error)) {
            return false;
        }
    }
    json_put_number(request->result, "objects", (double)scene->objects.count);
    return (scene->has_saved ? saved_check(scene, &request->error)
                             : cameras_check_links(scene, &request->error)) &&
           worlds_resolve_settings(request->session, scene, &request->error) &&
           world_load(request->world, scene, &request->error);
}

bool prepare_configure(struct request *request)
{
    return read_settings(json_get(request->params, "settings"), make_scene(request),
                         &request->error);
}

bool handle_configure(struct request *request)
{
    return worlds_resolve_settings(request->session, request->state, &request->error) &&
           world_configure(request->world, request->state, &request->error);
}

bool prepare_spawn(struct request *request)
{
    struct scene *scene = make_scene(request);
    ARRAY_RESIZE(scene->objects, 1);
    return read_object(json_get(request->params, "object"), scene->objects.items, &request->error);
}

bool handle_spawn(struct request *request)
{
    struct error *err = &request->error;
    struct object_spec *spec = ((struct scene *)request->state)->objects.items;
    if (unbuilt_bytes(request->state) > 0) {
        return build_first(request);
    }
    bool ok = resolve_object(request, NULL, spec) && object_fit(&spec->body, spec, err);
    const struct object *object = ok ? world_spawn(request->world, spec, err) : NULL;
    if (object) {
        describe_object(request->result, "object", object, true);
    }
    return object != NULL;
}

bool prepare_update(struct request *request)
{
    struct scene *changes = make_scene(request);
    const cJSON *objects = NULL, *item;
    if (!json_map(request->params, "objects", LIMIT_OBJECTS, &objects, &request->error)) {
        return false;
    }
    cJSON_ArrayForEach (item, objects) {
        ARRAY_RESIZE(changes->objects, changes->objects.count + 1);
        struct object_spec *change = &changes->objects.items[changes->objects.count - 1];
        if (!read_change(item, change, &request->error)) {
            return error_fail_in(&request->error, "object '%s'", item->string);
        }
        change->name = item->string;
    }
    return true;
}

bool handle_update(struct request *request)
{
    struct scene *changes = request->state;
    ARRAY_EACH (changes->objects, change) {
        const struct object *object = world_find(request->world, change->name, &request->error);
        if (!object || !resolve_object(request, object, change)) {
            return false;
        }
    }
    return world_update(request->world, changes->objects.items, changes->objects.count,
                        &request->error);
}

bool handle_remove(struct request *request)
{
    struct error *err = &request->error;
    const cJSON *list = NULL, *item;
    if (!json_list(request->params, "names", LIMIT_OBJECTS, &list, err)) {
        return false;
    }
    const char **names =
        request_make_state(request, (size_t)cJSON_GetArraySize(list) * sizeof *names, NULL);
    size_t count = 0;
    cJSON_ArrayForEach (item, list) {
        if (!json_name_value(item, "names", &names[count++], err)) {
            return false;
        }
    }
    return world_remove(request->world, names, count, err);
}

bool handle_add_camera(struct request *request)
{
    struct error *err = &request->error;
    struct camera_spec spec;
    return json_name(request->params, "name", &spec.name, err) &&
           read_camera(json_get(request->params, "camera"), &spec.camera, err) &&
           world_add_camera(request->world, &spec, err);
}

bool handle_remove_camera(struct request *request)
{
    const char *name = NULL;
    return json_name(request->params, "name", &name, &request->error) &&
           world_remove_camera(request->world, name, &request->error);
}
