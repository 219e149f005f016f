// The materials of a robot, and the parts that are drawn with them.
#include <string.h>

#include "core/base/srgb.h"
#include "importer/bake/scan.h"
#include "importer/formats/urdf/urdf.h"
#include "proto/limits.h"

// One of a source's meshes, as it has been copied with one material.
struct copy {
    const struct model *model;
    uint32_t mesh, material, index;
};

struct visuals {
    struct import *import;
    struct urdf_geometry geometry;
    ARRAY(const struct xml_element *) materials; // Those that have a name and say something.
    ARRAY(struct copy) copies;
};

static bool defines(const struct xml_element *material)
{
    return xml_child(material, "color") ||
           xml_attribute(xml_child(material, "texture"), "filename");
}

static void note_material(struct visuals *visuals, const struct xml_element *material)
{
    if (xml_attribute(material, "name") && defines(material) &&
        visuals->materials.count < LIMIT_VISUALS) {
        ARRAY_PUSH(visuals->materials, material);
    }
}

static const struct xml_element *definition_of(const struct visuals *visuals,
                                               const struct xml_element *material)
{
    const char *name = xml_attribute(material, "name");
    if (!name || !*name || defines(material)) {
        return defines(material) ? material : NULL;
    }
    ARRAY_EACH (visuals->materials, named) {
        if (strcmp(xml_attribute(*named, "name"), name) == 0) {
            return *named;
        }
    }
    builder_warn(visuals->import->builder, "material '%.255s' is not defined", name);
    return NULL;
}

// Gives MODEL_NONE if the visual has none.
static bool add_material(struct visuals *visuals, const struct xml_element *visual, uint32_t *index)
{
    struct import *import = visuals->import;
    const struct xml_element *given = definition_of(visuals, xml_child(visual, "material"));
    struct model_material material = builder_default_material();
    double rgba[4] = {1, 1, 1, 1};
    *index = MODEL_NONE;
    if (!given || !xml_numbers(xml_child(given, "color"), "rgba", 4, 255, rgba, import->err)) {
        return !given;
    }
    if (fmax(fmax(rgba[0], rgba[1]), rgba[2]) > 1) {
        builder_warn(import->builder, "line %lu: 'rgba' goes from 0 to 1, and more is taken as 1",
                     xml_child(given, "color")->line);
    }
    for (int i = 0; i < 4; i++) {
        float value = (float)fmin(fmax(rgba[i], 0), 1);
        material.color[i] = i < 3 ? srgb_to_linear(value) : value;
    }
    material.alpha = rgba[3] < 1 ? MODEL_ALPHA_BLEND : MODEL_ALPHA_OPAQUE;
    const char *name = xml_attribute(xml_child(given, "texture"), "filename");
    if (name && *name) {
        const struct bundle_file *file = urdf_find_file(&visuals->geometry, name);
        struct images_source source = {.name = name, .data = file ? file->data : (struct bytes){0}};
        material.textures[MODEL_SLOT_COLOR].image =
            images_add(&import->images, &source, NULL, true).index;
    }
    *index = builder_share_material(import->builder, &material);
    return true;
}

static bool copy_mesh(struct visuals *visuals, struct copy *wanted, bool with_colors)
{
    ARRAY_EACH (visuals->copies, copy) {
        if (copy->model == wanted->model && copy->mesh == wanted->mesh &&
            copy->material == wanted->material) {
            *wanted = *copy;
            return true;
        }
    }
    bool ok =
        builder_copy_mesh(visuals->import->builder, wanted->model, wanted->mesh, wanted->material,
                          with_colors, &wanted->index, visuals->import->err);
    if (visuals->copies.count < LIMIT_VISUALS) { // Beyond that the search would cost more.
        ARRAY_PUSH(visuals->copies, *wanted);
    }
    return ok;
}

static bool is_unpainted(const struct model_material *material)
{
    struct model_material grey = builder_grey_material();
    bool plain = material->textures[MODEL_SLOT_COLOR].image == MODEL_NONE;
    for (int i = 0; i < 4; i++) {
        plain &= material->color[i] == grey.color[i];
    }
    return plain;
}

static void adopt_source(struct builder *builder, struct urdf_source *source)
{
    source->first_material = builder_copy_materials(builder, source->model);
    for (struct bytes rest = scan_from(model_text(source->model, source->model->warnings)), line;
         scan_line(&rest, &line);) {
        // What an exporter did to one mesh it did to all, so that is said once.
        bool general = scan_starts(line, IMPORT_WITHOUT);
        builder_warn(builder, "%.100s%s%.*s", general ? "" : places_base_name(source->file->name),
                     general ? "" : ": ", (int)line.size, (const char *)line.data);
    }
}

// As in RViz, a mesh's own materials come before the visual's, but an STL's colours do not.
static bool add_parts(struct visuals *visuals, const struct urdf_shape *shape)
{
    struct builder *builder = visuals->import->builder;
    struct urdf_source *source = shape->source;
    uint32_t material;
    if (!add_material(visuals, shape->element, &material)) {
        return false;
    }
    if (source->first_material == MODEL_NONE) {
        adopt_source(builder, source);
    }
    const struct model *model = source->model;
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_mesh *meshes = model_items(model, model->meshes);
    const struct model_material *materials = model_items(model, model->materials);
    bool is_stl = source->file && files_has_extension(source->file->name, ".stl");
    struct affine to_link = urdf_shape_transform(shape, source->up_axis);
    for (const struct model_part *part = parts; part < parts + model->parts.count; part++) {
        uint32_t own = meshes[part->mesh].material;
        bool painted = material != MODEL_NONE && (is_stl || is_unpainted(&materials[own]));
        struct copy copy = {.model = model,
                            .mesh = part->mesh,
                            .material = painted ? material : source->first_material + own,
                            .index = 0};
        if (!copy_mesh(visuals, &copy, !painted)) {
            return false;
        }
        struct affine local = affine_multiply(&to_link, &part->transform);
        builder_add_part(builder, model_text(model, part->name), copy.index,
                         builder_add_node(builder, shape->link, &local), MODEL_NONE);
    }
    return true;
}

bool urdf_add_visuals(struct import *import, const struct xml_element *robot,
                      const struct xml_element *const *links, size_t count)
{
    struct visuals visuals = {.import = import,
                              .geometry = {.import = import, .links = links, .link_count = count}};
    bool ok = urdf_read_drawn(&visuals.geometry);
    if (ok) {
        urdf_choose_axes(&visuals.geometry);
    }
    XML_EACH (robot, "material", material) {
        note_material(&visuals, material);
    }
    for (size_t i = 0; i < count; i++) {
        XML_EACH (links[i], visuals.geometry.drawn_tag, element) {
            note_material(&visuals, xml_child(element, "material"));
        }
    }
    ARRAY_EACH (visuals.geometry.drawn, shape) {
        ok = ok && add_parts(&visuals, shape);
    }
    urdf_geometry_finish(&visuals.geometry);
    free(visuals.copies.items);
    free(visuals.materials.items);
    return ok;
}
