// groom.make: reads the hair's keys, and has it baked as an upload would be.
#include <sodium.h>

#include "daemon/groom/groom.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/upload.h"
#include "daemon/session/worlds.h"
#include "daemon/schema/read_look.h"
#include "daemon/schema/read_object.h"

#define GROWN_KEYS "count seed length segments droop frizz"
#define WIDEST 1e3

struct groom_request {
    struct upload upload;
    struct groom groom;
    struct body body;
    struct bytes points, widths; // In the request, so they may not be aligned.
    struct asset *held;
};

static void finish(struct request *request)
{
    struct groom_request *state = request->state;
    if (state->held) {
        store_hold(&request->session->service->store, state->held, -1);
    }
    free((void *)state->upload.baked.data);
    upload_finish(request);
}

// `shape` gets the first two sides; a third, if `points`, must be 3.
static bool read_strand_array(struct request *request, const cJSON *json, bool points,
                              double shape[3], struct bytes *bytes)
{
    struct error *err = &request->error;
    int type;
    shape[2] = 1;
    return json_keys(json, "attachment dtype shape", err) &&
           json_require(json, "dtype shape", err) &&
           json_choice(json, "dtype", "float32", &type, err) &&
           json_numbers(json, "shape", points ? 3 : 2, 1, 2.0 * GROOM_MAX_SEGMENTS, shape, err) &&
           request_attachment(request, json, bytes) &&
           ((shape[2] == (points ? 3 : 1) && shape[1] >= 2 &&
             4 * floor(shape[0]) * floor(shape[1]) * shape[2] == (double)bytes->size) ||
            json_invalid(err, "'strands' is an array (strands, points, 3) with at least 2 points, "
                              "and 'width' a number or an array (strands, points)"));
}

static bool read_given(struct request *request, const cJSON *json, struct groom_request *state)
{
    const cJSON *width = json_get(json, "width");
    double shape[3], width_shape[3];
    if (!json_keys(json, "strands width tip_width color", &request->error) ||
        !read_strand_array(request, json_get(json, "strands"), true, shape, &state->points)) {
        return false;
    }
    state->groom.count = (uint32_t)shape[0];
    state->groom.segments = (uint32_t)shape[1] - 1;
    return !cJSON_IsObject(width) ||
           (read_strand_array(request, width, false, width_shape, &state->widths) &&
            ((width_shape[0] == shape[0] && width_shape[1] == shape[1] &&
              !json_get(json, "tip_width")) ||
             json_invalid(&request->error, "an array of 'width' has a number for each point of "
                                           "'strands', and goes without 'tip_width'")));
}

static bool read_grown(const cJSON *json, struct groom *groom, struct error *err)
{
    int count = 10000, seed = 0, segments = 3;
    groom->length = 0.05;
    groom->droop = 0.3;
    groom->frizz = 0.2;
    bool ok = json_keys(json, "strands width tip_width color " GROWN_KEYS, err) &&
              json_int(json, "count", 1, INT32_MAX, &count, err) &&
              json_int(json, "seed", 0, INT32_MAX, &seed, err) &&
              json_int(json, "segments", 1, 1000, &segments, err) &&
              json_number(json, "length", 1e-6, WIDEST, &groom->length, err) &&
              json_number(json, "droop", 0, 1, &groom->droop, err) &&
              json_number(json, "frizz", 0, 1, &groom->frizz, err);
    groom->count = (uint32_t)count;
    groom->seed = (uint32_t)seed;
    groom->segments = (uint32_t)segments;
    return ok;
}

static bool read_groom(struct request *request, const cJSON *json, struct groom_request *state)
{
    struct error *err = &request->error;
    struct groom *groom = &state->groom;
    *groom = (struct groom){.color = {0.13f, 0.06f, 0.025f}, .width = 0.001};
    if (!(json_get(json, "strands") ? read_given(request, json, state)
                                    : read_grown(json, groom, err)) ||
        !read_color(json, "color", groom->color, err) ||
        (!state->widths.data && !json_number(json, "width", 1e-9, WIDEST, &groom->width, err))) {
        return false;
    }
    groom->tip_width = groom->width / 5;
    return json_number(json, "tip_width", 0, WIDEST, &groom->tip_width, err) &&
           ((uint64_t)groom->count * groom->segments <= GROOM_MAX_SEGMENTS ||
            error_fail(err, ERROR_LIMIT_EXCEEDED, "a groom has at most %d segments",
                       GROOM_MAX_SEGMENTS));
}

static bool hash_groom(struct request *request)
{
    static const uint8_t key[crypto_generichash_KEYBYTES_MIN] = "groom";
    struct groom_request *state = request->state;
    crypto_generichash_state hashing;
    crypto_generichash_init(&hashing, key, sizeof key, sizeof state->upload.hash);
    if (state->points.data) {
        crypto_generichash_update(&hashing, state->points.data, state->points.size);
    }
    if (state->widths.data) {
        crypto_generichash_update(&hashing, state->widths.data, state->widths.size);
    }
    const struct groom *g = &state->groom;
    const double numbers[] = {state->body.shape, g->stretch, g->color[0],  g->color[1],
                              g->color[2],       g->width,   g->tip_width, g->count,
                              g->segments,       g->seed,    g->length,    g->droop,
                              g->frizz};
    crypto_generichash_update(&hashing, (const uint8_t *)numbers, sizeof numbers);
    crypto_generichash_update(&hashing, (const uint8_t *)&g->to_object, sizeof g->to_object);
    crypto_generichash_update(&hashing, state->body.model.hash.bytes, sizeof(struct asset_hash));
    crypto_generichash_final(&hashing, state->upload.hash.bytes, sizeof state->upload.hash);
    return true;
}

static bool check_range(const float *values, size_t count, const char *key, double low, double high,
                        struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!(values[i] >= low && values[i] <= high)) {
            return json_invalid(err, "'%s' holds %g, which is not from %g to %g", key, values[i],
                                low, high);
        }
    }
    return true;
}

static bool bake_groom(struct request *request)
{
    struct groom_request *state = request->state;
    struct error *err = &request->error;
    float *points = memory_copy(state->points.data, state->points.size);
    float *widths = memory_copy(state->widths.data, state->widths.size);
    struct groom groom = state->groom;
    groom.points = state->points.data ? points : NULL;
    groom.widths = state->widths.data ? widths : NULL;
    struct model *model = NULL;
    if (check_range(points, state->points.size / 4, "strands", -LIMIT_COORDINATE, LIMIT_COORDINATE,
                    err) &&
        check_range(widths, state->widths.size / 4, "width", 0, WIDEST, err)) {
        model = groom_bake(&groom, state->held->model, err);
    }
    free(points);
    free(widths);
    state->upload.baked = (struct bytes){(uint8_t *)model, model ? model->size : 0};
    return model != NULL;
}

bool handle_groom(struct request *request)
{
    struct groom_request *state = request_make_state(request, sizeof *state, finish);
    struct error *err = &request->error;
    if (!read_body(json_get(request->params, "body"), &state->body, err) ||
        !worlds_resolve_body(request->session, &state->body, err)) {
        return false;
    }
    if (state->body.model.asset->model->robot) {
        return json_invalid(err, "a robot takes no 'groom'");
    }
    if (!read_groom(request, json_get(request->params, "groom"), state)) {
        error_prefix(err, "groom");
        return false;
    }
    state->held = state->body.model.asset;
    store_hold(&request->session->service->store, state->held, 1);
    struct record placed;
    state->body.pose = affine_identity;
    body_place(&state->body, &placed);
    state->groom.to_object = placed.transform;
    state->groom.stretch = placed.stretch;
    return upload_begin(request, hash_groom, bake_groom);
}
