// The geometry of <visual> and <collision> elements, and the files that it comes from.
#include <string.h>

#include "core/base/words.h"
#include "importer/formats/urdf/urdf.h"
#include "proto/limits.h"

// "package://NAME/", or empty.
static struct bytes package_prefix(const char *reference)
{
    const char *scheme = strstr(reference, "://"), *name = scheme ? scheme + 3 : "";
    const char *end = strchr(name + strspn(name, "/"), '/');
    bool packaged = end && strncmp(reference, "file:", 5) != 0;
    return (struct bytes){(const uint8_t *)reference, packaged ? (size_t)(end + 1 - reference) : 0};
}

// The file's name says nothing of the package that the reference names.
static bool lacks_package(const struct bundle_file *file, const char *reference)
{
    size_t prefix = package_prefix(reference).size;
    return prefix > 0 && strlen(file->name) <= strlen(reference + prefix);
}

static bool same_package(const char *a, const char *b)
{
    size_t size = package_prefix(a).size;
    return size == package_prefix(b).size && strncmp(a, b, size) == 0;
}

// A client may name the files of the robot's own package from within it. If the meshes of two
// packages come to such names, one would get the other's.
static void find_own_package(struct urdf_geometry *geometry)
{
    bool several = false;
    for (size_t link = 0; link < geometry->link_count; link++) {
        XML_EACH (geometry->links[link], geometry->drawn_tag, element) {
            const char *name =
                xml_attribute(xml_child(xml_child(element, "geometry"), "mesh"), "filename");
            const struct bundle_file *file =
                name ? files_find_ending(&geometry->import->files, name) : NULL;
            if (file && lacks_package(file, name)) {
                several |= geometry->own_package && !same_package(geometry->own_package, name);
                geometry->own_package = name;
            }
        }
    }
    geometry->own_package = several ? NULL : geometry->own_package;
}

const struct bundle_file *urdf_find_file(const struct urdf_geometry *geometry,
                                         const char *reference)
{
    const struct bundle_file *file = files_find_ending(&geometry->import->files, reference);
    bool own = geometry->own_package && same_package(geometry->own_package, reference);
    return file && (own || !lacks_package(file, reference)) ? file : NULL;
}

static struct model *bake_file(const struct files *files, const struct bundle_file *file,
                               struct error *err)
{
    if (files_has_extension(file->name, ".urdf")) {
        error_set(err, ERROR_BAD_MODEL, "'%.255s' is a robot, not a mesh", file->name);
        return NULL;
    }
    return import_files(files_of_side_model(files, file), err);
}

static struct urdf_source *find_source(struct urdf_geometry *geometry, struct urdf_source wanted,
                                       struct error *err)
{
    ARRAY_EACH (geometry->sources, source) {
        if ((*source)->file == wanted.file && (*source)->shape == wanted.shape &&
            (*source)->stretch == wanted.stretch) {
            return *source;
        }
    }
    wanted.up_axis = MODEL_AXIS_Z;
    wanted.first_material = MODEL_NONE;
    wanted.model = wanted.file ? bake_file(&geometry->import->files, wanted.file, err)
                               : shape_bake_stretched(wanted.shape, wanted.stretch);
    return wanted.model ? ARRAY_PUSH(geometry->sources, memory_copy(&wanted, sizeof wanted)) : NULL;
}

static bool read_mesh(const struct urdf_geometry *geometry, const struct xml_element *mesh,
                      struct urdf_source *source, double scale[3], struct error *err)
{
    const char *name = xml_attribute(mesh, "filename");
    source->file = name ? urdf_find_file(geometry, name) : NULL;
    if (!source->file) {
        return xml_fail(mesh, err, "the mesh '%.400s' did not come with the robot",
                        name ? name : "");
    }
    if (xml_attribute(mesh, "scale") &&
        xml_numbers(mesh, "scale", 1, LIMIT_COORDINATE, scale, &(struct error){0})) {
        scale[1] = scale[2] = scale[0];
        return true;
    }
    return xml_numbers(mesh, "scale", 3, LIMIT_COORDINATE, scale, err);
}

static bool read_primitive(const struct xml_element *shape, struct urdf_source *source,
                           double scale[3], struct error *err)
{
    double radius = -1, length = source->shape == SHAPE_SPHERE ? 0 : -1;
    if (source->shape == SHAPE_BOX) {
        scale[0] = -1;
        return xml_numbers(shape, "size", 3, LIMIT_COORDINATE, scale, err) &&
               (fmin(scale[0], fmin(scale[1], scale[2])) >= 0 ||
                xml_fail(shape, err, "a <box> needs a 'size' that is not negative"));
    }
    if (!xml_numbers(shape, "radius", 1, LIMIT_COORDINATE, &radius, err) ||
        !xml_numbers(shape, "length", 1, LIMIT_COORDINATE, &length, err)) {
        return false;
    }
    scale[0] = scale[1] = 2 * radius;
    scale[2] = source->shape == SHAPE_CYLINDER ? length : 2 * radius;
    source->stretch = source->shape == SHAPE_CAPSULE
                          ? fmin(length / fmax(4 * radius, 1e-9), LIMIT_COORDINATE) - 0.5
                          : 0;
    return (radius >= 0 && length >= 0) ||
           xml_fail(shape, err, "a <%s> needs a '%s' that is not negative", shape->name,
                    radius < 0 ? "radius" : "length");
}

bool urdf_read_shape(struct urdf_geometry *geometry, const struct xml_element *element,
                     struct urdf_shape *shape, struct error *err)
{
    const struct xml_element *holder = xml_child(element, "geometry");
    const struct xml_element *form = holder ? holder->child : NULL;
    int kind = form ? words_find("box sphere cylinder capsule mesh", form->name) : -1;
    if (!form || kind < 0) {
        return xml_fail(element, err,
                        "a <%s> needs a <geometry> with a box, sphere, cylinder, capsule or mesh",
                        element->name);
    }
    struct urdf_source wanted = {.shape = kind > SHAPE_CAPSULE ? SHAPE_NONE : kind};
    double scale[3] = {1, 1, 1};
    struct affine origin;
    if (!(wanted.shape == SHAPE_NONE ? read_mesh(geometry, form, &wanted, scale, err)
                                     : read_primitive(form, &wanted, scale, err)) ||
        !urdf_origin(element, geometry->import->builder, &origin, err)) {
        return false;
    }
    struct affine scaling = affine_scaling(vec3_from_doubles(scale));
    *shape = (struct urdf_shape){.element = element, .placing = affine_multiply(&origin, &scaling)};
    if (!isnormal(scale[0] * scale[1] * scale[2])) {
        return true;
    }
    shape->source = find_source(geometry, wanted, err);
    if (!shape->source) {
        error_prefix(err, "line %lu", form->line);
    }
    return shape->source != NULL;
}

struct affine urdf_shape_transform(const struct urdf_shape *shape, enum model_axis up_axis)
{
    double unit = shape->source->model->unit;
    struct affine scaling = affine_scaling((struct vec3){unit, unit, unit});
    struct affine upright = affine_multiply(&scaling, &model_uprights[up_axis]);
    return affine_multiply(&shape->placing, &upright);
}

bool urdf_read_drawn(struct urdf_geometry *geometry)
{
    struct import *import = geometry->import;
    geometry->drawn_tag = "collision";
    for (size_t link = 0; link < geometry->link_count; link++) {
        geometry->drawn_tag =
            xml_child(geometry->links[link], "visual") ? "visual" : geometry->drawn_tag;
    }
    find_own_package(geometry);
    size_t count = 0;
    for (uint32_t link = 0; link < geometry->link_count; link++) {
        XML_EACH (geometry->links[link], geometry->drawn_tag, element) {
            struct urdf_shape shape;
            if (++count > LIMIT_VISUALS) {
                return error_fail(import->err, ERROR_LIMIT_EXCEEDED,
                                  "a robot has at most %d visuals", LIMIT_VISUALS);
            }
            if (!urdf_read_shape(geometry, element, &shape, import->err)) {
                return false;
            }
            shape.link = link;
            if (shape.source) {
                ARRAY_PUSH(geometry->drawn, shape);
            } else {
                builder_warn(import->builder, "line %lu: a %s of no size is left out",
                             element->line, element->name);
            }
        }
    }
    return count > 0 || import_fail(import, "no link of the robot has a <visual> or a <collision>");
}

void urdf_geometry_finish(struct urdf_geometry *geometry)
{
    ARRAY_EACH (geometry->sources, source) {
        free((*source)->model);
        free(*source);
    }
    free(geometry->sources.items);
    free(geometry->drawn.items);
}
