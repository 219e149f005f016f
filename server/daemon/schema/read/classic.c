// The keys of the classic shading model.
#include "daemon/schema/read.h"

#define KEY_DISPLAY(tag, member) KEY_NUMBER(tag, member, 0, 1e6), .flags = KEY_ONE_FOR_ALL

static const struct key material_rows[] = {
    {"diffuse", KEY_NUMBER(classic_material, diffuse, 0, 1e6),
     .fallback = "the object's base colour",
     .doc = "The fraction of ambient and diffuse light that the object reflects, in red, green and "
            "blue. If it is given, the alpha of `texture` makes no cut-outs."},
    {"specular", KEY_NUMBER(classic_material, specular, 0, 1e6),
     .doc = "The strength of specular highlights."},
    {"shininess", KEY_NUMBER(classic_material, shininess, 0, 128),
     .doc = "The specular exponent. Higher values give smaller highlights."},
    {"emission", KEY_NUMBER(classic_material, emission, 0, 1e6),
     .doc = "The fraction of the object's colour that is visible without any light."},
    {"lit", KEY_BOOL(classic_material, lit),
     .doc = "False draws the object in its plain colour, without lighting."},
    {"reflectance", KEY_NUMBER(classic_material, reflectance, 0, 1e6),
     .doc = "How strongly the object's top face mirrors the scene. Only the first opaque object "
            "with a `reflectance` above 0 reflects."},
    {"back_opacity", KEY_NUMBER(classic_material, back_opacity, 0, 1),
     .doc = "Above 0, the object is transparent when the camera is below the object's XY plane. "
            "Its `opacity` is then multiplied by this value."},
    {"texture_mapping", KEY_CHOICE(classic_material, mapping, "uv cube capsule"),
     .doc =
         "How the texture is looked up. `uv` uses texture coordinates, and `cube` indexes a [cube "
         "map](classic.md#textures) with the mesh's local positions. `capsule` is like `cube`, but "
         "first scales a capsule's radius and the half length of its cylinder to 1."},
    {"texture_scale", KEY_NUMBER(classic_material, texture_scale, -1e9, 1e9),
     .doc = "Scale factors for u and v, or for the x, y and z that index a cube map."},
    {"texture_offset", KEY_NUMBER(classic_material, texture_offset, -1e6, 1e6),
     .doc = "An offset that is added to u and v after `texture_scale`."},
    {"texture_decode", KEY_BOOL(classic_material, decoded),
     .doc = "True converts a `uv` texture from sRGB to linear values, which darkens it."},
};
static const struct classic_material material_defaults = CLASSIC_MATERIAL_NONE;
const struct keys classic_material_keys = {
    KEYS("classic_material", classic_material, material_rows), .defaults = &material_defaults,
    .flags = KEY_SPARSE | KEY_NULL_RESETS};

static const struct key light_rows[] = {
    {"direction", KEY_VECTOR(classic_light, direction), .initial = {0, 0, -1},
     .doc = "The direction in which the light travels."},
    {"position", KEY_VECTOR(classic_light, position),
     .doc = "The position of a spot light. A directional light casts shadows only around this "
            "point and beyond it."},
    {"headlight", KEY_BOOL(classic_light, headlight),
     .doc = "True attaches the light to the camera and points it along the view. `position` and "
            "`direction` are then not used."},
    {"ambient", KEY_DISPLAY(classic_light, ambient),
     .doc = "The ambient term, which lights a surface whichever way it faces."},
    {"diffuse", KEY_DISPLAY(classic_light, diffuse), .initial = {0.7, 0.7, 0.7},
     .doc = "The diffuse term, which is strongest on a surface that faces the light."},
    {"specular", KEY_DISPLAY(classic_light, specular),
     .doc = "The specular term, which makes highlights."},
    {"cutoff_deg", KEY_NUMBER(classic_light, cutoff_deg, 0, 180), .initial = {-1},
     .fallback = "a directional light",
     .doc = "Makes the light a spot light, with this angle between the axis and the edge of its "
            "cone."},
    {"exponent", KEY_NUMBER(classic_light, exponent, 0, 128),
     .doc = "A spot light is multiplied by the cosine of the angle from its axis, raised to this "
            "power."},
    {"attenuation", KEY_NUMBER(classic_light, attenuation, 0, 1e9), .initial = {1, 0, 0},
     .doc = "The coefficients a, b and c. A spot light is divided by a + b × distance + c × "
            "distance²."},
    {"shadows", KEY_BOOL(classic_light, shadows), .doc = "Whether the light casts shadows."},
};
static const struct keys light_keys = {KEYS("classic_light", classic_light, light_rows)};

static const struct key fog_rows[] = {
    {"start", KEY_VECTOR(classic_fog, start),
     .doc = "The depth at which the fog begins, in metres."},
    {"end", KEY_VECTOR(classic_fog, end), .flags = KEY_REQUIRED,
     .doc = "The depth at which the fog hides everything, in metres."},
    {"color", KEY_NUMBER(classic_fog, color, 0, 1), .doc = "The fog's colour."},
};
static const struct keys fog_keys = {KEYS("classic_fog", classic_fog, fog_rows)};

static const struct key haze_rows[] = {
    {"position", KEY_VECTOR(classic_haze, position), .doc = "A point on the ground plane."},
    {"normal", KEY_VECTOR(classic_haze, normal), .initial = {0, 0, 1},
     .doc = "The upward normal of the ground plane."},
    {"width", KEY_NUMBER(classic_haze, width, 0, 1), .initial = {0.3},
     .doc = "The fraction of the distance to the skybox over which the ground fades out."},
    {"color", KEY_NUMBER(classic_haze, color, 0, 1), .initial = {1, 1, 1},
     .doc = "The haze's colour."},
};
static const struct keys haze_keys = {KEYS("classic_haze", classic_haze, haze_rows)};

static const struct key rows[] = {
    {"lights", .form = "list[keys]", .keys = &light_keys, .most = LIMIT_CLASSIC_LIGHTS,
     .fallback = "none", .doc = "The [lights](classic.md#lights)."},
    {"ambient", KEY_DISPLAY(scene, classic.ambient),
     .doc = "Global ambient light, which reaches every surface."},
    {"sky", KEY_IMAGE(scene, sky_image), .fallback = "the background's colour",
     .doc = "A skybox, as a [cube map](classic.md#textures) whose Y axis is the world's Z. It is "
            "drawn at 0.7 times the camera's `far` and hides anything beyond."},
    {"haze", KEY_STRUCT(scene, classic.haze, haze_keys), .fallback = "none",
     .doc = "A band of haze that hides the horizon, where the ground meets `sky`."},
    {"fog", KEY_STRUCT(scene, classic.fog, fog_keys), .fallback = "none",
     .doc = "Fog that increases linearly with depth."},
    {"blending", KEY_CHOICE(scene, classic.blending, "once twice additive"),
     .doc = "How transparent objects are blended. `once` draws them from far to near, `twice` "
            "first also draws them from near to far, and `additive` adds their colours."},
    {"reflections", KEY_BOOL(scene, classic.reflections), .initial = {true},
     .doc = "False disables every object's `reflectance`."},
    {"multisample", KEY_BOOL(scene, classic.multisample),
     .doc = "True makes `msaa` the default for the `quality` key `antialias`."},
    {"shadow_size", KEY_NUMBER(scene, classic.shadow_size, 4, LIMIT_IMAGE_SIDE), .initial = {4096},
     .doc = "The width and height of a shadow map, in texels."},
    {"shadow_reach", KEY_NUMBER(scene, classic.shadow_reach, 1e-9, LIMIT_COORDINATE),
     .initial = {10},
     .doc = "Half the side of the square region in which a directional light casts shadows, in "
            "metres."},
    {"shadow_scale", KEY_NUMBER(scene, classic.shadow_scale, 1e-6, 1e6), .initial = {1},
     .doc = "A spot light casts shadows within this multiple of its `cutoff_deg`, up to 80°."},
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
