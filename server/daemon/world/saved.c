#include "daemon/world/saved.h"

#include "daemon/world/internal.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"

static const char *fault_of(const struct object_spec *spec, uint64_t used, uint64_t last_id)
{
    const struct saved_object *saved = spec->saved;
    const struct scatter *scatter = spec->scatter;
    bool runtime = scatter && scatter_kind(&scatter->rule) == SCATTER_RUNTIME;
    size_t parts = saved->part_annotations.count;
    if (saved->id <= used || saved->id + (uint64_t)(scatter ? scatter->reserved : 0) > last_id) {
        return "its ids must come after those of the objects before it, and end by 'last_id'";
    }
    if (parts > 0 && parts != body_meshes(&spec->body)) {
        return "'part_colors' must have one entry for each of its meshes";
    }
    if (saved->cells.data &&
        (!scatter || runtime || saved->cells.size != scatter->reserved * sizeof(float))) {
        return "'cells' must have a height for each candidate of a stored scatter";
    }
    return saved->old_tiles.count > 0 && !runtime ? "only a runtime scatter has old tiles" : NULL;
}

bool saved_check(const struct scene *scene, struct error *err)
{
    uint64_t used = 0;
    ARRAY_EACH (scene->objects, spec) {
        const char *fault = fault_of(spec, used, scene->saved.last_id);
        if (fault) {
            return error_fail(err, ERROR_INVALID_ARGUMENT, "object '%s': %s", spec->name, fault);
        }
        used = (uint64_t)spec->saved->id + (spec->scatter ? spec->scatter->reserved : 0);
    }
    return true;
}

size_t saved_cost(const struct saved_object *saved)
{
    return saved->part_annotations.count * sizeof(uint32_t) +
           (saved->has_stand_in ? sizeof(struct stand_in) : 0) +
           saved->old_tiles.count * (arena_block_bytes(sizeof(struct tile)) + sizeof(struct chunk));
}

static void restore_tiles(struct scatter *scatter, const struct old_tiles *old)
{
    for (size_t i = 0; i < old->count; i++) {
        uint32_t place;
        memcpy(&place, old->places.data + i * sizeof place, sizeof place);
        struct tile *tile = table_write(&scatter->table, place);
        memcpy(tile->heights, old->heights.data + i * sizeof tile->heights, sizeof tile->heights);
        memcpy(tile->layers, old->layers.data + i * sizeof tile->layers, sizeof tile->layers);
        tile->low = tile->high = tile->heights[0][0];
        for (int k = 0; k < TILE_SIDE * TILE_SIDE; k++) {
            tile->low = MIN(tile->low, tile->heights[k / TILE_SIDE][k % TILE_SIDE]);
            tile->high = MAX(tile->high, tile->heights[k / TILE_SIDE][k % TILE_SIDE]);
        }
        tile->serial = terrain_next_serial();
    }
}

void saved_restore(struct world *world, struct object *object, const struct saved_object *saved)
{
    object->annotation = saved->annotation;
    annotation_restore(world, object, saved->part_annotations.items,
                       saved->has_stand_in ? &saved->stand_in : NULL);
    if (saved->has_groom_stretch) {
        object->groom_stretch = saved->groom_stretch;
    }
    if (object->scatter) {
        object->scatter->bounds = rect_raised(object->scatter->lattice.rule.region,
                                              saved->heights_seen[0], saved->heights_seen[1]);
        restore_tiles(object->scatter, &saved->old_tiles);
    }
    if (object->terrain ||
        object->scatter) { // Culling trusts the terrain's to hold every instance.
        struct box *bounds = &(object->scatter ? object->scatter->on : object)->terrain->bounds;
        bounds->low.z = fmin(bounds->low.z, saved->heights_seen[0]);
        bounds->high.z = fmax(bounds->high.z, saved->heights_seen[1]);
    }
}
