#include "daemon/schema/read.h"

#define TYPE_NAMES "sun point spot area ambient environment sky"
enum { TYPE_AMBIENT = LIGHT_AREA + 1, TYPE_ENVIRONMENT, TYPE_SKY };
enum { WIDEST_SPOT_DEG = 80, AREA_SOFTNESS = 4 };

// Of any type. Its angles are still in degrees.
struct given_light {
    double intensity;
    float color[3];
    struct light light;
    struct environment environment;
    struct asset_ref image;
};

static const struct key common_rows[] = {
    {"type", KEY_CHOICE(given_light, light.type, TYPE_NAMES), .doc = "The kind of light."},
    {"intensity", KEY_NUMBER(given_light, intensity, 0, 1e9), .fallback = "depends on `type`",
     .doc = "The light's strength. A matt surface shows its own colour under an ambient light of "
            "1, or facing a sun of π."},
    {"color", KEY_COLOR(given_light, color), .initial = {1, 1, 1}, .fallback = "white",
     .doc = "The light's sRGB colour."},
};
static const struct keys common_keys = {KEYS("any_light", given_light, common_rows)};

static const struct key lamp_rows[] = {
    {KEY_WITH(common_keys)},
    {"shadows", KEY_BOOL(given_light, light.asks_shadows),
     .fallback = "set by the world's `quality`", .doc = "Whether the light casts shadows."},
    {"softness", KEY_NUMBER(given_light, light.softness, 1, 16), .initial = {1},
     .fallback = "1, or 4 for an area light",
     .doc = "How much shadow edges are blurred, in texels of the shadow map. Photo quality "
            "[interprets it differently](photo.md#light)."},
    {"dynamic", KEY_BOOL(given_light, light.dynamic),
     .doc = "Marks the light as optional. It is left out by the `quality` setting "
            "`\"dynamic_lights\": false`, and by tiers that do not allow that effect."},
};
static const struct keys lamp_keys = {KEYS("lamp", given_light, lamp_rows)};

static const struct key directed_rows[] = {
    {"direction", KEY_VECTOR(given_light, light.direction), .initial = {0, 0, -1},
     .fallback = "[-2, 3, -6] for a sun, otherwise straight down",
     .doc = "The direction in which the light travels."},
};
static const struct keys directed_keys = {KEYS("directed", given_light, directed_rows)};

static const struct key sun_rows[] = {{KEY_WITH(lamp_keys)}, {KEY_WITH(directed_keys)}};
static const struct keys sun_keys = {KEYS("sun", given_light, sun_rows)};

static const struct key point_rows[] = {
    {KEY_WITH(lamp_keys)},
    {"position", KEY_VECTOR(given_light, light.position), .flags = KEY_REQUIRED,
     .doc = "The light's position, in metres."},
};
static const struct keys point_keys = {KEYS("point", given_light, point_rows)};

static const struct key spot_rows[] = {
    {KEY_WITH(point_keys)},
    {KEY_WITH(directed_keys)},
    {"angle_deg", KEY_NUMBER(given_light, light.outer_angle, 0.1, WIDEST_SPOT_DEG), .initial = {45},
     .doc = "The angle between a spot light's axis and the edge of its cone."},
    {"inner_angle_deg", KEY_RANGE(0, WIDEST_SPOT_DEG), .form = "number",
     .fallback = "80% of `angle_deg`",
     .doc = "The angle from the axis at which a spot light starts to fade."},
};
static const struct keys spot_keys = {KEYS("spot", given_light, spot_rows)};

static const struct key area_rows[] = {
    {KEY_WITH(point_keys)},
    {KEY_WITH(directed_keys)},
    {"size", KEY_NUMBER(given_light, light.size, 1e-6, 1e6), .initial = {1, 1},
     .flags = KEY_ONE_FOR_ALL,
     .doc = "An area light's width and height, in metres. The width is horizontal, and runs along "
            "X if the light points straight up or down."},
};
static const struct keys area_keys = {KEYS("area", given_light, area_rows)};

static const struct key surrounding_rows[] = {
    {KEY_WITH(common_keys)},
    {"background", KEY_BOOL(given_light, environment.shown), .initial = {true},
     .doc = "Whether the environment or sky is also drawn as the background."},
};
static const struct keys surrounding_keys = {KEYS("surrounding", given_light, surrounding_rows)};

static const struct key environment_rows[] = {
    {KEY_WITH(surrounding_keys)},
    {"image", KEY_IMAGE(given_light, image), .flags = KEY_REQUIRED,
     .doc = "The environment map: an equirectangular [image](images.md) or a float array (H,W,3). "
            "Its centre is in the +X direction, and its top is +Z."},
    {"rotation_deg", KEY_NUMBER(given_light, environment.rotation, -1e9, 1e9),
     .doc = "Rotates the environment map about +Z."},
};
static const struct keys environment_keys = {KEYS("environment", given_light, environment_rows)};

static const struct key sky_rows[] = {
    {KEY_WITH(surrounding_keys)},
    {"haze", KEY_NUMBER(given_light, environment.haze, 0, 1), .initial = {0.3},
     .doc = "How hazy the sky is, from clear (0) to overcast (1)."},
    {"ground", KEY_COLOR(given_light, environment.ground), .initial = {0.2, 0.18, 0.15},
     .fallback = "a brownish grey", .doc = "The sky's colour below the horizon."},
};
static const struct keys sky_keys = {KEYS("sky", given_light, sky_rows)};

// A row for each of TYPE_NAMES, with its keys and its default intensity.
static const struct key kinds[] = {
    {"sun", .keys = &sun_keys, .initial = {WORLD_SUN_INTENSITY},
     .doc = "A directional light, with parallel rays."},
    {"point", .keys = &point_keys, .initial = {10},
     .doc = "A light at one point, which falls off with the square of the distance."},
    {"spot", .keys = &spot_keys, .initial = {10},
     .doc = "A point light that is limited to a cone."},
    {"area", .keys = &area_keys, .initial = {10},
     .doc = "A rectangular light, which is not itself drawn. Far in front of it, it is as bright "
            "as a point light of the same intensity."},
    {"ambient", .keys = &common_keys, .initial = {WORLD_AMBIENT_INTENSITY},
     .doc = "Uniform light from every direction."},
    {"environment", .keys = &environment_keys, .initial = {1},
     .doc = "Image-based light from an environment map."},
    {"sky", .keys = &sky_keys, .initial = {1},
     .doc = "A procedural sky that matches the direction of the first sun. It does not include the "
            "sun's own light."},
};
const struct keys light_kinds = {KEYS("light", given_light, kinds)};

static const struct key photo_rows[] = {
    {"image", KEY_IMAGE(scene, photo), .flags = KEY_REQUIRED,
     .doc = "A background image. It is cropped around its centre to fill the frame."},
};
const struct keys photo_keys = {KEYS("photo", scene, photo_rows)};

static bool finish_lamp(const cJSON *json, struct light *light, struct error *err)
{
    double inner = 0.8 * light->outer_angle;
    if (!json_number(json, "inner_angle_deg", 0, light->outer_angle, &inner, err)) {
        return false;
    }
    light->outer_angle = light->outer_angle * M_PI / 180;
    light->inner_angle = inner * M_PI / 180;
    light->refuses_shadows = !light->asks_shadows && json_get(json, "shadows");
    light->direction = vec3_unit(light->direction);
    return vec3_length(light->direction) > 0.5 || json_invalid(err, "'direction' must not be zero");
}

static bool read_light(const cJSON *json, struct scene *scene, struct error *err)
{
    struct lighting *lighting = &scene->lighting;
    int type = LIGHT_SUN;
    if (!json_choice(json, "type", TYPE_NAMES, &type, err)) {
        return false;
    }
    struct given_light given = {.intensity = kinds[type].initial[0]};
    keys_default(type < TYPE_AMBIENT ? &spot_keys : &sky_keys, &given); // They have every member.
    if (type == LIGHT_SUN) {
        given.light.direction = world_default_sun.direction;
    } else if (type == LIGHT_AREA) { // A rasteriser shades it as the widest spot, softly.
        keys_default(&area_keys, &given);
        given.light.outer_angle = WIDEST_SPOT_DEG;
        given.light.softness = AREA_SOFTNESS;
    }
    if (!keys_parse(kinds[type].keys, json, &given, err)) {
        return false;
    }
    float *total = lighting->ambient;
    if (type > TYPE_AMBIENT) {
        if (lighting->environment.kind != ENVIRONMENT_NONE) {
            return json_invalid(err, "a world has at most one environment or sky");
        }
        lighting->environment = given.environment;
        lighting->environment.kind = type == TYPE_SKY ? ENVIRONMENT_SKY : ENVIRONMENT_IMAGE;
        lighting->environment.rotation *= M_PI / 180;
        scene->environment_image = given.image;
        total = lighting->environment.tint;
    } else if (type < TYPE_AMBIENT) {
        if (!finish_lamp(json, &given.light, err)) {
            return false;
        }
        lighting->lights[lighting->count] = given.light;
        total = lighting->lights[lighting->count++].intensity;
    }
    for (int i = 0; i < 3; i++) {
        total[i] += (float)(given.color[i] * given.intensity);
    }
    return true;
}

bool read_lights(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *lights = NULL, *item;
    if (!json_list(json, "lights", LIMIT_LIGHTS, &lights, err)) {
        return false;
    }
    scene->has_lights = lights;
    int index = 0;
    cJSON_ArrayForEach (item, lights) {
        if (!read_light(item, scene, err)) {
            return error_fail_in(err, "lights[%d]", index);
        }
        index++;
    }
    return true;
}

bool read_background(const struct key *key, const cJSON *value, void *whole, struct error *err)
{
    struct scene *scene = whole;
    const struct key color = {key->name, KEY_COLOR(background, color)};
    scene->has_background = true;
    return cJSON_IsObject(value) ? keys_parse(&photo_keys, value, scene, err)
                                 : key_color.read(&color, value, scene->background.color, err);
}
