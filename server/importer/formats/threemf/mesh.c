#include "importer/formats/threemf/mesh.h"

#include "importer/bake/origin.h"
#include "importer/bake/paint.h"

struct triangle {
    uint32_t number, texture_id; // The id is plus 1, or 0 without a texture.
    const struct property *corners[3];
};

struct baker {
    struct import *import;
    struct package *package;
    struct resource *object;
    float *positions;
};

static int compare_triangles(const void *left, const void *right)
{
    const struct triangle *a = left, *b = right;
    return a->texture_id != b->texture_id ? ORDER_OF(a->texture_id, b->texture_id)
                                          : ORDER_OF(a->number, b->number);
}

static void set_texture(const struct baker *baker, struct resource *texture, struct paint *paint)
{
    struct error err;
    if (!texture->image.items &&
        !package_read(baker->package, texture->name, &texture->image, &err)) {
        builder_warn(baker->import->builder, IMPORT_WITHOUT "a texture: %s", err.message);
        ARRAY_FREE(texture->image);
        return;
    }
    paint_set_map(paint, PAINT_COLOR, scan_from(texture->name),
                  &(struct bundle_file){.data = scan_contents(&texture->image)});
    paint->maps[PAINT_COLOR].sampling = texture->sampling;
}

// `look` is the one that all corners have, or NULL if the mesh has colours.
static bool add_mesh(const struct baker *baker, const struct builder_mesh *mesh,
                     const struct property *look)
{
    struct paint paint;
    paint_init(&paint);
    if (look && look->texture) {
        set_texture(baker, look->texture, &paint);
    } else if (look && look != &property_grey) {
        paint.has_color = true;
        memcpy(paint.color, look->color, sizeof paint.color);
        paint.opacity = look->color[3];
    }
    uint32_t index;
    bool ok = paint_add_mesh(baker->import, &paint, mesh, &index);
    if (ok) {
        ARRAY_PUSH(baker->object->meshes, index);
    }
    paint_finish(&paint);
    return ok;
}

// They have one texture, or none.
static bool add_triangles(const struct baker *baker, const struct triangle *triangles, size_t count)
{
    float *positions = memory_resize(NULL, count, sizeof(float[3][3]));
    float *colors = memory_resize(NULL, count, sizeof(float[3][4]));
    float *uv = memory_resize(NULL, count, sizeof(float[3][2]));
    uint32_t *corners = memory_resize(NULL, count, sizeof(uint32_t[3]));
    const struct property *first = triangles->corners[0];
    bool varies = false;
    for (size_t i = 0; i < 3 * count; i++) {
        const struct property *own = triangles[i / 3].corners[i % 3];
        size_t point = baker->object->corners.items[3 * (size_t)triangles[i / 3].number + i % 3];
        memcpy(&positions[3 * i], &baker->positions[3 * point], sizeof(float[3]));
        memcpy(&uv[2 * i], own->uv, sizeof own->uv);
        for (size_t k = 0; k < 4; k++) {
            colors[4 * i + k] = own->color[k];
            varies |= !first->texture && own->color[k] != first->color[k];
        }
        corners[i] = i;
    }
    struct builder_mesh mesh = {.vertex_count = 3 * count,
                                .triangle_count = count,
                                .positions = positions,
                                .colors = varies ? colors : NULL,
                                .uv = {first->texture ? uv : NULL},
                                .triangles = corners};
    bool ok = add_mesh(baker, &mesh, varies ? NULL : first);
    free(positions);
    free(colors);
    free(uv);
    free(corners);
    return ok;
}

static bool add_by_texture(const struct baker *baker, const struct document *document)
{
    const struct resource *object = baker->object;
    size_t count = object->corners.count / 3;
    struct triangle *triangles = memory_zeroed(count, sizeof *triangles);
    for (size_t i = 0; i < count; i++) {
        struct triangle_properties own =
            i < object->looks.count ? object->looks.items[i] : object->defaults;
        for (size_t k = 0; k < 3; k++) {
            triangles[i].corners[k] = document_property(document, own.group, own.indices[k]);
        }
        const struct resource *texture = triangles[i].corners[0]->texture;
        triangles[i].number = i;
        triangles[i].texture_id = texture ? texture->id + 1 : 0;
    }
    memory_sort(triangles, count, sizeof *triangles, compare_triangles);
    bool ok = true;
    for (size_t first = 0, end = 1; ok && end <= count; end++) {
        if (end == count || triangles[end].texture_id != triangles[first].texture_id) {
            ok = add_triangles(baker, triangles + first, end - first);
            first = end;
        }
    }
    free(triangles);
    return ok;
}

bool threemf_add_meshes(struct import *import, struct package *package,
                        const struct document *document, struct resource *object)
{
    if (object->corners.count == 0) {
        return true;
    }
    const double *points = (const double *)object->points.items;
    object->origin = origin_choose(points, object->corners.items, object->corners.count);
    struct baker baker = {import, package, object,
                          origin_subtract(points, object->points.count, object->origin)};
    struct builder_mesh whole = {.vertex_count = object->points.count,
                                 .triangle_count = object->corners.count / 3,
                                 .positions = baker.positions,
                                 .triangles = object->corners.items};
    const struct property *common =
        document_property(document, object->defaults.group, object->defaults.indices[0]);
    bool ok = object->looks.count > 0 || common->texture ? add_by_texture(&baker, document)
                                                         : add_mesh(&baker, &whole, common);
    free(baker.positions);
    return ok;
}
