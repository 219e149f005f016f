// Measuring and exporting models; see docs/protocol/models.md. The work is done off the loop.
#include <string.h>

#include "common/model/builder.h"
#include "daemon/arrange/export.h"
#include "daemon/arrange/pieces.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/surveys.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"

#define FILE_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

struct model_job {
    struct subject subject;
    struct asset *texture;
    const char *texture_name;
    bool painted;
    struct model_material paint;

    struct surveys *surveys;
    const struct measures *measures;
    double diameter;
    bool wants_pieces;
    struct pieces pieces;
    struct hull collider;
    struct exported exported;
};

static void finish_model_job(struct request *request)
{
    struct model_job *job = request->state;
    subject_release(request, &job->subject);
    surveys_give_back(request, job->surveys);
    pieces_finish(&job->pieces);
    store_hold(&request->session->service->store, job->texture, -1);
    hull_finish(&job->collider);
    free(job->exported.files);
}

static struct model_job *begin_model_job(struct request *request)
{
    struct model_job *job = request_make_state(request, sizeof *job, finish_model_job);
    return subject_read(request, json_get(request->params, "body"), &job->subject) ? job : NULL;
}

static bool measure(struct request *request)
{
    struct model_job *job = request->state;
    struct error *err = &request->error;
    job->measures = surveys_measure(job->surveys, &job->subject, err);
    if (!job->measures || !hull_init_coarse(&job->collider, &job->measures->hull, err)) {
        return false;
    }
    struct hull reordered = job->measures->hull;
    reordered.corners.items =
        memory_copy(reordered.corners.items, reordered.corners.count * sizeof(struct vec3));
    job->diameter = hull_diameter(&reordered, (struct vec3[2]){0});
    free(reordered.corners.items);
    struct soup soup = {0};
    const bool ok = !job->wants_pieces || (subject_soup(&job->subject, &soup, err) &&
                                           pieces_init(&job->pieces, &soup, job->diameter, err));
    soup_finish(&soup);
    return ok;
}

static void put_corners(struct json_writer *json, const char *key, const struct hull *hull)
{
    json_open_list(json, key);
    ARRAY_EACH (hull->corners, corner) {
        json_put_vector(json, NULL, *corner);
    }
    json_close_list(json);
}

static bool report_measures(struct request *request)
{
    const struct model_job *job = request->state;
    struct json_writer *result = request->result;
    const struct measures *measures = job->measures;
    json_put_vector(result, "low", measures->bounds.low);
    json_put_vector(result, "high", measures->bounds.high);
    json_put_number(result, "diameter", job->diameter);
    json_put_vector(result, "centre", measures->hull.centre);
    json_put_number(result, "radius", measures->radius);
    json_put_number(result, "bytes", (double)job->subject.held->bytes);
    json_put_bool(result, "plain", measures->plain);
    json_put_bool(result, "has_uv", measures->has_uv);
    json_put_bool(result, "lacks_back", measures->lacks_back);
    put_corners(result, "collider", &job->collider);
    if (job->wants_pieces) {
        json_open_list(result, "pieces");
        for (size_t i = 0; i < job->pieces.count; i++) {
            put_corners(result, NULL, &job->pieces.items[i]);
        }
        json_close_list(result);
    }
    json_open_list(result, "rests");
    for (size_t i = 0; i < measures->rests.count; i++) {
        const struct rest *rest = &measures->rests.items[i];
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
    struct model_job *job = begin_model_job(request);
    if (!job || !json_bool(request->params, "pieces", &job->wants_pieces, &request->error)) {
        return false;
    }
    job->surveys = surveys_take(request);
    return request_defer(request, measure, report_measures);
}

static bool write_files(struct request *request)
{
    struct model_job *job = request->state;
    struct error *err = &request->error;
    struct soup soup;
    bool ok = subject_soup(&job->subject, &soup, err);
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
