// groom.make: reads the hair's keys, and has it baked as an upload would be.
#include <sodium.h>

#include "daemon/groom/groom.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/upload.h"
#include "daemon/schema/read.h"
#include "daemon/session/worlds.h"

struct groom_request {
    struct upload upload;
    struct groom groom;
    struct body body;
    struct groom_arrays arrays;
    struct asset *held;
};

static void finish(struct request *request)
{
    struct groom_request *state = request->state;
    store_hold(&request->session->service->store, state->held, -1);
    free((void *)state->upload.baked.data);
    upload_finish(request);
}

static bool hash_groom(struct request *request)
{
    static const uint8_t key[crypto_generichash_KEYBYTES_MIN] = "groom";
    struct groom_request *state = request->state;
    crypto_generichash_state hashing;
    crypto_generichash_init(&hashing, key, sizeof key, sizeof state->upload.hash);
    if (state->arrays.points.data) {
        crypto_generichash_update(&hashing, state->arrays.points.data, state->arrays.points.size);
    }
    if (state->arrays.widths.data) {
        crypto_generichash_update(&hashing, state->arrays.widths.data, state->arrays.widths.size);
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
    float *points = memory_copy(state->arrays.points.data, state->arrays.points.size);
    float *widths = memory_copy(state->arrays.widths.data, state->arrays.widths.size);
    struct groom groom = state->groom;
    groom.points = state->arrays.points.data ? points : NULL;
    groom.widths = state->arrays.widths.data ? widths : NULL;
    struct model *model = NULL;
    if (check_range(points, state->arrays.points.size / 4, "strands", -LIMIT_COORDINATE,
                    LIMIT_COORDINATE, err) &&
        check_range(widths, state->arrays.widths.size / 4, "width", 0, GROOM_WIDEST, err)) {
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
    if (model_is_robot(state->body.model.asset->model)) {
        return json_invalid(err, "a robot takes no 'groom'");
    }
    if (!read_groom(&request->frame, json_get(request->params, "groom"), &state->groom,
                    &state->arrays, err)) {
        return error_fail_in(err, "groom");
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
