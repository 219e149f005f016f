// Placing models; see docs/protocol/models.md. The work is done off the loop.
#include "daemon/arrange/place.h"
#include "daemon/rpc/methods.h"
#include "daemon/rpc/surveys.h"
#include "daemon/schema/read.h"
#include "proto/limits.h"

// For an item that is given as a body.
struct named_item {
    struct subject subject;
    double pick;
    int stance; // enum stance.
};

struct place_job {
    int seed;
    size_t count;
    double density;
    struct vec3 half_size;
    struct resting_item *resting; // One of these two is there.
    struct flying_item *flying;
    struct named_item *named; // Beside the resting ones.
    struct surveys *surveys;
};

static void finish_place_job(struct request *request)
{
    struct place_job *job = request->state;
    for (size_t i = 0; job->named && i < job->count; i++) {
        subject_release(request, &job->named[i].subject);
    }
    surveys_give_back(request, job->surveys);
    free(job->named);
    free(job->resting);
    free(job->flying);
}

static bool read_resting(struct request *request, const cJSON *json, struct resting_item *item,
                         struct named_item *named)
{
    struct error *err = &request->error;
    const cJSON *body = json_get(json, "body");
    item->spread = item->scale = 1;
    if (!json_keys(json,
                   body ? "body pick stance manner scale spread" : "pose reach scale spread body",
                   err) ||
        !json_number(json, "scale", 1e-12, 1e12, &item->scale, err) ||
        !json_number(json, "spread", 1, 100, &item->spread, err)) {
        return false;
    }
    return body ? json_number(json, "pick", 0, 1, &named->pick, err) &&
                      json_choice(json, "stance", STANCE_NAMES, &named->stance, err) &&
                      json_choice(json, "manner", MANNER_NAMES, &item->manner, err) &&
                      subject_read(request, body, &named->subject)
                : json_require(json, "pose reach", err) && read_pose(json, &item->rest.pose, err) &&
                      json_numbers(json, "reach", REST_SIDES, 0, LIMIT_COORDINATE, item->rest.reach,
                                   err);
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
    if (job->flying) {
        place_flying(job->flying, job->count, (uint32_t)job->seed, job->half_size);
        return true;
    }
    for (size_t i = 0; i < job->count; i++) {
        struct resting_item *item = &job->resting[i];
        const struct named_item *named = &job->named[i];
        if (request->abandoned) {
            return error_fail(&request->error, ERROR_CANCELLED, "the request was cancelled");
        }
        if (named->subject.held) {
            if (!(item->measures =
                      surveys_measure(job->surveys, &named->subject, &request->error))) {
                return error_fail_in(&request->error, "items[%zu]", i);
            }
            item->rest = *measures_pick_rest(item->measures, named->pick, named->stance);
        }
        place_scale_rest(&item->rest, item->scale);
    }
    place_resting(job->resting, job->count, (uint32_t)job->seed, job->density);
    return true;
}

static bool report_places(struct request *request)
{
    const struct place_job *job = request->state;
    struct json_writer *result = request->result;
    json_open_list(result, "items");
    for (size_t i = 0; i < job->count; i++) {
        const struct resting_item *item = job->resting ? &job->resting[i] : NULL;
        json_open_object(result, NULL);
        json_put_pose(result, "pose", item ? &item->rest.pose : &job->flying[i].pose);
        if (!item) {
            json_put_vector(result, "path", job->flying[i].path);
        } else if (item->measures) {
            json_put_vector(result, "centre",
                            affine_point(&item->rest.pose,
                                         vec3_scale(item->measures->hull.centre, item->scale)));
            json_put_number(result, "radius", item->scale * item->measures->radius);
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
        job->named = memory_zeroed(count, sizeof *job->named);
        job->surveys = surveys_take(request);
    } else {
        job->flying = memory_zeroed(count, sizeof *job->flying);
    }
    cJSON_ArrayForEach (item, items) {
        if (!(job->resting
                  ? read_resting(request, item, &job->resting[job->count], &job->named[job->count])
                  : read_flying(item, &job->flying[job->count], err))) {
            return error_fail_in(err, "items[%zu]", job->count);
        }
        job->count++;
    }
    return request_defer(request, place, report_places);
}

struct site_job {
    struct subject subject;
    struct surveys *surveys;
    struct site_need need;
    struct vec3 eyes[PLACE_MAX_ITEMS];
    int seed;
    struct affine pose;
    double scale;
};

static void finish_site_job(struct request *request)
{
    struct site_job *job = request->state;
    subject_release(request, &job->subject);
    surveys_give_back(request, job->surveys);
}

static bool find_site(struct request *request)
{
    struct site_job *job = request->state;
    const struct site_map *map = surveys_map(job->surveys, &job->subject, &request->error);
    return map && site_find(map, &job->need, (uint32_t)job->seed, &job->pose, &job->scale,
                            &request->error);
}

static bool report_site(struct request *request)
{
    const struct site_job *job = request->state;
    json_put_pose(request->result, "pose", &job->pose);
    json_put_number(request->result, "scale", job->scale);
    return true;
}

bool handle_place_scene(struct request *request)
{
    struct site_job *job = request_make_state(request, sizeof *job, finish_site_job);
    struct error *err = &request->error;
    const cJSON *params = request->params, *eyes = NULL, *eye;
    if (!json_int(params, "seed", 0, INT32_MAX, &job->seed, err) ||
        !json_number(params, "radius", 1e-12, LIMIT_COORDINATE, &job->need.radius, err) ||
        !json_number(params, "height", 0, LIMIT_COORDINATE, &job->need.height, err) ||
        !json_list(params, "eyes", PLACE_MAX_ITEMS, &eyes, err)) {
        return false;
    }
    cJSON_ArrayForEach (eye, eyes) {
        double at[3];
        if (!json_numbers_value(eye, "eyes", 3, -LIMIT_COORDINATE, LIMIT_COORDINATE, at, err)) {
            return false;
        }
        job->eyes[job->need.eye_count++] = vec3_from_doubles(at);
    }
    job->need.eyes = job->eyes;
    job->surveys = surveys_take(request);
    return subject_read(request, json_get(params, "body"), &job->subject) &&
           request_defer(request, find_site, report_site);
}
