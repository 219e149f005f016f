#include "importer/formats/threemf/document.h"

#include "importer/bake/paint.h"

#define SCHEMAS "http://schemas.microsoft.com/3dmanufacturing/"

const struct property property_grey = {.color = {PAINT_GREY, PAINT_GREY, PAINT_GREY, 1}};

struct reader {
    struct import *import;
    struct document *document;
    const struct package_element *element;
    struct resource *resource; // The last to start. The next three describe it, if it is a group.
    uint32_t source;           // The texture of coordinates, or the materials of composites.
    ARRAY(uint32_t) members;   // The indices of composites' materials, or the groups of layers.
    ARRAY(bool) multiplies;    // For each layer.
};

struct resource *document_find(const struct document *document, uint32_t id)
{
    struct resource *resource;
    HASH_FIND(hh, document->by_id, &id, sizeof id, resource);
    return resource;
}

const struct property *document_property(const struct document *document, uint32_t group,
                                         uint32_t index)
{
    const struct resource *found = document_find(document, group);
    if (found && index < found->properties.count) {
        return &found->properties.items[index];
    }
    if (group != MODEL_NONE) {
        builder_warn(document->builder, "colours that the file does not define are taken as grey");
    }
    return &property_grey;
}

static const char *text_of(const struct reader *reader, const char *name, const char *otherwise)
{
    const char *text = package_attribute(reader->element, name);
    return text ? text : otherwise;
}

static bool refuse(const struct reader *reader, const char *name, const char *wanted)
{
    return import_fail(reader->import, "the '%s' of <%s> must be %s, not '%.60s'", name,
                       reader->element->name, wanted, text_of(reader, name, ""));
}

static bool read_reals(const struct reader *reader, const char *name, size_t count, double *values)
{
    struct bytes rest = scan_from(text_of(reader, name, ""));
    size_t found = 0;
    while (found < count && scan_take_real(&rest, &values[found])) {
        found++;
    }
    return (found == count && scan_trim(rest).size == 0) ||
           refuse(reader, name, count == 1 ? "a number" : "twelve numbers");
}

static uint32_t as_index(double value)
{
    return value >= 0 && value <= INT32_MAX && value == (uint32_t)value ? (uint32_t)value
                                                                        : MODEL_NONE;
}

static bool read_index(const struct reader *reader, const char *name, uint32_t *index)
{
    double value;
    return (read_reals(reader, name, 1, &value) && (*index = as_index(value)) != MODEL_NONE) ||
           refuse(reader, name, "a whole number from 0");
}

static bool read_optional_index(const struct reader *reader, const char *name, uint32_t *index)
{
    return !package_attribute(reader->element, name) || read_index(reader, name, index);
}

static bool read_model(struct reader *reader)
{
    static const struct {
        const char *name;
        double metres;
    } units[] = {{"micron", 1e-6}, {"millimeter", 1e-3}, {"centimeter", 1e-2},
                 {"inch", 0.0254}, {"foot", 0.3048},     {"meter", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (scan_is(scan_from(text_of(reader, "unit", "millimeter")), units[i].name)) {
            reader->document->unit = units[i].metres;
            return true;
        }
    }
    return refuse(reader, "unit", "micron, millimeter, centimeter, inch, foot or meter");
}

static bool read_object(struct reader *reader)
{
    struct resource *object = reader->resource;
    object->name = memory_copy_text(text_of(reader, "name", ""));
    object->printed = strcmp(text_of(reader, "type", "model"), "other") != 0;
    struct triangle_properties *defaults = &object->defaults;
    defaults->group = MODEL_NONE;
    bool ok = read_optional_index(reader, "pid", &defaults->group) &&
              read_optional_index(reader, "pindex", defaults->indices);
    defaults->indices[1] = defaults->indices[2] = defaults->indices[0];
    return ok;
}

static bool read_vertex(struct reader *reader)
{
    struct vec3 point;
    if (!read_reals(reader, "x", 1, &point.x) || !read_reals(reader, "y", 1, &point.y) ||
        !read_reals(reader, "z", 1, &point.z)) {
        return false;
    }
    ARRAY_PUSH(reader->resource->points, point);
    return true;
}

static bool read_triangle_properties(struct reader *reader)
{
    struct resource *object = reader->resource;
    struct triangle_properties own = {.group = object->defaults.group};
    if (!read_optional_index(reader, "pid", &own.group) || !read_index(reader, "p1", own.indices)) {
        return false;
    }
    own.indices[1] = own.indices[2] = own.indices[0];
    if (!read_optional_index(reader, "p2", &own.indices[1]) ||
        !read_optional_index(reader, "p3", &own.indices[2])) {
        return false;
    }
    while (object->looks.count + 1 < object->corners.count / 3) {
        ARRAY_PUSH(object->looks, object->defaults);
    }
    ARRAY_PUSH(object->looks, own);
    return true;
}

static bool read_triangle(struct reader *reader)
{
    static const char *const names[] = {"v1", "v2", "v3"};
    struct resource *object = reader->resource;
    for (size_t i = 0; i < 3; i++) {
        uint32_t vertex;
        if (!read_index(reader, names[i], &vertex)) {
            return false;
        }
        if (vertex >= object->points.count) {
            return import_fail(reader->import, "a triangle names vertex %u, but there are only %zu",
                               vertex, object->points.count);
        }
        ARRAY_PUSH(object->corners, vertex);
    }
    return !package_attribute(reader->element, "p1") || read_triangle_properties(reader);
}

static bool read_placement(struct reader *reader, struct placements *list)
{
    struct placement placement;
    double columns[12] = {[0] = 1, [4] = 1, [8] = 1};
    if (!read_index(reader, "objectid", &placement.object) ||
        (*text_of(reader, "transform", "") && !read_reals(reader, "transform", 12, columns))) {
        return false;
    }
    for (size_t i = 0; i < 4; i++) {
        affine_set_column(&placement.transform, (int)i, vec3_from_doubles(&columns[3 * i]));
    }
    placement.path = memory_copy_text(text_of(reader, SCHEMAS "production/2015/06 path", NULL));
    ARRAY_PUSH(*list, placement);
    return true;
}

static bool read_component(struct reader *reader)
{
    return read_placement(reader, &reader->resource->components);
}

static bool read_item(struct reader *reader)
{
    return read_placement(reader, &reader->document->build);
}

// #RRGGBB or #RRGGBBAA.
static bool read_color(struct reader *reader)
{
    const char *text = text_of(reader, "color", text_of(reader, "displaycolor", ""));
    size_t digits = text[0] == '#' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    struct property property = property_grey;
    if (digits == 6 || digits == 8) {
        uint32_t rgba = strtoul(text + 1, NULL, 16);
        rgba = digits == 6 ? rgba << 8 | 0xff : rgba;
        for (size_t i = 0; i < 4; i++) {
            property.color[i] = (float)(rgba >> (24 - 8 * i) & 0xff) / 255;
        }
    } else {
        builder_warn(reader->import->builder, "colours that are not #RRGGBB are taken as grey");
    }
    ARRAY_PUSH(reader->resource->properties, property);
    return true;
}

static enum model_wrap wrap_named(const char *style)
{
    return strcmp(style, "wrap") == 0     ? MODEL_WRAP_REPEAT
           : strcmp(style, "mirror") == 0 ? MODEL_WRAP_MIRROR
                                          : MODEL_WRAP_CLAMP;
}

static bool read_texture(struct reader *reader)
{
    struct resource *texture = reader->resource;
    texture->name = memory_copy_text(text_of(reader, "path", ""));
    texture->sampling = builder_default_material().textures[0];
    texture->sampling.wrap_u = wrap_named(text_of(reader, "tilestyleu", "wrap"));
    texture->sampling.wrap_v = wrap_named(text_of(reader, "tilestylev", "wrap"));
    texture->sampling.nearest = strcmp(text_of(reader, "filter", ""), "nearest") == 0;
    return true;
}

static bool read_coordinate_group(struct reader *reader)
{
    return read_index(reader, "texid", &reader->source);
}

static bool read_coordinate(struct reader *reader)
{
    double u, v;
    if (!read_reals(reader, "u", 1, &u) || !read_reals(reader, "v", 1, &v)) {
        return false;
    }
    struct property property = property_grey;
    struct resource *texture = document_find(reader->document, reader->source);
    if (texture && texture->kind == RESOURCE_TEXTURE) {
        property = (struct property){{1, 1, 1, 1}, texture, {(float)u, (float)(1 - v)}};
    } else {
        builder_warn(reader->import->builder, "texture %u is not defined", reader->source);
    }
    ARRAY_PUSH(reader->resource->properties, property);
    return true;
}

static void read_members(struct reader *reader, const char *name)
{
    reader->members.count = 0;
    struct bytes rest = scan_from(text_of(reader, name, ""));
    for (double value; scan_take_real(&rest, &value);) {
        ARRAY_PUSH(reader->members, as_index(value));
    }
}

static bool read_composite_group(struct reader *reader)
{
    read_members(reader, "matindices");
    return read_index(reader, "matid", &reader->source);
}

// A mixture of materials, which shows as the mean of their colours.
static bool read_composite(struct reader *reader)
{
    struct bytes rest = scan_from(text_of(reader, "values", ""));
    struct property mixed = property_grey;
    double total = 0, share;
    for (size_t i = 0; i < reader->members.count && scan_take_real(&rest, &share); i++) {
        if (share > 0) {
            struct property own =
                *document_property(reader->document, reader->source, reader->members.items[i]);
            total += share;
            for (size_t k = 0; k < 4; k++) {
                mixed.color[k] += (float)((own.color[k] - mixed.color[k]) * share / total);
            }
        }
    }
    ARRAY_PUSH(reader->resource->properties, mixed);
    return true;
}

static bool read_layer_group(struct reader *reader)
{
    read_members(reader, "pids");
    struct bytes methods = scan_from(text_of(reader, "blendmethods", ""));
    ARRAY_RESIZE(reader->multiplies, reader->members.count);
    for (size_t i = 0; i < reader->members.count; i++) {
        reader->multiplies.items[i] = i > 0 && scan_is(scan_word(&methods), "multiply");
    }
    return true;
}

// Colours are blended from the first layer up. The uppermost texture stands for the whole stack.
static bool read_layers(struct reader *reader)
{
    struct bytes rest = scan_from(text_of(reader, "pindices", ""));
    struct property stack = property_grey;
    for (size_t i = 0; i < reader->members.count; i++) {
        double index = 0;
        scan_take_real(&rest, &index);
        struct property own =
            *document_property(reader->document, reader->members.items[i], as_index(index));
        if (i == 0 || own.texture) {
            stack = own;
            continue;
        }
        for (size_t k = 0; k < 4; k++) {
            float below = stack.color[k], above = k == 3 ? 1 : own.color[k];
            stack.color[k] = reader->multiplies.items[i] ? below * own.color[k]
                                                         : below + (above - below) * own.color[3];
        }
    }
    ARRAY_PUSH(reader->resource->properties, stack);
    return true;
}

static bool start_resource(struct reader *reader, enum resource_kind kind)
{
    uint32_t id;
    if (!read_index(reader, "id", &id)) {
        return false;
    }
    if (document_find(reader->document, id)) {
        return import_fail(reader->import, "two resources have the id %u", id);
    }
    struct resource *resource = reader->resource = memory_zeroed(1, sizeof *resource);
    resource->id = id;
    resource->kind = kind;
    HASH_ADD(hh, reader->document->by_id, id, sizeof id, resource);
    ARRAY_PUSH(reader->document->resources, resource);
    return true;
}

static const struct rule {
    const char *name;
    enum { ALONE, STARTS, WITHIN } role; // Towards a resource of this kind.
    enum resource_kind kind;
    bool (*read)(struct reader *reader);
} rules[] = {
    {"triangle", WITHIN, RESOURCE_OBJECT, read_triangle},
    {"vertex", WITHIN, RESOURCE_OBJECT, read_vertex},
    {"component", WITHIN, RESOURCE_OBJECT, read_component},
    {"object", STARTS, RESOURCE_OBJECT, read_object},
    {"color", WITHIN, RESOURCE_COLORS, read_color},
    {"colorgroup", STARTS, RESOURCE_COLORS, NULL},
    {"base", WITHIN, RESOURCE_COLORS, read_color},
    {"basematerials", STARTS, RESOURCE_COLORS, NULL},
    {"tex2coord", WITHIN, RESOURCE_COORDINATES, read_coordinate},
    {"texture2dgroup", STARTS, RESOURCE_COORDINATES, read_coordinate_group},
    {"texture2d", STARTS, RESOURCE_TEXTURE, read_texture},
    {"composite", WITHIN, RESOURCE_COMPOSITES, read_composite},
    {"compositematerials", STARTS, RESOURCE_COMPOSITES, read_composite_group},
    {"multi", WITHIN, RESOURCE_LAYERS, read_layers},
    {"multiproperties", STARTS, RESOURCE_LAYERS, read_layer_group},
    {"item", ALONE, .read = read_item},
    {"model", ALONE, .read = read_model},
};

static bool is_in(const struct package_element *element, const char *space)
{
    return element->space.size == strlen(space) &&
           memcmp(element->space.data, space, strlen(space)) == 0;
}

static bool visit(void *context, const struct package_element *element)
{
    static const char *const shapes[] = {"beamlattice", "booleanshape", "displacementmesh",
                                         "levelset", NULL};
    struct reader *reader = context;
    reader->element = element;
    if (!is_in(element, SCHEMAS "core/2015/02") && !is_in(element, SCHEMAS "material/2015/02") &&
        !is_in(element, SCHEMAS "2013/01") && !is_in(element, "")) {
        return !scan_is_any(scan_from(element->name), shapes) ||
               import_fail(reader->import, "<%s> is not read; export the model as plain triangles",
                           element->name);
    }
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(element->name, rule->name) != 0) {
            continue;
        }
        if (rule->role == WITHIN && (!reader->resource || reader->resource->kind != rule->kind)) {
            return import_fail(reader->import, "<%s> is out of place", rule->name);
        }
        return (rule->role != STARTS || start_resource(reader, rule->kind)) &&
               (!rule->read || rule->read(reader));
    }
    return true;
}

struct document *document_read(struct import *import, struct package *package, const char *path)
{
    struct document *document = memory_zeroed(1, sizeof *document);
    document->path = memory_copy_text(path);
    document->builder = import->builder;
    struct reader reader = {.import = import, .document = document};
    bool ok = package_parse(package, path, visit, &reader, import->err) &&
              (document->unit > 0 || import_fail(import, "'%.100s' is not a 3MF model", path));
    free(reader.members.items);
    free(reader.multiplies.items);
    if (!ok) {
        document_destroy(document);
    }
    return ok ? document : NULL;
}

static void free_placements(struct placements *placements)
{
    ARRAY_EACH (*placements, placement) {
        free(placement->path);
    }
    free(placements->items);
}

void document_destroy(struct document *document)
{
    HASH_CLEAR(hh, document->by_id);
    ARRAY_EACH (document->resources, entry) {
        struct resource *resource = *entry;
        free(resource->name);
        free(resource->properties.items);
        free(resource->image.items);
        free(resource->points.items);
        free(resource->corners.items);
        free(resource->looks.items);
        free(resource->meshes.items);
        free_placements(&resource->components);
        free(resource);
    }
    free(document->resources.items);
    free_placements(&document->build);
    free(document->path);
    free(document);
}
