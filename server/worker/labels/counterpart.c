#include "worker/labels/counterpart.h"

#include "worker/frame/outdoors.h"

static void take_look(struct counterpart *counterpart, const struct instance *there,
                      struct mesh *mesh)
{
    const struct draw_item *item = counterpart->of;
    const struct material *own = &item->material, *material = &counterpart->item.material;
    struct instance look = *there;
    look.mesh = mesh;
    counterpart->item.material = material_of(&look);
    counterpart->shown = !look.reflection_only && draw_list_has_labels(&look, material);
    counterpart->loses_back = !item->one_sided && draw_list_is_one_sided(&look);
    counterpart->has_other_holes =
        material->kind != own->kind || material->texture != own->texture ||
        material->color[3] != own->color[3] || material->repeat[0] != own->repeat[0] ||
        material->repeat[1] != own->repeat[1];
}

// Within one load a record keeps its slot, and no id is used twice.
void counterpart_find(const struct draw_item *item, const struct tracer *other,
                      struct counterpart *found)
{
    const struct snapshot_table *records = &other->frame->snapshot->records;
    const struct record *own = item->record;
    uint32_t slot = item->instance->slot;
    const struct record *record =
        slot < records->count ? snapshot_row(other->frame->arena, records, slot, sizeof *record)
                              : NULL;
    struct affine to_world = item->instance->to_world, unturn = camera_unturn(other->camera);
    const struct snapshot *snapshot = other->frame->snapshot;
    const struct instance *instance = item->instance;
    struct affine scattered = affine_identity;
    *found = (struct counterpart){.of = item, .item = *item};
    bool kept = record && record->id == instance->owner && record->model == own->model &&
                (!instance->scatter ||
                 outdoors_instance(other->frame,
                                   snapshot_find_scatter(other->frame->arena, snapshot, record->id),
                                   own->id, &scattered));
    uint32_t first = kept ? other->frame->first_of_slot.items[slot] : FRAME_ABSENT;
    if (kept && instance->terrain) {
        found->terrain = snapshot_find_terrain(other->frame->arena, snapshot, record->id);
    } else if (first != FRAME_ABSENT) {
        const struct instance *there = &other->frame->instances.items[first + item->part];
        to_world = affine_multiply(&scattered, &there->to_world);
        found->item.record = record;
        found->item.mesh = there->mesh;
        take_look(found, there, there->mesh);
    } else if (kept) { // It is hidden, but still has a place.
        struct affine to_file = affine_inverse(&own->transform),
                      local = affine_multiply(&to_file, &to_world);
        local = affine_multiply(&record->transform, &local);
        to_world = affine_multiply(&scattered, &local);
        found->item.record = record;
    }
    found->item.to_camera = camera_relative(other->camera, &unturn, to_world);
    found->item.mirrored = affine_determinant(&found->item.to_camera) < 0;
}

// Paint may have given a terrain's triangle another layer. `corners` are in squares of the grid.
static void find_layer(struct counterpart *counterpart, const struct frame *frame,
                       const struct ground *ground, const struct vec3 corners[3])
{
    const struct grid *grid = &ground->grid;
    struct vec3 middle =
        vec3_scale(vec3_add(corners[0], vec3_add(corners[1], corners[2])), 1.0 / 3);
    struct ground_point point = {0};
    ground_at(ground, grid->corner.x + middle.x * grid->step[0],
              grid->corner.y + middle.y * grid->step[1], &point);
    uint32_t first = frame->first_of_slot.items[counterpart->terrain->layer_slots[point.layer]];
    if (first != FRAME_ABSENT) {
        take_look(counterpart, &frame->instances.items[first], counterpart->item.mesh);
    }
}

void counterpart_on_ground(struct counterpart *counterpart, const struct frame *frame,
                           uint32_t triangle, struct vec3 corners[3])
{
    struct ground ground = terrain_row_ground(frame->arena, counterpart->terrain);
    mesh_corners(counterpart->item.mesh, triangle, 0, corners);
    find_layer(counterpart, frame, &ground, corners);
    for (int k = 0; k < 3; k++) {
        int i = (int)corners[k].x, j = (int)corners[k].y;
        int x = MIN(i / TILE_SQUARES, ground.window.high[0]),
            y = MIN(j / TILE_SQUARES, ground.window.high[1]);
        corners[k].z =
            ground_tile(&ground, x, y)->heights[j - y * TILE_SQUARES + 1][i - x * TILE_SQUARES + 1];
        corners[k] = affine_point(&counterpart->item.to_camera, corners[k]);
    }
}

bool counterpart_has_wrapped(const struct counterpart *counterpart, uint32_t triangle)
{
    const struct draw_item *item = counterpart->of, *other = &counterpart->item;
    const struct emitter *emitter = &item->record->emitter;
    size_t corner = 3 * (size_t)item->mesh->shape.triangles[3 * (size_t)triangle];
    bool wrapped = false;
    for (size_t axis = 0; axis < 3 && emitter->count > 0; axis++) {
        float moved = other->mesh->shape.positions[corner + axis] -
                      item->mesh->shape.positions[corner + axis];
        wrapped |= fabsf(moved) > emitter->size[axis] / 2;
    }
    return wrapped;
}
