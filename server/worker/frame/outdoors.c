#include "worker/frame/outdoors.h"

#include "common/scene/palette.h"

enum { BLOCK_SITES = 4, RECORDS_AT_ONCE = 512 };
// A instance with all that is made of it on the way to the driver.
enum { INSTANCE_BYTES = 900 };
#define LEAST_SHADED_M 48.0

// Walks a patch of tiles, or of blocks of sites, by halves.
struct search {
    struct frame *frame;
    struct tile_cache *cache;
    const struct region *region;
    const struct terrain_row *terrain;
    const struct scatter_row *scatter; // NULL while it looks for tiles.
    struct patch sites;
    double reach; // Of an instance from its origin.
};

// False if it was there already. The set is a hash table that is at most half full.
static bool add_visit(struct outdoor_part *part, uint64_t key)
{
    size_t place = key * 0x9e3779b97f4a7c15u >> 32;
    for (; part->visits.items[place % part->visits.count] != 0; place++) {
        if (part->visits.items[place % part->visits.count] == key) {
            return false;
        }
    }
    part->visits.items[place % part->visits.count] = key;
    return true;
}

static bool is_new(struct outdoor_part *part, uint32_t owner, uint32_t piece)
{
    if (2 * part->visited >= part->visits.count) {
        uint64_t *old = part->visits.items;
        size_t count = part->visits.count;
        part->visits.count = part->visits.capacity = MAX(4 * count, 256);
        part->visits.items = memory_zeroed(part->visits.count, sizeof *old);
        for (size_t i = 0; i < count; i++) {
            if (old[i] != 0) {
                add_visit(part, old[i]);
            }
        }
        free(old);
    }
    bool added = add_visit(part, (uint64_t)owner << 32 | piece);
    part->visited += added;
    return added;
}

static struct record *new_record(struct outdoor_part *part)
{
    if (part->record_count == part->blocks.count * RECORDS_AT_ONCE) {
        ARRAY_PUSH(part->blocks, memory_resize(NULL, RECORDS_AT_ONCE, sizeof(struct record)));
    }
    size_t index = part->record_count++;
    return &part->blocks.items[index / RECORDS_AT_ONCE][index % RECORDS_AT_ONCE];
}

static void add_tile(const struct search *search, int x, int y)
{
    struct frame *frame = search->frame;
    const struct terrain_row *row = search->terrain;
    struct ground ground = terrain_row_ground(frame->arena, row);
    if (!region_meets(search->region, ground_bounds(&ground, (struct patch){{x, y}, {x, y}})) ||
        !is_new(&frame->outdoors, row->id, (uint32_t)patch_index(ground.window, x, y))) {
        return;
    }
    const struct model_material *material =
        frame->instances.items[frame->first_of_slot.items[row->slot]].mesh->material;
    const struct resident_tile *tile = tiles_get(search->cache, &ground, x, y, material);
    for (uint32_t i = 0; tile && i < tile->mesh_count; i++) {
        struct instance instance =
            frame->instances
                .items[frame->first_of_slot.items[row->layer_slots[tile->meshes[i].layer]]];
        instance.to_world = affine_scaling((struct vec3){row->grid.step[0], row->grid.step[1], 1});
        affine_set_column(&instance.to_world, 3, row->grid.corner);
        instance.mesh = &tile->meshes[i].mesh;
        instance.part = tile->meshes[i].layer;
        instance.terrain = row;
        instance.lends = false;
        ARRAY_PUSH(frame->instances, instance);
    }
}

static struct affine matrix_of(const struct candidate *instance)
{
    double c = cos(instance->yaw_deg * M_PI / 180) * instance->scale,
           s = sin(instance->yaw_deg * M_PI / 180) * instance->scale;
    struct vec3 at = instance->position;
    return (struct affine){{{c, -s, 0, at.x}, {s, c, 0, at.y}, {0, 0, instance->scale, at.z}}};
}

bool outdoors_instance(const struct frame *frame, const struct scatter_row *row, uint32_t id,
                       struct affine *matrix)
{
    int site[2];
    struct candidate instance;
    scatter_site(&row->lattice, id - row->id - 1, site);
    bool found = scatter_row_instance(frame->arena, frame->snapshot, row, site,
                                      frame->outdoors.viewer, &instance);
    *matrix = matrix_of(&instance);
    return found;
}

static void add_instance(const struct search *search, const struct candidate *instance, uint32_t id)
{
    struct frame *frame = search->frame;
    uint32_t first = frame->first_of_slot.items[search->scatter->slot];
    const struct record *lender = frame->instances.items[first].record;
    size_t parts = frame->instances.items[first].model->model->parts.count;
    size_t bytes = sizeof *lender + parts * INSTANCE_BYTES;
    frame->outdoors.charged += bytes;
    if (!tiles_charge(search->cache, bytes)) {
        return;
    }
    struct affine matrix = matrix_of(instance);
    struct record *record = new_record(&frame->outdoors);
    *record = *lender;
    record->id = id;
    record->flags &= ~(uint32_t)RECORD_PROXIED;
    record->annotation = lender->annotation == palette_color_of_id(lender->id)
                             ? palette_color_of_id(id)
                             : lender->annotation;
    record->transform = affine_multiply(&matrix, &lender->transform);
    record->pose = affine_multiply(&matrix, &lender->pose);
    record->scale = vec3_scale(lender->scale, instance->scale);
    for (int column = 0; column < 3; column++) {
        affine_set_column(&record->pose, column,
                          vec3_scale(affine_column(&record->pose, column), 1 / instance->scale));
    }
    for (size_t part = 0; part < parts; part++) {
        struct instance copy = frame->instances.items[first + part];
        copy.to_world = affine_multiply(&matrix, &copy.to_world);
        copy.record = record;
        copy.scatter = search->scatter;
        copy.lends = false;
        ARRAY_PUSH(frame->instances, copy);
    }
}

static struct patch sites_of(const struct search *search, struct patch blocks)
{
    for (int axis = 0; axis < 2; axis++) {
        blocks.high[axis] = (int)MIN((blocks.high[axis] + 1LL) * BLOCK_SITES - 1, INT32_MAX);
        blocks.low[axis] *= BLOCK_SITES;
    }
    return patch_meet(blocks, search->sites);
}

static void add_block(const struct search *search, struct patch block)
{
    struct frame *frame = search->frame;
    const struct scatter_row *row = search->scatter;
    struct patch sites = sites_of(search, block);
    PATCH_EACH (sites, x, y) {
        struct candidate instance;
        if (scatter_row_instance(frame->arena, frame->snapshot, row, (int[]){x, y},
                                 frame->outdoors.viewer, &instance) &&
            region_meets(
                search->region,
                box_grown((struct box){instance.position, instance.position}, search->reach)) &&
            is_new(&frame->outdoors, row->id, lattice_number(&row->lattice, x, y))) {
            add_instance(search, &instance, row->id + 1 + lattice_number(&row->lattice, x, y));
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves the patch.
static void visit(const struct search *search, struct patch patch)
{
    const struct terrain_row *terrain = search->terrain;
    struct rect rect = search->scatter
                           ? lattice_rect(&search->scatter->lattice, sites_of(search, patch))
                           : grid_rect(&terrain->grid, grid_samples_of(&terrain->grid, patch));
    if (search->cache->overrun ||
        !region_meets(search->region,
                      box_grown(rect_raised(rect, terrain->low, terrain->high), search->reach))) {
        return;
    }
    if (patch_count(patch) > 1) {
        int axis = patch_side(patch, 1) > patch_side(patch, 0);
        struct patch rest = patch;
        rest.low[axis] += patch_side(patch, axis) / 2;
        patch.high[axis] = rest.low[axis] - 1;
        visit(search, patch);
        visit(search, rest);
    } else if (search->scatter) {
        add_block(search, patch);
    } else {
        add_tile(search, patch.low[0], patch.low[1]);
    }
}

// 0 if it is hidden.
static double instance_reach(const struct frame *frame, const struct scatter_row *row)
{
    double reach = 0;
    for (size_t i = frame->first_of_slot.items[row->slot];
         i < frame->outdoors.first && frame->instances.items[i].slot == row->slot; i++) {
        const struct instance *instance = &frame->instances.items[i];
        struct box box = box_transformed(mesh_bounds(instance->mesh, instance->record->stretch),
                                         &instance->to_world);
        reach = fmax(reach, vec3_length(box_centre(box)) + vec3_length(box_half(box)));
    }
    return reach * row->lattice.rule.scale[1];
}

void outdoors_reach(struct frame *frame, struct tile_cache *cache, const struct region *region)
{
    if (frame->outdoors.record_count == 0) { // Those of another instant of this job have gone.
        cache->needed -= frame->outdoors.charged;
        frame->outdoors.charged = 0;
    }
    const struct terrain_row *terrains = snapshot_terrains(frame->arena, frame->snapshot);
    const struct scatter_row *scatters = snapshot_scatters(frame->arena, frame->snapshot);
    for (const struct terrain_row *row = terrains; row < terrains + frame->snapshot->terrain_count;
         row++) {
        if (frame->first_of_slot.items[row->slot] != FRAME_ABSENT) {
            visit(
                &(struct search){.frame = frame, .cache = cache, .region = region, .terrain = row},
                grid_tiles(&row->grid));
        }
    }
    for (const struct scatter_row *row = scatters; row < scatters + frame->snapshot->scatter_count;
         row++) {
        struct search search = {.frame = frame,
                                .cache = cache,
                                .region = region,
                                .terrain = &terrains[row->terrain],
                                .scatter = row,
                                .sites = scatter_row_sites(row, frame->outdoors.viewer),
                                .reach = instance_reach(frame, row)};
        const struct patch *sites = &search.sites;
        if (search.reach > 0 && patch_count(*sites) > 0) {
            visit(&search,
                  (struct patch){{sites->low[0] / BLOCK_SITES, sites->low[1] / BLOCK_SITES},
                                 {sites->high[0] / BLOCK_SITES, sites->high[1] / BLOCK_SITES}});
        }
    }
}

struct box outdoors_shaded(const struct frame *frame, const struct terrain_row *row,
                           struct vec3 viewer, double *height)
{
    struct ground ground = terrain_row_ground(frame->arena, row);
    struct rect all = grid_rect(&row->grid, grid_samples(&row->grid));
    struct vec3 foot = {fmin(fmax(viewer.x, all.low[0]), all.high[0]),
                        fmin(fmax(viewer.y, all.low[1]), all.high[1]), 0};
    struct ground_point point = {0};
    ground_at(&ground, foot.x, foot.y, &point);
    foot.z = row->grid.corner.z + point.height;
    *height = vec3_length(vec3_sub(viewer, foot));
    // In powers of two and on a grid, so that views near one another share their maps.
    double half = exp2(ceil(log2(fmax(LEAST_SHADED_M, 1.5 * *height)))), step = half / 2,
           tallest = 0;
    foot = vec3_scale((struct vec3){round(foot.x / step), round(foot.y / step), 0}, step);
    struct rect near = rect_grown(rect_of((struct box){foot, foot}), half);
    struct box box = ground_bounds(&ground, grid_tiles_under(&row->grid, near));
    const struct scatter_row *scatters = snapshot_scatters(frame->arena, frame->snapshot);
    for (uint32_t i = 0; i < frame->snapshot->scatter_count; i++) {
        tallest = fmax(tallest, instance_reach(frame, &scatters[i]));
    }
    box.low = (struct vec3){fmax(box.low.x, near.low[0]), fmax(box.low.y, near.low[1]), box.low.z};
    box.high =
        (struct vec3){fmin(box.high.x, near.high[0]), fmin(box.high.y, near.high[1]), box.high.z};
    return box_grown(box, tallest);
}
