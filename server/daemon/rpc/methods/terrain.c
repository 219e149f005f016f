// Requests about terrains.
#include "daemon/world/outdoors/terrain.h"
#include "common/terrain/rows.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/export.h"
#include "daemon/schema/read.h"
#include "daemon/world/revisions/revision.h"

static bool read_disc(const cJSON *json, struct brush *brush, struct error *err)
{
    return json_numbers(json, "center", 2, -LIMIT_COORDINATE, LIMIT_COORDINATE, brush->centre,
                        err) &&
           json_number(json, "radius", 1e-9, LIMIT_COORDINATE, &brush->radius, err);
}

// An edit that had to start a refresh waits for it, or quick edits would pile refreshes up.
static bool apply_brush(struct request *request, struct object *object, const struct brush *brush)
{
    uint64_t refreshes = request->world->listener.refreshes;
    if (!terrain_brush(request->world, object, brush, &request->error)) {
        return false;
    }
    if (request->world->listener.refreshes != refreshes) {
        request_await_generations(request, NULL);
    }
    if (request->busy) { // The dispatcher then leaves this to the handler.
        json_put_number(request->result, "revision", (double)request->world->revision);
    }
    return true;
}

bool handle_sculpt(struct request *request)
{
    const cJSON *json = request->params;
    struct error *err = &request->error;
    struct object *object = request_find(request, terrain_find);
    struct brush brush = {.height = NAN};
    if (!object || !read_disc(json, &brush, err) ||
        !json_choice(json, "mode", SCULPT_MODE_NAMES, &brush.mode, err)) {
        return false;
    }
    bool in_metres = brush.mode == BRUSH_RAISE || brush.mode == BRUSH_LOWER;
    return json_number(json, "amount", in_metres ? -LIMIT_COORDINATE : 0,
                       in_metres ? LIMIT_COORDINATE : 1, &brush.amount, err) &&
           json_number(json, "hardness", 0, 1, &brush.hardness, err) &&
           json_number(json, "height", -LIMIT_COORDINATE, LIMIT_COORDINATE, &brush.height, err) &&
           (isnan(brush.height) || brush.mode == BRUSH_FLATTEN ||
            json_invalid(err, "'height' is for the mode 'flatten'")) &&
           apply_brush(request, object, &brush);
}

bool handle_paint(struct request *request)
{
    struct error *err = &request->error;
    struct object *object = request_find(request, terrain_find);
    struct brush brush = {.mode = BRUSH_PAINT};
    const char *layer = NULL;
    return object && read_disc(request->params, &brush, err) &&
           json_name(request->params, "layer", &layer, err) &&
           (brush.layer = terrain_find_layer(object->terrain, layer, err)) >= 0 &&
           apply_brush(request, object, &brush);
}

bool handle_stroke(struct request *request)
{
    struct object *object = request_find(request, terrain_find);
    bool open = false;
    if (!object || !json_bool(request->params, "open", &open, &request->error)) {
        return false;
    }
    terrain_set_stroke(request->world, object, open);
    request->world->host.wake(request->world->host.context);
    return true;
}

bool handle_terrain_sample(struct request *request)
{
    const struct object *object = request_find(request, terrain_find);
    double shape[] = {0, 2};
    struct bytes points = {0};
    if (!object || !read_array(&request->frame, request->params, "points", "float64",
                               sizeof(double), shape, &points, &request->error)) {
        return false;
    }
    if (shape[0] > LIMIT_GROUND_POINTS) {
        return error_fail(&request->error, ERROR_LIMIT_EXCEEDED,
                          "a request takes at most %d points", LIMIT_GROUND_POINTS);
    }
    size_t count = (size_t)shape[0];
    double *heights = message_own(request->reply, count * (sizeof(double) + sizeof(float[3]) + 1));
    float(*normals)[3] = (void *)(heights + count);
    int8_t *layers = (int8_t *)(normals + count);
    struct ground ground = terrain_ground(object->terrain);
    for (size_t i = 0; i < count; i++) {
        double at[2];
        struct ground_point point = {.height = NAN, .normal = {NAN, NAN, NAN}, .layer = -1};
        memcpy(at, points.data + i * sizeof at, sizeof at);
        ground_at(&ground, at[0], at[1], &point);
        heights[i] = ground.grid.corner.z + point.height;
        memcpy(normals[i],
               (float[]){(float)point.normal.x, (float)point.normal.y, (float)point.normal.z},
               sizeof *normals);
        layers[i] = (int8_t)point.layer;
    }
    message_put_array(request->reply, "height", "float64", heights, sizeof *heights, count, 0);
    message_put_array(request->reply, "normal", "float32", normals, sizeof(float), count, 3);
    message_put_array(request->reply, "layer", "int8", layers, 1, count, 0);
    return true;
}

struct reading {
    struct revision *revision; // It keeps the tiles as they are.
    struct ground ground;
};

static void finish_reading(struct request *request)
{
    revision_release(((struct reading *)request->state)->revision);
}

static bool write_arrays(struct request *request)
{
    const struct ground *ground = &((struct reading *)request->state)->ground;
    export_ground(request->result, &request->reply->attachments, ground,
                  message_own(request->reply, export_ground_bytes(&ground->grid)));
    return true;
}

static bool add_arrays(struct request *request, const struct object *object)
{
    const struct service *service = request->session->service;
    if (export_ground_bytes(&object->terrain->grid) > (size_t)service->options->capture_mb << 20) {
        return error_fail(&request->error, ERROR_LIMIT_EXCEEDED,
                          "its arrays take more than %d MB (--capture-mb)",
                          service->options->capture_mb);
    }
    if (!revision_affordable(request->world, &request->error)) {
        return false;
    }
    struct reading *reading = request_make_state(request, sizeof *reading, finish_reading);
    const uint8_t *arena = service->world_arena.base;
    reading->revision = revision_hold(request->world);
    reading->ground = terrain_row_ground(
        arena, snapshot_find_terrain(arena, (const void *)(arena + reading->revision->snapshot),
                                     object->id));
    return request_defer(request, write_arrays, NULL);
}

bool handle_terrain_describe(struct request *request)
{
    const struct object *object = request_find(request, terrain_find);
    bool arrays = false;
    if (!object || !json_bool(request->params, "arrays", &arrays, &request->error)) {
        return false;
    }
    const struct terrain *terrain = object->terrain;
    struct ground ground = terrain_ground(terrain);
    struct json_writer *json = request->result;

    json_put_numbers(json, "size", terrain->size, 2);
    json_put_numbers(json, "samples",
                     (double[]){terrain->grid.samples[0], terrain->grid.samples[1]}, 2);
    json_open_list(json, "layers");
    for (int i = 0; i < terrain->layer_count; i++) {
        json_put_text(json, NULL, terrain->layers[i].name);
    }
    json_close_list(json);
    json_put_number(json, "edit_revision", (double)terrain->edit_revision);
    json_put_number(json, "crc", ground_crc(&ground));
    return !arrays || add_arrays(request, object);
}
