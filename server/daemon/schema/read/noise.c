#include "daemon/schema/read.h"

#include "core/base/words.h"

#define DEVICE_NAMES "realsense-d405 realsense-d415 realsense-d435 realsense-d455 oak-d kinect-v1"

// In the order of their names. docs/depth_sensors.md gives the sources.
static const struct device {
    double baseline, disparity_step, disparity_noise, max_disparity, min_depth, max_depth;
    bool passive; // It has no projector apart from what the baseline leads to.
} devices[] = {
    {0.018, 1.0 / 32, 0.08, 126, .min_depth = 0.07, .passive = true},
    {0.055, 1.0 / 32, 0.08, .max_disparity = 126},
    {0.050, 1.0 / 32, 0.08, .max_disparity = 126},
    {0.095, 1.0 / 32, 0.08, .max_disparity = 126},
    {0.075, 1.0 / 8, 0.08, .max_disparity = 95, .passive = true},
    {0.075, 1.0 / 8, 0.06, 0, 0.8, 4, true},
};

static const struct key rows[] = {
    {"seed", KEY_NUMBER(noise, seed, 0, JSON_MAX_WHOLE),
     .doc = "The random seed for both colour and depth noise."},
    {"shot", KEY_NUMBER(noise, shot, 0, 1), .initial = {0.01}, .doc = DOC_SHOT},
    {"read", KEY_NUMBER(noise, read, 0, 1), .initial = {0.002}, .doc = DOC_READ},
    {"vignetting", KEY_NUMBER(noise, vignetting, 0, 1), .initial = {0.2}, .doc = DOC_VIGNETTING},
    {"sensor", KEY_CHOICE(noise, sensor, DEPTH_SENSOR_NAMES), .initial = {SENSOR_BY_LENS},
     .fallback = "`lidar` on a lidar lens, otherwise `simple`",
     .doc = "The [model of the depth sensor](depth_sensors.md)."},
    {"preset", .form = "choice", .choices = DEVICE_NAMES,
     .doc = "Selects the `stereo` sensor with [the parameters of a real "
            "device](depth_sensors.md#devices). Other keys override those parameters."},
    {"min_depth", KEY_NUMBER(noise, min_depth, 0, LIMIT_COORDINATE),
     .doc = "Depths below this many metres become 0."},
    {"max_depth", KEY_NUMBER(noise, max_depth, 0, LIMIT_COORDINATE), .initial = {10000},
     .doc = "Depths above this many metres become 0."},
    {"grazing_deg", KEY_NUMBER(noise, grazing_deg, 0, 90), .initial = {80},
     .doc =
         "Readings drop out where the angle between the ray and the surface normal exceeds this "
         "value. The chance of a drop-out rises over the 5 degrees before it. 90 disables this."},
    {"baseline", KEY_NUMBER(noise, baseline, 1e-6, 1e6), .initial = {0.05},
     .doc = "The distance in metres to the second camera, which is on the right. Disparity is fx × "
            "`baseline` / depth."},
    {"disparity_step", KEY_NUMBER(noise, disparity_step, 0, 1e3), .initial = {0.125},
     .fallback = "0.125, or 1/32 with `stereo`",
     .doc = "Depth is quantised so that disparity is a multiple of this many pixels. 0 disables "
            "this."},
    {"range_noise", KEY_NUMBER(noise, range_noise, 0, 1e3),
     .doc = "The standard deviation of Gaussian noise in each reading, in metres. It defaults to "
            "0.015 for the `lidar` sensor."},
    {"edge_step", KEY_NUMBER(noise, edge_step, 0, 1e6), .initial = {0.05},
     .doc = "A pixel is at a depth edge if a neighbour's depth differs from its own by more than "
            "this fraction."},
    {"edge_dropout", KEY_NUMBER(noise, edge_dropout, 0, 1), .initial = {0.5},
     .doc = "The probability that a pixel at a depth edge drops out."},
    {"disparity_noise", KEY_NUMBER(noise, disparity_noise, 0, 100), .initial = {0.08},
     .doc = "The standard deviation of the error in disparity, in pixels."},
    {"window", KEY_NUMBER(noise, window, 1, 256), .initial = {7},
     .doc = "The distance in pixels over which the error in disparity is correlated."},
    {"fattening", KEY_NUMBER(noise, fattening, 0, 16), .initial = {1.5},
     .doc = "The average number of pixels by which the outline of a foreground object grows."},
    {"max_disparity", KEY_NUMBER(noise, max_disparity, 0, 1e6),
     .doc = "Readings with a larger disparity than this, in pixels, become 0. A value of 0 "
            "disables this."},
    {"projector", KEY_NUMBER(noise, projector, -1e6, 1e6), .fallback = "half of `baseline`",
     .doc = "The projector's offset to the right of the camera, in metres. Readings in its shadows "
            "drop out. 0 means that there is no projector."},
    {"min_intensity", KEY_NUMBER(noise, min_intensity, 0, 1), .initial = {0.002},
     .fallback = "0.03 with `stereo`, 0.002 with `lidar`",
     .doc = "Readings [begin to drop out](depth_sensors.md#drop-outs) where the `intensity` pass "
            "is below this value. 0 disables this."},
    {"dark_range", KEY_NUMBER(noise, dark_range, 0, LIMIT_COORDINATE), .initial = {100},
     .fallback = "0 with `stereo`, 100 with `lidar`",
     .doc = "The range in metres beyond which a matt surface of 10% reflectance begins to drop "
            "out. 0 disables this."},
    {"dropout", KEY_NUMBER(noise, dropout, 0, 1),
     .doc = "The probability that a reading drops out at random, whatever the surface."},
};
const struct keys noise_keys = {KEYS("noise", noise, rows)};

// Keys that only some sensors have. Where the lens is left to choose, the others are not known.
static const struct {
    const char *keys, *sensors;
    bool by_lens;
} belongings[] = {
    {"baseline disparity_step", "simple stereo", true},
    {"range_noise edge_step edge_dropout", "simple lidar", true},
    {"preset disparity_noise window fattening max_disparity projector", "stereo", false},
    {"min_intensity dark_range", "stereo lidar", true},
    {"dropout", "lidar", true},
};

static bool check_belongings(const cJSON *json, const struct noise *noise, struct error *err)
{
    const cJSON *given;
    cJSON_ArrayForEach (given, json) {
        for (size_t i = 0; i < COUNT_OF(belongings) && !cJSON_IsNull(given); i++) {
            if (words_find(belongings[i].keys, given->string) >= 0 &&
                (noise->sensor == SENSOR_BY_LENS
                     ? !belongings[i].by_lens
                     : words_find(belongings[i].sensors,
                                  words_at(DEPTH_SENSOR_NAMES, noise->sensor).text) < 0)) {
                return json_invalid(err, "'%s' needs the 'sensor' %s", given->string,
                                    words_as_choice(belongings[i].sensors).text);
            }
        }
    }
    return true;
}

// The defaults that the sensor or the device changes.
static bool start_from_sensor(const cJSON *json, struct noise *noise, struct error *err)
{
    int preset = -1;
    if (!json_choice(json, "preset", DEVICE_NAMES, &preset, err) ||
        !json_choice(json, "sensor", DEPTH_SENSOR_NAMES, &noise->sensor, err)) {
        return false;
    }
    if (preset >= 0 || noise->sensor == SENSOR_STEREO) {
        noise->sensor = SENSOR_STEREO;
        noise->disparity_step = 1.0 / 32;
        noise->projector = NAN; // Until the baseline is known.
        noise->min_intensity = 0.03;
        noise->dark_range = 0;
    }
    if (preset >= 0) {
        const struct device *device = &devices[preset];
        noise->baseline = device->baseline;
        noise->disparity_step = device->disparity_step;
        noise->disparity_noise = device->disparity_noise;
        noise->max_disparity = device->max_disparity;
        noise->min_depth = device->min_depth;
        noise->max_depth = device->max_depth > 0 ? device->max_depth : noise->max_depth;
        noise->projector = device->passive ? 0 : NAN;
    }
    return true;
}

bool read_noise(const cJSON *params, struct noise *noise, struct error *err)
{
    const cJSON *json = json_get(params, "noise");
    *noise = (struct noise){0};
    keys_default(&noise_keys, noise);
    noise->given.stereo = json_get(json, "baseline") || json_get(json, "disparity_step");
    noise->given.baseline = json_get(json, "baseline") || json_get(json, "preset");
    noise->given.projector = json_get(json, "projector");
    noise->given.range_noise = json_get(json, "range_noise");
    noise->given.grazing_deg = json_get(json, "grazing_deg");
    noise->given.edge_dropout = json_get(json, "edge_dropout") || json_get(json, "edge_step");
    noise->given.returns = json_get(json, "min_intensity") || json_get(json, "dark_range") ||
                           json_get(json, "dropout");
    bool ok =
        !json || (keys_check(&noise_keys, "", json, err) && start_from_sensor(json, noise, err) &&
                  keys_read(&noise_keys, json, noise, err) && check_belongings(json, noise, err) &&
                  (noise->min_depth < noise->max_depth ||
                   json_invalid(err, "'min_depth' (%g) must be below 'max_depth' (%g)",
                                noise->min_depth, noise->max_depth)));
    noise->projector = isnan(noise->projector) ? noise->baseline / 2 : noise->projector;
    return ok || error_fail_in(err, "noise");
}
