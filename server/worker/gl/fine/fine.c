#include "worker/gl/fine/fine.h"

#include <float.h>
#include <string.h>

#include "worker/gl/materials.h"
#include "worker/gl/mesh_buffers.h"

enum {
    FEWEST_TRIANGLES = 48,
    MOST_PIXELS_EACH = 24, // Of a mesh's box in the picture, for each triangle.
    LARGEST_PICTURE = 1 << 24,
    PLAIN_FEATURES = FEATURE_LIT | FEATURE_GLOSSY | FEATURE_TEXTURED | FEATURE_VERTEX_COLORS,
};

static bool has_plain_material(const struct draw_item *item)
{
    if (material_has_map(&item->material, MODEL_SLOT_COLOR)) {
        struct material_map map = material_map(&item->material, MODEL_SLOT_COLOR);
        const struct model_image *images = model_items(map.model->model, map.model->model->images);
        if (!images[map.sampling->image].srgb) {
            return false;
        }
    }
    return item->material.lit && !(materials_color_features(item) & ~(uint32_t)PLAIN_FEATURES);
}

bool fine_takes(const struct fine *fine, const struct draw_item *item,
                const struct list_params *view)
{
    const struct camera *camera = view->camera;
    const struct pixel_box *box = &item->pixels;
    size_t triangles = item->mesh->shape.triangle_count;
    size_t pixels = (size_t)(box->right - box->left + 1) * (size_t)(box->bottom - box->top + 1);
    return fine->on && triangles >= FEWEST_TRIANGLES && pixels <= MOST_PIXELS_EACH * triangles &&
           triangles < UINT32_MAX - fine->serials && !view->multisampled &&
           !camera_is_orthographic(camera) && camera->width * camera->height <= LARGEST_PICTURE &&
           !item->mesh->owned && !item->instance->terrain && item->record->stretch == 0 &&
           (view->purpose == PURPOSE_SHADOW ? !material_has_holes(&item->material)
                                            : !item->twinned && has_plain_material(item));
}

static void make_room(struct fine *fine, const struct camera *camera)
{
    struct fine_target *target = &fine->target;
    target->width = camera->width;
    target->height = camera->height;
    target->block_columns = (camera->width + FINE_BLOCK - 1) / FINE_BLOCK;
    size_t blocks =
        (size_t)target->block_columns * (size_t)((camera->height + FINE_BLOCK - 1) / FINE_BLOCK);
    if (blocks > fine->block_room) {
        free(target->keys);
        free(target->touched);
        target->keys = memory_zeroed(blocks * FINE_BLOCK_PIXELS, sizeof *target->keys);
        target->touched = memory_zeroed(blocks, 1);
        fine->block_room = blocks;
    }
}

static float rounding_of(const struct draw_item *item, const struct instance_attributes *instance,
                         const struct camera *camera)
{
    const double half[] = {item->half.x, item->half.y, item->half.z};
    double sum = 0;
    for (int row = 0; row < 3; row++) {
        sum += fabsf(instance->clip[row][3]);
        for (int axis = 0; axis < 3; axis++) {
            sum += fabsf(instance->clip[row][axis]) *
                   (half[axis] + fabsf(item->origin[axis] - item->mesh->centre[axis]));
        }
    }
    return (float)(16 * FLT_EPSILON * sum * MAX(camera->width, camera->height));
}

void fine_add(struct fine *fine, const struct draw_item *item,
              const struct instance_attributes *instance, const struct camera *camera)
{
    struct mesh *mesh = item->mesh;
    if (fine->meshes.count == 0) {
        make_room(fine, camera);
    }
    struct mesh_buffers *buffers = mesh_buffers_of(mesh);
    if (!buffers->fine_tree) {
        buffers->fine_tree = fine_tree_build(mesh, buffers->last_corners);
    }
    struct fine_job job = {
        .tree = buffers->fine_tree,
        .instance = instance,
        .triangle_facets = item->planar ? mesh->shape.triangle_facets : NULL,
        .arithmetic = fine->arithmetic,
        .near = (float)camera->near,
        .rounding = rounding_of(item, instance, camera),
        .hidden_side = !item->one_sided ? 0
                       : item->mirrored ? 1
                                        : -1,
        .first_serial = fine->serials,
    };
    ARRAY_PUSH(fine->meshes, (struct fine_mesh){item, *instance, fine->serials});
    fine->serials += (uint32_t)mesh->shape.triangle_count;
    fine->leftovers.count = 0;
    WITH_AVX2_ONLY(fine_rasterise(&job, &fine->target, &fine->leftovers));
    ARRAY_SORT(fine->leftovers, compare_uint32);
}
