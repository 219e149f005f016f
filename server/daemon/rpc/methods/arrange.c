// Measuring, exporting and placing models; see proto/models.md. The work is done off the loop.
#include <string.h>

#include "common/model/builder.h"
#include "daemon/arrange/export.h"
#include "daemon/arrange/place.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"
#include "proto/limits.h"

#define FILE_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

struct model_job {
    struct asset *held, *texture;
    struct affine to_object;
    float stretch;
    const char *texture_name;
    bool painted;
    struct model_material paint;

    struct box bounds;
    double diameter, radius;
    struct vec3 centre;
    bool plain, has_uv, lacks_back;
    struct rests rests;
    struct hull collider;
    struct exported exported;
};

static void finish_model_job(struct request *request)
{
    struct model_job *job = request->state;
    store_hold(&request->session->service->store, job->held, -1);
    store_hold(&request->session->service->store, job->texture, -1);
    hull_finish(&job->collider);
    free(job->exported.files);
}

static struct model_job *begin_model_job(struct request *request)
{
    struct model_job *job = request_make_state(request, sizeof *job, finish_model_job);
    struct body body;
    if (!read_body(json_get(request->params, "body"), &body, &request->error) ||
        !worlds_resolve_body(request->session, &body, &request->error)) {
        return NULL;
    }
    job->held = body.model.asset;
    store_hold(&request->session->service->store, job->held, 1);
    struct record placed;
    body_place(&body, &placed);
    job->to_object = placed.transform;
    job->stretch = placed.stretch;
    return job;
}

static bool measure(struct request *request)
{
    struct model_job *job = request->state;
    struct error *err = &request->error;
    struct soup soup;
    struct hull hull = {0};
    bool ok = soup_init(&soup, job->held->model, &job->to_object, job->stretch, err) &&
              hull_init(&hull, soup.points.items, soup.points.count, soup_centre(&soup), err) &&
              hull_init_coarse(&job->collider, &hull, err);
    if (ok) {
        job->plain = soup_is_plain(&soup);
        job->lacks_back = soup_lacks_back(&soup);
        for (size_t part = 0; part < soup.model->parts.count; part++) {
            job->has_uv |= soup_mesh(&soup, part)->uv[0].count > 0;
        }
        job->centre = hull.centre;
        job->bounds = box_empty;
        ARRAY_EACH (soup.points, point) {
            job->bounds = box_union(job->bounds, (struct box){*point, *point});
            job->radius = fmax(job->radius, vec3_length(vec3_sub(*point, hull.centre)));
        }
        job->diameter = hull_diameter(&hull, (struct vec3[2]){0});
        rests_find(&hull, &job->rests);
    }
    hull_finish(&hull);
    soup_finish(&soup);
    return ok;
}

static bool report_measures(struct request *request)
{
    const struct model_job *job = request->state;
    struct json_writer *result = request->result;
    json_put_vector(result, "low", job->bounds.low);
    json_put_vector(result, "high", job->bounds.high);
    json_put_number(result, "diameter", job->diameter);
    json_put_vector(result, "centre", job->centre);
    json_put_number(result, "radius", job->radius);
    json_put_number(result, "bytes", (double)job->held->bytes);
    json_put_bool(result, "plain", job->plain);
    json_put_bool(result, "has_uv", job->has_uv);
    json_put_bool(result, "lacks_back", job->lacks_back);
    json_open_list(result, "collider");
    ARRAY_EACH (job->collider.corners, corner) {
        json_put_vector(result, NULL, *corner);
    }
    json_close_list(result);
    json_open_list(result, "rests");
    for (size_t i = 0; i < job->rests.count; i++) {
        const struct rest *rest = &job->rests.items[i];
        json_open_object(result, NULL);
        json_put_number(result, "probability", rest->probability);
        json_put_pose(result, "pose", &rest->pose);
        json_put_numbers(result, "reach", rest->reach, REST_SIDES);
        json_close_object(result);
    }
    json_close_list(result);
    return true;
}

bool handle_measure(struct request *request)
{
    return begin_model_job(request) && request_defer(request, measure, report_measures);
}

static bool write_files(struct request *request)
{
    struct model_job *job = request->state;
    struct error *err = &request->error;
    struct soup soup;
    bool ok = soup_init(&soup, job->held->model, &job->to_object, job->stretch, err);
    soup.paint = job->painted ? &job->paint : NULL;
    soup.picture = job->texture ? job->texture->model : NULL;
    ok = ok && export_model(&soup, job->texture_name, &job->exported, err);
    soup_finish(&soup);
    return ok;
}

static void attach_file(struct request *request, const char *key, const uint8_t *data, size_t size)
{
    if (size == 0) {
        json_put_null(request->result, key);
        return;
    }
    json_open_object(request->result, key);
    message_attach(request->reply, data, size);
    json_close_object(request->result);
}

static bool report_files(struct request *request)
{
    struct exported *exported = &((struct model_job *)request->state)->exported;
    attach_file(request, "ply", exported->files, exported->ply_size);
    size_t meshes_size = exported->ply_size + exported->eval_size;
    attach_file(request, "eval_ply", exported->files + exported->ply_size, exported->eval_size);
    attach_file(request, "texture", exported->files + meshes_size, exported->png_size);
    request->reply->owned = exported->files;
    request->reply->charge = meshes_size + exported->png_size;
    exported->files = NULL;
    json_open_list(request->result, "warnings");
    for (size_t i = 0; i < COUNT_OF(exported->warnings); i++) {
        if (exported->warnings[i]) {
            json_put_text(request->result, NULL, exported->warnings[i]);
        }
    }
    json_close_list(request->result);
    return true;
}

struct given_paint {
    float color[3];
    struct asset_ref texture;
};

static const struct key paint_rows[] = {
    {"color", KEY_COLOR(given_paint, color)},
    {"texture", KEY_IMAGE(given_paint, texture)},
};
static const struct keys paint_keys = {KEYS("paint", given_paint, paint_rows)};

static bool read_paint(struct request *request, struct model_job *job)
{
    struct error *err = &request->error;
    struct given_paint given = {.color = {1, 1, 1}};
    job->painted = json_get(request->params, "color") || json_get(request->params, "texture");
    if (!keys_read(&paint_keys, request->params, &given, err) ||
        !worlds_resolve(request->session, &given.texture, true, err)) {
        return false;
    }
    job->paint = builder_default_material();
    memcpy(job->paint.color, given.color, sizeof given.color);
    if (given.texture.given) {
        job->texture = given.texture.asset;
        store_hold(&request->session->service->store, job->texture, 1);
        job->paint.textures[MODEL_SLOT_COLOR].image = 0;
        job->paint.alpha = MODEL_ALPHA_MASK;
    }
    return true;
}

bool handle_export(struct request *request)
{
    struct model_job *job = begin_model_job(request);
    if (!job || !json_name(request->params, "texture_name", &job->texture_name, &request->error)) {
        return false;
    }
    if (job->texture_name[strspn(job->texture_name, FILE_NAME_LETTERS)]) {
        return json_invalid(&request->error,
                            "'texture_name' may hold only ASCII letters, digits, _, - and .");
    }
    return read_paint(request, job) && request_defer(request, write_files, report_files);
}

struct place_job {
    int seed;
    size_t count;
    double density;
    struct vec3 half_size;
    struct resting_item *resting; // One of these two is there.
    struct flying_item *flying;
};

static void finish_place_job(struct request *request)
{
    struct place_job *job = request->state;
    free(job->resting);
    free(job->flying);
}

static bool read_resting(const cJSON *json, struct resting_item *item, struct error *err)
{
    double scale = 1;
    struct rest *rest = &item->rest;
    item->spread = 1;
    if (!json_keys(json, "pose reach scale spread", err) ||
        !json_require(json, "pose reach", err) || !read_pose(json, &rest->pose, err) ||
        !json_numbers(json, "reach", REST_SIDES, 0, LIMIT_COORDINATE, rest->reach, err) ||
        !json_number(json, "scale", 1e-12, 1e12, &scale, err) ||
        !json_number(json, "spread", 1, 100, &item->spread, err)) {
        return false;
    }
    affine_set_column(&rest->pose, 3, vec3_scale(affine_column(&rest->pose, 3), scale));
    for (int side = 0; side < REST_SIDES; side++) {
        rest->reach[side] *= scale;
    }
    return true;
}

static bool read_flying(const cJSON *json, struct flying_item *item, struct error *err)
{
    return json_keys(json, "centre radius travel", err) && json_require(json, "radius", err) &&
           read_vector(json, "centre", &item->centre, err) &&
           json_number(json, "radius", 1e-12, LIMIT_COORDINATE, &item->radius, err) &&
           json_number(json, "travel", 0, LIMIT_COORDINATE, &item->travel, err);
}

static bool place(struct request *request)
{
    struct place_job *job = request->state;
    if (job->resting) {
        place_resting(job->resting, job->count, (uint32_t)job->seed, job->density);
    } else {
        place_flying(job->flying, job->count, (uint32_t)job->seed, job->half_size);
    }
    return true;
}

static bool report_places(struct request *request)
{
    const struct place_job *job = request->state;
    struct json_writer *result = request->result;
    json_open_list(result, "items");
    for (size_t i = 0; i < job->count; i++) {
        json_open_object(result, NULL);
        json_put_pose(result, "pose",
                      job->resting ? &job->resting[i].rest.pose : &job->flying[i].pose);
        if (!job->resting) {
            json_put_vector(result, "path", job->flying[i].path);
        }
        json_close_object(result);
    }
    json_close_list(result);
    return true;
}

// The method's required keys tell the two kinds apart.
bool handle_place(struct request *request)
{
    struct place_job *job = request_make_state(request, sizeof *job, finish_place_job);
    struct error *err = &request->error;
    const cJSON *params = request->params, *items = NULL, *item;
    double half[3] = {0};
    if (!json_int(params, "seed", 0, INT32_MAX, &job->seed, err) ||
        !json_number(params, "density", 1e-3, 1, &job->density, err) ||
        !json_numbers(params, "half_size", 3, 0, LIMIT_COORDINATE, half, err) ||
        !json_list(params, "items", PLACE_MAX_ITEMS, &items, err)) {
        return false;
    }
    job->half_size = vec3_from_doubles(half);
    size_t count = (size_t)cJSON_GetArraySize(items);
    if (job->density > 0) {
        job->resting = memory_zeroed(count, sizeof *job->resting);
    } else {
        job->flying = memory_zeroed(count, sizeof *job->flying);
    }
    cJSON_ArrayForEach (item, items) {
        if (!(job->resting ? read_resting(item, &job->resting[job->count], err)
                           : read_flying(item, &job->flying[job->count], err))) {
            return error_fail_in(err, "items[%zu]", job->count);
        }
        job->count++;
    }
    return request_defer(request, place, report_places);
}
