// Requests about annotation colours.
#include "daemon/world/annotation.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"

// From 1; 0 for the whole object.
static bool read_part(struct request *request, const struct object *object, int *part)
{
    *part = 0;
    return json_int(request->params, "part", 1,
                    (int)model_piece_count(object->body.model.asset->model), part, &request->error);
}

static bool read_annotation(struct request *request, uint32_t *color)
{
    double channels[3];
    if (!json_numbers(request->params, "color", 3, 0, 255, channels, &request->error)) {
        return false;
    }
    *color = 0;
    for (int i = 0; i < 3; i++) {
        if (channels[i] != floor(channels[i])) {
            return json_invalid(
                &request->error,
                "an annotation 'color' is three whole numbers from 0 to 255, not %g", channels[i]);
        }
        *color = *color << 8 | (uint32_t)channels[i];
    }
    return true;
}

static void put_annotation(struct json_writer *json, const char *key, uint32_t color)
{
    if (color == ANNOTATION_NONE) {
        json_put_null(json, key);
    } else {
        json_put_numbers(json, key, (double[]){color >> 16, color >> 8 & 255, color & 255}, 3);
    }
}

bool handle_mode(struct request *request)
{
    json_put_text(request->result, "mode", request->world->proxy_mode ? "proxy" : "direct");
    json_put_bool(request->result, "skinned", request->world->skinned_proxies);
    json_put_number(request->result, "batch_size", request->world->proxies.params.chunk_rows);
    return true;
}

bool handle_set_mode(struct request *request)
{
    struct error *err = &request->error;
    int proxy_mode = 0, batch_size = (int)request->world->proxies.params.chunk_rows;
    bool skinned = request->world->skinned_proxies;
    return json_bool(request->params, "skinned", &skinned, err) &&
           json_choice(request->params, "mode", "direct proxy", &proxy_mode, err) &&
           json_int(request->params, "batch_size", 1, LIMIT_PROXY_BATCH, &batch_size, err) &&
           annotation_set_mode(request->world, proxy_mode, (uint32_t)batch_size, skinned, err);
}

bool handle_annotate(struct request *request)
{
    return annotation_annotate(request->world, &request->error);
}

bool handle_deannotate(struct request *request)
{
    annotation_deannotate(request->world);
    return true;
}

bool handle_set_color(struct request *request)
{
    struct world *world = request->world;
    struct object *object = request_find(request, world_find);
    uint32_t color;
    int part;
    if (!object || !read_annotation(request, &color) || !read_part(request, object, &part)) {
        return false;
    }
    json_put_number(request->result, "meshes",
                    part > 0 ? annotation_piece(object, (uint32_t)part - 1).count
                             : annotation_meshes(world, object));
    return part > 0 ? annotation_set_part_color(world, object, (uint32_t)part - 1, color,
                                                &request->error)
                    : annotation_set_color(world, object, color, &request->error);
}

bool handle_color(struct request *request)
{
    const struct object *object = request_find(request, world_find);
    int part;
    if (!object || !read_part(request, object, &part)) {
        return false;
    }
    struct mesh_range meshes =
        part > 0 ? annotation_piece(object, (uint32_t)part - 1) : (struct mesh_range){0};
    bool by_part = meshes.count > 0 && request->world->proxy_mode && !object->stand_in;
    put_annotation(request->result, "color",
                   by_part ? annotation_of_part(object, meshes.first) : object->annotation);
    return true;
}

bool handle_colors(struct request *request)
{
    json_open_object(request->result, "colors");
    for (const struct object *object = request->world->objects; object; object = object->hh.next) {
        if (object->annotation != ANNOTATION_NONE) {
            put_annotation(request->result, object->name, object->annotation);
        }
    }
    json_close_object(request->result);
    return true;
}

bool handle_set_stand_in(struct request *request)
{
    struct error *err = &request->error;
    struct object *object = request_find(request, world_find);
    const cJSON *given = json_get(request->params, "stand_in");
    struct body body;
    if (object && (object->terrain || object->scatter)) {
        return json_invalid(err, "a terrain or a scatter takes no stand-in");
    }
    return object &&
           (!given ||
            (read_body(given, &body, err) && worlds_resolve_body(request->session, &body, err))) &&
           annotation_set_stand_in(request->world, object, given ? &body : NULL, err);
}
