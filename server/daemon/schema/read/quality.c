#include "daemon/schema/read.h"

#include "common/quality/tier.h"

// An effect is true, false, or an object of settings, which turns it on. Its struct begins with
// `on`.
static bool read_effect(const struct key *key, const cJSON *value, void *member, struct error *err)
{
    *(bool *)member = !cJSON_IsFalse(value);
    return cJSON_IsObject(value)
               ? key_struct.read(key, value, member, err)
               : cJSON_IsBool(value) ||
                     json_expected(value, key->name, "true, false or an object of settings", err);
}

static const struct key_type key_effect = {"bool | keys", .read = read_effect, .nests = true};
#define KEY_EFFECT(member, table) \
    KEY_AT(quality, member, &key_effect), .keys = &(table), .fallback = "false"

static const struct key fog_rows[] = {
    {"density", KEY_NUMBER(fog, density, 0, 1e6),
     .doc = "The fog's density per metre, at `height`."},
    {"height", KEY_NUMBER(fog, height, -LIMIT_COORDINATE, LIMIT_COORDINATE),
     .doc = "The world z at which the fog has that `density`."},
    {"falloff", KEY_NUMBER(fog, falloff, 0, 1e6),
     .doc = "How quickly the fog thins with height, per metre. The density at z is density × "
            "exp(−falloff × (z − height))."},
    {"color", KEY_COLOR(fog, color), .fallback = "a pale grey", .doc = "The fog's sRGB colour."},
};
static const struct keys fog_keys = {KEYS("fog", fog, fog_rows)};

static const struct key bloom_rows[] = {
    {"strength", KEY_NUMBER(bloom, strength, 0, 100), .doc = "The strength of the glow."},
    {"threshold", KEY_NUMBER(bloom, threshold, 0, 1e4),
     .doc = "Pixels glow if their linear value after exposure is above this."},
};
static const struct keys bloom_keys = {KEYS("bloom", bloom, bloom_rows)};

static const struct key nearby_rows[] = {
    {"radius", KEY_NUMBER(nearby_light, radius, 1e-6, 1e6),
     .doc = "The effect's range, in metres."},
    {"strength", KEY_NUMBER(nearby_light, strength, 0, 100), .doc = "The effect's strength."},
};
static const struct keys nearby_keys = {KEYS("nearby_light", nearby_light, nearby_rows)};

static const struct key blur_rows[] = {
    {"shutter_s", KEY_NUMBER(motion_blur, shutter, 0, 3600),
     .doc = "The exposure time, in seconds."},
    {"samples", KEY_NUMBER(motion_blur, samples, 2, 64),
     .doc = "The number of instants that are rendered and averaged."},
    {"camera_velocity", KEY_VECTOR(motion_blur, velocity),
     .doc = "The camera's velocity in metres per second, in world axes."},
    {"camera_angular_velocity_deg", KEY_VECTOR(motion_blur, spin),
     .doc = "The camera's angular velocity in degrees per second, in world axes."},
};
static const struct keys blur_keys = {KEYS("motion_blur", motion_blur, blur_rows)};

static const struct key defocus_rows[] = {
    {"aperture", KEY_NUMBER(depth_of_field, aperture, 0, 100),
     .doc = "The diameter of the aperture in metres, which is the focal length divided by the "
            "f-number."},
    {"focus_distance", KEY_NUMBER(depth_of_field, focus, 1e-6, LIMIT_COORDINATE),
     .fallback = "that of the surface at the image's centre",
     .doc = "The depth that is in focus, in metres. On a fisheye or panoramic lens it is the "
            "distance along the ray."},
};
static const struct keys defocus_keys = {KEYS("depth_of_field", depth_of_field, defocus_rows)};

static const struct key flaw_rows[] = {
    {"brightness", KEY_NUMBER(flaws, brightness, 0, 1),
     .doc = "The mean sRGB value that automatic exposure aims for. `exposure` is applied on top of "
            "it. 0 disables automatic exposure."},
    {"white_balance", KEY_NUMBER(flaws, white_balance, 0.01, 100),
     .doc = "The gains of the red, green and blue channels."},
    {"defocus", KEY_NUMBER(flaws, defocus, 0, FLAWS_MOST_DEFOCUS),
     .doc = "The standard deviation of a Gaussian lens blur, in pixels."},
    {"saturation", KEY_NUMBER(flaws, saturation, 0, 4),
     .doc = "The colour saturation. 0 gives greyscale, and 1 changes nothing."},
    {"vignetting", KEY_NUMBER(flaws, vignetting, 0, 1), .doc = DOC_VIGNETTING},
    {"shot", KEY_NUMBER(flaws, shot, 0, 1), .doc = DOC_SHOT},
    {"read", KEY_NUMBER(flaws, read, 0, 1), .doc = DOC_READ},
    {"seed", KEY_NUMBER(flaws, seed, 0, JSON_MAX_WHOLE),
     .doc = "The random seed for the shot and read noise."},
    {"contrast", KEY_NUMBER(flaws, contrast, 0.25, 4),
     .doc = "The slope of an S-shaped tone curve at middle grey."},
    {"sharpening", KEY_NUMBER(flaws, sharpening, 0, 8),
     .doc = "The strength of a 3x3 unsharp mask."},
    {"jpeg_quality", KEY_NUMBER(flaws, jpeg_quality, 1, 100),
     .doc = "The image is compressed as a JPEG of this quality and decoded again. 100 skips this "
            "step."},
};
static const struct keys flaw_keys = {KEYS("flaws", flaws, flaw_rows)};

static const struct key photo_rows[] = {
    {"samples", KEY_NUMBER(quality, photo.samples, 1, LIMIT_PHOTO_SAMPLES),
     .doc = "The number of paths per pixel. Four times as many halve the noise."},
    {"bounces", KEY_NUMBER(quality, photo.bounces, 1, LIMIT_PHOTO_BOUNCES),
     .doc = "The maximum number of surfaces that scatter a path. 1 gives direct light only. "
            "Entering and leaving glass count as one each."},
    {"denoise", KEY_CHOICE(quality, photo.denoise, "filter oidn none"),
     .doc = "The [denoiser](photo.md#noise)."},
    {"depth_of_field", KEY_EFFECT(defocus, defocus_keys), .doc = "Blurs what is out of focus."},
};
static const struct keys path_keys = {KEYS("path_tracing", quality, photo_rows),
                                      .defaults = &quality_plain};

static const struct key rows[] = {
    {"preset", .form = "choice", .choices = QUALITY_PRESET_NAMES,
     .doc = "The preset to start from. The other keys override it."},
    {"shadows", KEY_BOOL(quality, shadows), .low = SHADOWS_IF_ASKED,
     .doc = "Whether lights cast shadows."},
    {"shadow_size", KEY_NUMBER(quality, shadow_size, 128, 4096),
     .doc = "The width and height of a shadow map, in texels."},
    {"dynamic_lights", KEY_BOOL(quality, dynamic_lights),
     .doc = "False leaves out the lights that are marked `dynamic`."},
    {"antialias", KEY_CHOICE(quality, antialias, "none fxaa msaa"),
     .doc =
         "The anti-aliasing method. `fxaa` is a cheap post-process, and `msaa` takes 4 samples per "
         "pixel. Both also blend between mipmap levels, whereas `none` uses the nearest level."},
    {"exposure", KEY_NUMBER(quality, exposure, -20, 20),
     .doc = "The exposure compensation, in stops."},
    {"tone_mapping", KEY_CHOICE(quality, tone_mapping, "none neutral reinhard aces"),
     .doc = "The tone curve. `none` clips, `neutral` compresses highlights and changes little "
            "else, `reinhard` is x / (1 + x), and `aces` is a filmic curve."},
    {"fog", KEY_EFFECT(fog, fog_keys), .doc = "Fog that thickens with distance."},
    {"bloom", KEY_EFFECT(bloom, bloom_keys), .doc = "A glow around bright pixels."},
    {"ambient_occlusion", KEY_EFFECT(occlusion, nearby_keys),
     .doc = "Screen-space ambient occlusion. It darkens corners, and affects only ambient, sky and "
            "environment light."},
    {"indirect_light", KEY_EFFECT(indirect, nearby_keys),
     .doc = "One bounce of indirect light, computed in screen space."},
    {"motion_blur", KEY_EFFECT(blur, blur_keys),
     .doc = "[Motion blur](rendering.md#motion-blur) from moving objects and a moving camera."},
    {"flaws", KEY_EFFECT(flaws, flaw_keys),
     .doc = "Simulates the [imperfections of a real camera](rendering.md#a-cameras-flaws)."},
    {"reflections", KEY_NUMBER(quality, reflections, 0, INT32_MAX),
     .doc = "Controls [planar reflectors](surfaces.md#planar-reflectors). 0 disables them, 1 draws "
            "only a reflector with `force_on`, and 2 or more draws any. Presets do not change it."},
    {"reflection_percent", KEY_NUMBER(quality, reflection_percent, 1, 100),
     .doc = "The resolution of a planar reflection, as a percentage of the image's. Presets do not "
            "change it."},
    {"surface_tier", KEY_CHOICE(quality, portal_tier, TIER_NAMES), .fallback = "",
     .doc = "Fixes the [tier of mirrors, portals and monitors](surfaces.md#budget)."},
    {KEY_WITH(path_keys)},
};
const struct keys quality_keys = {KEYS("quality", quality, rows), .defaults = &quality_plain};

static bool read_preset_or_effects(const struct key *key, const cJSON *value, void *member,
                                   struct error *err)
{
    struct quality_change *change = member;
    bool detailed = cJSON_IsObject(value);
    int preset = -1;
    if (!(detailed ? json_choice(value, "preset", key->choices, &preset, err)
                   : json_choice_value(value, key->name, key->choices, &preset, err))) {
        return false;
    }
    *change = preset >= 0 ? quality_preset(preset) : (struct quality_change){0};
    if (preset < 0) {
        keys_default(&quality_keys, &change->values);
    }
    if (detailed && !key_struct.read(key, value, &change->values, err)) {
        return false;
    }
    keys_changed(&quality_keys, value, &change->given);
    for (int i = 0; i < 3; i++) {
        change->values.blur.spin[i] *= M_PI / 180;
    }
    return preset != QUALITY_PHOTO || quality_check(&change->values, change, err);
}

const struct key_type key_quality = {.read = read_preset_or_effects};

bool read_quality(const cJSON *json, struct quality_change *change, struct error *err)
{
    const struct key key = {"quality", KEY_PRESET_OR_EFFECTS};
    const cJSON *value = json_get(json, key.name);
    *change = (struct quality_change){0};
    return !value || read_preset_or_effects(&key, value, change, err);
}
