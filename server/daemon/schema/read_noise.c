#include "daemon/schema/read_noise.h"

#include "proto/limits.h"

static bool read_values(const cJSON *json, struct noise *noise, struct error *err)
{
    noise->given.stereo = json_get(json, "baseline") || json_get(json, "disparity_step");
    noise->given.range_noise = json_get(json, "range_noise");
    noise->given.grazing_deg = json_get(json, "grazing_deg");
    noise->given.edge_dropout = json_get(json, "edge_dropout") || json_get(json, "edge_step");
    return json_keys(json,
                     "seed shot read vignetting baseline disparity_step min_depth max_depth "
                     "grazing_deg edge_step edge_dropout range_noise",
                     err) &&
           json_serial(json, "seed", &noise->seed, err) &&
           json_number(json, "shot", 0, 1, &noise->shot, err) &&
           json_number(json, "read", 0, 1, &noise->read, err) &&
           json_number(json, "vignetting", 0, 1, &noise->vignetting, err) &&
           json_number(json, "baseline", 1e-6, 1e6, &noise->baseline, err) &&
           json_number(json, "disparity_step", 0, 1e3, &noise->disparity_step, err) &&
           json_number(json, "min_depth", 0, LIMIT_COORDINATE, &noise->min_depth, err) &&
           json_number(json, "max_depth", 0, LIMIT_COORDINATE, &noise->max_depth, err) &&
           json_number(json, "grazing_deg", 0, 90, &noise->grazing_deg, err) &&
           json_number(json, "edge_step", 0, 1e6, &noise->edge_step, err) &&
           json_number(json, "edge_dropout", 0, 1, &noise->edge_dropout, err) &&
           json_number(json, "range_noise", 0, 1e3, &noise->range_noise, err) &&
           (noise->min_depth < noise->max_depth ||
            json_invalid(err, "'min_depth' (%g) must be below 'max_depth' (%g)", noise->min_depth,
                         noise->max_depth));
}

bool read_noise(const cJSON *params, struct noise *noise, struct error *err)
{
    *noise = noise_defaults;
    const cJSON *json = json_get(params, "noise");
    if (json && !read_values(json, noise, err)) {
        error_prefix(err, "noise");
        return false;
    }
    return true;
}
