// The keys of the classic shading model.
#include "daemon/schema/read.h"

#define KEY_DISPLAY(tag, member) KEY_NUMBER(tag, member, 0, 1e6), .flags = KEY_ONE_FOR_ALL

static const struct key material_rows[] = {
    {"diffuse", KEY_NUMBER(classic_material, diffuse, 0, 1e6), .fallback = "its usual colour",
     .doc = "The share of ambient and diffuse light that it shows. With it, the alpha of "
            "`texture` cuts no holes."},
    {"specular", KEY_NUMBER(classic_material, specular, 0, 1e6),
     .doc = "The strength of its highlights."},
    {"shininess", KEY_NUMBER(classic_material, shininess, 0, 128),
     .doc = "The exponent of its highlights."},
    {"emission", KEY_NUMBER(classic_material, emission, 0, 1e6),
     .doc = "The share of its colour that it shows with no light."},
    {"lit", KEY_BOOL(classic_material, lit), .doc = "False shows its colour as it is."},
    {"reflectance", KEY_NUMBER(classic_material, reflectance, 0, 1e6),
     .doc =
         "How much of the scene its top reflects. Only the first solid object that has any does."},
    {"back_opacity", KEY_NUMBER(classic_material, back_opacity, 0, 1),
     .doc = "Above 0, a camera below its own XY plane sees it blended, with this factor on "
            "`opacity`."},
    {"texture_mapping", KEY_CHOICE(classic_material, mapping, "uv cube capsule"),
     .doc = "`cube` looks up a [cube map](classic.md#textures) by the mesh's own positions. "
            "`capsule` first scales the radius, and the straight part's half length, to 1."},
    {"texture_scale", KEY_NUMBER(classic_material, texture_scale, -1e9, 1e9),
     .doc = "Factors on u and v, or on the x, y and z that look up a cube map."},
    {"texture_offset", KEY_NUMBER(classic_material, texture_offset, -1e6, 1e6),
     .doc = "It is then added to u and v."},
    {"texture_decode", KEY_BOOL(classic_material, decoded),
     .doc = "True turns the texels of a `uv` texture from sRGB into linear values, which darkens "
            "it."},
};
static const struct classic_material material_defaults = CLASSIC_MATERIAL_NONE;
const struct keys classic_material_keys = {
    KEYS("classic_material", classic_material, material_rows), .defaults = &material_defaults,
    .flags = KEY_SPARSE | KEY_NULL_RESETS};

static const struct key light_rows[] = {
    {"direction", KEY_VECTOR(classic_light, direction), .initial = {0, 0, -1},
     .doc = "The direction in which the light travels."},
    {"position", KEY_VECTOR(classic_light, position),
     .doc = "Where a spot is. Parallel rays cast shadows only around this point, and beyond it."},
    {"headlight", KEY_BOOL(classic_light, headlight),
     .doc = "True puts it at the camera and turns it along the view, in place of those two."},
    {"ambient", KEY_DISPLAY(classic_light, ambient),
     .doc = "Its light on any surface that it reaches, whichever way that faces."},
    {"diffuse", KEY_DISPLAY(classic_light, diffuse), .initial = {0.7, 0.7, 0.7},
     .doc = "Its light on a surface that faces it."},
    {"specular", KEY_DISPLAY(classic_light, specular), .doc = "Its light in a highlight."},
    {"cutoff_deg", KEY_NUMBER(classic_light, cutoff_deg, 0, 180), .initial = {-1},
     .fallback = "parallel rays", .doc = "Makes it a spot, with this angle from axis to rim."},
    {"exponent", KEY_NUMBER(classic_light, exponent, 0, 128),
     .doc = "A spot fades as this power of the cosine from its axis."},
    {"attenuation", KEY_NUMBER(classic_light, attenuation, 0, 1e9), .initial = {1, 0, 0},
     .doc = "A spot's light is divided by a + b × distance + c × distance²."},
    {"shadows", KEY_BOOL(classic_light, shadows), .doc = "Whether it casts shadows."},
};
static const struct keys light_keys = {KEYS("classic_light", classic_light, light_rows)};

static const struct key fog_rows[] = {
    {"start", KEY_VECTOR(classic_fog, start), .doc = "The depth at which fog begins."},
    {"end", KEY_VECTOR(classic_fog, end), .flags = KEY_REQUIRED,
     .doc = "The depth at which it hides everything."},
    {"color", KEY_NUMBER(classic_fog, color, 0, 1), .doc = "The fog's colour."},
};
static const struct keys fog_keys = {KEYS("classic_fog", classic_fog, fog_rows)};

static const struct key haze_rows[] = {
    {"position", KEY_VECTOR(classic_haze, position), .doc = "A point on the ground."},
    {"normal", KEY_VECTOR(classic_haze, normal), .initial = {0, 0, 1},
     .doc = "The way up from the ground."},
    {"width", KEY_NUMBER(classic_haze, width, 0, 1), .initial = {0.3},
     .doc = "The share of the way to the sky box over which the ground fades."},
    {"color", KEY_NUMBER(classic_haze, color, 0, 1), .initial = {1, 1, 1},
     .doc = "The haze's colour."},
};
static const struct keys haze_keys = {KEYS("classic_haze", classic_haze, haze_rows)};

static const struct key rows[] = {
    {"lights", .form = "list[keys]", .keys = &light_keys, .most = LIMIT_CLASSIC_LIGHTS,
     .fallback = "none", .doc = "The [lights](classic.md#lights)."},
    {"ambient", KEY_DISPLAY(scene, classic.ambient), .doc = "Light that reaches every surface."},
    {"sky", KEY_IMAGE(scene, sky_image), .fallback = "the background's colour",
     .doc = "A [cube map](classic.md#textures) whose Y is the world's Z. It stands at 0.7 of the "
            "camera's `far`, and hides what is further."},
    {"haze", KEY_STRUCT(scene, classic.haze, haze_keys), .fallback = "none",
     .doc = "A band that hides where the ground meets `sky`."},
    {"fog", KEY_STRUCT(scene, classic.fog, fog_keys), .fallback = "none",
     .doc = "Fog that grows evenly with depth."},
    {"blending", KEY_CHOICE(scene, classic.blending, "once twice additive"),
     .doc = "Blended objects are drawn from far to near. `twice` first draws them from near to far "
            "as well, and `additive` adds their colours."},
    {"reflections", KEY_BOOL(scene, classic.reflections), .initial = {true},
     .doc = "False turns `reflectance` off."},
    {"multisample", KEY_BOOL(scene, classic.multisample),
     .doc = "True makes `msaa` the `antialias` of any `quality` that names none."},
    {"shadow_size", KEY_NUMBER(scene, classic.shadow_size, 4, LIMIT_IMAGE_SIDE), .initial = {4096},
     .doc = "The texels along a whole shadow map's side."},
    {"shadow_reach", KEY_NUMBER(scene, classic.shadow_reach, 1e-9, LIMIT_COORDINATE),
     .initial = {10}, .doc = "Half the side of the square in which parallel rays cast shadows."},
    {"shadow_scale", KEY_NUMBER(scene, classic.shadow_scale, 1e-6, 1e6), .initial = {1},
     .doc = "The share of its `cutoff_deg` within which a spot casts shadows, up to 80°."},
};
const struct keys classic_keys = {KEYS("classic", scene, rows)};

static bool make_unit(struct vec3 *direction, const char *name, struct error *err)
{
    *direction = vec3_unit(*direction);
    return vec3_length(*direction) > 0.5 || json_invalid(err, "'%s' must not be zero", name);
}

static bool read_keys(const cJSON *json, struct scene *scene, struct error *err)
{
    struct classic *classic = &scene->classic;
    const cJSON *lights = NULL, *item;
    keys_default(&classic_keys, scene);
    if (!keys_parse(&classic_keys, json, scene, err) ||
        !json_list(json, "lights", LIMIT_CLASSIC_LIGHTS, &lights, err)) {
        return false;
    }
    cJSON_ArrayForEach (item, lights) {
        struct classic_light *light = &classic->lights[classic->count++];
        keys_default(&light_keys, light);
        if (!keys_parse(&light_keys, item, light, err) ||
            !make_unit(&light->direction, "direction", err)) {
            return error_fail_in(err, "lights[%u]", classic->count - 1);
        }
    }
    classic->on = true;
    classic->fog.on = json_get(json, "fog");
    classic->haze.on = json_get(json, "haze");
    if (classic->fog.on && !(classic->fog.end > classic->fog.start)) {
        return json_invalid(err, "the fog's 'end' must be beyond its 'start'");
    }
    if (classic->haze.on && !scene->sky_image.given) {
        return json_invalid(err, "'haze' needs a 'sky'");
    }
    return make_unit(&classic->haze.normal, "normal", err);
}

bool read_classic(const cJSON *json, struct scene *scene, struct error *err)
{
    const cJSON *given = json_get(json, "classic");
    // Physical lights would otherwise be accepted, and light nothing.
    scene->has_classic = json_member(json, "classic") || json_member(json, "lights");
    return !given || read_keys(given, scene, err) || error_fail_in(err, "classic");
}
