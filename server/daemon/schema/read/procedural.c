#include "daemon/schema/read.h"

static const struct key seed_rows[] = {
    {"seed", KEY_NUMBER(procedural, seed, 0, UINT32_MAX),
     .doc = "The random seed. Each seed gives a different result."},
    {"resolution", KEY_NUMBER(procedural, resolution, 32, 2048),
     .fallback = "256 for a prop, and otherwise 512",
     .doc = "The width and height of the generated textures, in texels."},
};
static const struct keys seed_keys = {KEYS("seeded", procedural, seed_rows)};

static const struct key rows[] = {
    {"kind", KEY_CHOICE(procedural, kind, PROCEDURAL_NAMES), .flags = KEY_REQUIRED,
     .doc =
         "What to generate. A kind of material, such as `wood`, gives a plane with that material."},
    {KEY_WITH(seed_keys)},
    {"props", KEY_CHOICES(procedural, props, PROP_NAMES), .fallback = "all",
     .doc = "The kinds of prop to put in a `room` or on `shelves`."},
};
const struct keys procedural_keys = {KEYS("procedural", procedural, rows)};

bool read_procedural(const cJSON *json, struct procedural *wanted, struct error *err)
{
    const bool given = json_get(json, "props");
    *wanted = (struct procedural){.props = given ? 0 : (1u << PROPS) - 1};
    if (!keys_parse(&procedural_keys, json, wanted, err)) {
        return false;
    }
    if (wanted->resolution == 0) {
        wanted->resolution = wanted->kind < PROPS ? 256 : 512;
    }
    return !given || wanted->kind == PROCEDURAL_ROOM || wanted->kind == PROCEDURAL_SHELVES ||
           json_invalid(err, "'props' needs the kind 'room' or 'shelves'");
}

static const struct key map_rows[] = {
    {"color", KEY_IMAGE(material_spec, images[PBR_COLOR]), .doc = "The base colour map."},
    {"normal", KEY_IMAGE(material_spec, images[PBR_NORMAL]),
     .doc = "A normal map in tangent space."},
    {"normal_format", KEY_CHOICE(material_spec, green_is_down, "opengl directx"),
     .doc = "Whether the normal map's green channel points up (`opengl`) or down (`directx`)."},
    {"roughness", KEY_IMAGE(material_spec, images[PBR_ROUGHNESS]),
     .doc = "A roughness map. Its green channel is used."},
    {"metalness", KEY_IMAGE(material_spec, images[PBR_METALNESS]),
     .doc = "A metalness map. Its blue channel is used."},
};
const struct keys material_map_keys = {KEYS("material_maps", material_spec, map_rows)};

static const struct key texture_rows[] = {
    {"kind", .form = "choice", .choices = SURFACE_NAMES,
     .doc = "The kind of material to generate from `seed`, instead of giving maps."},
    {.keys = &seed_keys},
    {.keys = &material_map_keys}};
const struct keys texture_keys = {KEYS("texture", material_spec, texture_rows)};
