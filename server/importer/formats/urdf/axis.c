// Loaders disagree on whether to turn a mesh that declares another axis than Z to be up, and a
// robot is made to look right in its maker's. Its collision shapes tell which: they hug the
// visuals.
#include "importer/formats/urdf/urdf.h"
#include "proto/limits.h"

// Misfits are shares of a link's size.
#define CRUDE_MISFIT 0.15 // Worse than this either way, and the shapes say nothing.
#define CLOSE_MISFIT 0.06
#define NOISE_MISFIT 0.01

// Bounds along the axes and diagonals of a cube: a 26-DOP.
enum { DIRECTIONS = 27 };
struct dop {
    double reach[DIRECTIONS];
};

static struct dop dop_empty(void)
{
    struct dop dop;
    for (int i = 0; i < DIRECTIONS; i++) {
        dop.reach[i] = -INFINITY;
    }
    return dop;
}

static void dop_add(struct dop *dop, const struct urdf_shape *shape, enum model_axis up_axis)
{
    const struct model *model = shape->source->model;
    const struct model_part *parts = model_items(model, model->parts);
    const struct model_mesh *meshes = model_items(model, model->meshes);
    struct affine to_link = urdf_shape_transform(shape, up_axis);
    for (const struct model_part *part = parts; part < parts + model->parts.count; part++) {
        struct affine transform = affine_multiply(&to_link, &part->transform);
        const float *positions = model_items(model, meshes[part->mesh].positions);
        for (size_t vertex = 0; vertex < meshes[part->mesh].positions.count; vertex++) {
            struct vec3 point = affine_point(&transform, vec3_from_floats(&positions[3 * vertex]));
            for (int i = 0; i < DIRECTIONS; i++) {
                int x = i % 3 - 1, y = i / 3 % 3 - 1, z = i / 9 - 1;
                dop->reach[i] = MAX(dop->reach[i], x * point.x + y * point.y + z * point.z);
            }
        }
    }
}

static double misfit(const struct dop *visual, const struct dop *collision)
{
    double apart = 0, size = 0;
    for (int i = 0; i < DIRECTIONS; i++) {
        apart += fabs(visual->reach[i] - collision->reach[i]);
        size += collision->reach[i] + collision->reach[DIRECTIONS - 1 - i];
    }
    return apart / size;
}

static bool is_in_doubt(const struct urdf_source *source)
{
    return source->model->up_axis != MODEL_AXIS_Z;
}

static bool is_collada(const struct urdf_source *source)
{
    return files_has_extension(source->file->name, ".dae");
}

// False if the link has none, or one that is unreadable or in doubt itself.
static bool bound_collisions(struct urdf_geometry *geometry, uint32_t link, struct dop *dop)
{
    bool any = false;
    XML_EACH (geometry->links[link], "collision", element) {
        struct urdf_shape shape;
        if (!urdf_read_shape(geometry, element, &shape, &(struct error){0}) ||
            (shape.source && is_in_doubt(shape.source))) {
            return false;
        }
        if (shape.source) {
            dop_add(dop, &shape, MODEL_AXIS_Z);
            any = true;
        }
    }
    return any;
}

// How far the link's centre of mass is from the middle of its visuals, or NaN.
static double imbalance(const struct xml_element *link, const struct dop *visual)
{
    double mass[3] = {NAN}, middle[3], size = 0;
    if (!xml_numbers(xml_child(xml_child(link, "inertial"), "origin"), "xyz", 3, LIMIT_COORDINATE,
                     mass, &(struct error){0})) {
        return NAN;
    }
    for (int axis = 0, step = 1; axis < 3; axis++, step *= 3) {
        double high = visual->reach[DIRECTIONS / 2 + step],
               low = -visual->reach[DIRECTIONS / 2 - step];
        middle[axis] = (low + high) / 2;
        size += high - low;
    }
    return vec3_length(vec3_sub(vec3_from_doubles(mass), vec3_from_doubles(middle))) / size;
}

// Positive for turning the meshes, and negative against.
static double vote(double turned, double unturned)
{
    double better = MIN(turned, unturned), worse = MAX(turned, unturned);
    return better < CRUDE_MISFIT && worse > 1.5 * better + NOISE_MISFIT ? unturned - turned : 0;
}

struct evidence {
    double by_collisions, by_mass;
    bool conclusive;
};

// For the visuals of one link.
static struct evidence weigh(struct urdf_geometry *geometry, const struct urdf_shape *first,
                             const struct urdf_shape *end)
{
    bool in_doubt = false;
    for (const struct urdf_shape *shape = first; shape < end; shape++) {
        in_doubt |= is_in_doubt(shape->source);
    }
    if (!in_doubt) {
        return (struct evidence){0};
    }
    struct dop collision = dop_empty(), turned = collision, unturned = collision;
    for (const struct urdf_shape *shape = first; shape < end; shape++) {
        dop_add(&turned, shape, shape->source->model->up_axis);
        dop_add(&unturned, shape, MODEL_AXIS_Z);
    }
    const struct xml_element *link = geometry->links[first->link];
    struct evidence evidence = {.by_mass =
                                    vote(imbalance(link, &turned), imbalance(link, &unturned))};
    if (bound_collisions(geometry, first->link, &collision)) {
        double with = misfit(&turned, &collision), without = misfit(&unturned, &collision);
        evidence.by_collisions = vote(with, without);
        evidence.conclusive = MIN(with, without) < CLOSE_MISFIT &&
                              MAX(with, without) > 4 * (MIN(with, without) + NOISE_MISFIT);
    }
    return evidence;
}

static void turn(struct urdf_source *source, bool turned)
{
    source->up_axis = turned ? source->model->up_axis : MODEL_AXIS_Z;
}

// Files that declare Z or nothing are taken for Y up only if no others could be meant.
static void obey(struct urdf_geometry *geometry, enum model_axis up_axis)
{
    bool any_in_doubt = false;
    ARRAY_EACH (geometry->drawn, shape) {
        any_in_doubt |= is_in_doubt(shape->source);
        turn(shape->source, up_axis != MODEL_AXIS_Z);
    }
    ARRAY_EACH (geometry->drawn, shape) {
        if (!any_in_doubt && shape->source->file) {
            shape->source->up_axis = up_axis;
        }
    }
}

void urdf_choose_axes(struct urdf_geometry *geometry)
{
    if (geometry->import->files.mesh_up_axis >= 0) {
        obey(geometry, geometry->import->files.mesh_up_axis);
        return;
    }
    struct evidence *links = memory_zeroed(geometry->link_count, sizeof *links);
    // Of glTF and FBX, and of COLLADA: one tool treats all files of a format alike.
    struct evidence formats[2] = {0};
    const struct urdf_shape *drawn = geometry->drawn.items;
    for (size_t first = 0, end = 0; first < geometry->drawn.count; first = end) {
        while (end < geometry->drawn.count && drawn[end].link == drawn[first].link) {
            end++;
        }
        links[drawn[first].link] = weigh(geometry, &drawn[first], &drawn[end]);
        for (size_t i = first; i < end; i++) {
            if (is_in_doubt(drawn[i].source)) {
                struct evidence *format = &formats[is_collada(drawn[i].source)];
                format->by_collisions += links[drawn[i].link].by_collisions;
                format->by_mass += links[drawn[i].link].by_mass;
            }
        }
    }
    // Failing the collisions, COLLADA is left as RViz leaves it. The others have no such custom, so
    // they are turned as they declare unless the centres of mass are against it.
    ARRAY_EACH (geometry->drawn, shape) {
        if (is_in_doubt(shape->source)) {
            const struct evidence *format = &formats[is_collada(shape->source)];
            turn(shape->source, format->by_collisions != 0
                                    ? format->by_collisions > 0
                                    : !is_collada(shape->source) && format->by_mass >= 0);
        }
    }
    // An arm and its hand may come from different makers.
    ARRAY_EACH (geometry->drawn, shape) {
        if (links[shape->link].conclusive) {
            turn(shape->source, links[shape->link].by_collisions > 0);
        }
    }
    free(links);
}
