#include "worker/trace/tracer.h"

#include "worker/bvh/walk.h"
#include "worker/plan/coplanar.h"

// A mesh that was flattened gets a hair's breadth back.
static struct affine invert(const struct affine *to_camera)
{
    struct affine thick = *to_camera, lost = affine_for_normals(to_camera);
    if (affine_determinant(to_camera) == 0) {
        double size = 1e-150;
        for (int row = 0; row < 3; row++) {
            size += vec3_length(affine_row(&lost, row));
        }
        for (int i = 0; i < 9; i++) {
            thick.m[i / 3][i % 3] += 1e-7 * lost.m[i / 3][i % 3] / sqrt(size);
        }
    }
    return affine_inverse(&thick);
}

void tracer_set(struct tracer *tracer, const struct frame *frame, const struct camera *camera,
                enum purpose purpose)
{
    tracer->frame = frame;
    tracer->camera = camera;
    tracer->built = false;
    draw_list_fill(&tracer->list, frame,
                   &(struct list_params){.camera = camera, .purpose = purpose, .all_round = true});
    ARRAY_RESIZE(tracer->item_of, frame->instances.count);
    ARRAY_EACH (tracer->item_of, index) {
        *index = TRACER_ABSENT;
    }
    tracer->to_meshes.count = 0;
    ARRAY_EACH (tracer->list.items, item) {
        tracer->item_of.items[item->number - 1] = (uint32_t)tracer->to_meshes.count;
        ARRAY_PUSH(tracer->to_meshes, invert(&item->to_camera));
    }
}

void tracer_finish(struct tracer *tracer)
{
    free(tracer->list.items.items);
    free(tracer->item_of.items);
    free(tracer->to_meshes.items);
    bvh_finish(&tracer->bvh);
    *tracer = (struct tracer){0};
}

static void index_items(struct tracer *tracer)
{
    size_t count = tracer->list.items.count;
    struct bvh_box *boxes = memory_zeroed(count + 1, sizeof *boxes);
    for (size_t i = 0; i < count; i++) {
        struct box box = item_bounds(&tracer->list.items.items[i]);
        boxes[i] = (struct bvh_box){{(float)box.low.x, (float)box.low.y, (float)box.low.z},
                                    {(float)box.high.x, (float)box.high.y, (float)box.high.z}};
    }
    bvh_build(&tracer->bvh, boxes, count, 1);
    free(boxes);
    tracer->built = true;
}

// Neighbours work out the very same product for the edge that they share, so no ray slips between.
static inline bool meet_triangle(const struct draw_item *item, uint32_t triangle,
                                 const struct ray *ray, double from, double *to)
{
    struct vec3 p[3];
    mesh_corners(item->mesh, triangle, item->record->stretch, p);
    struct vec3 a = vec3_sub(p[0], ray->origin), b = vec3_sub(p[1], ray->origin),
                c = vec3_sub(p[2], ray->origin);
    struct vec3 across = vec3_cross(b, c);
    double weights[] = {vec3_dot(ray->direction, across),
                        vec3_dot(ray->direction, vec3_cross(c, a)),
                        vec3_dot(ray->direction, vec3_cross(a, b))};
    bool front = (weights[0] <= 0) & (weights[1] <= 0) & (weights[2] <= 0);
    bool back = (weights[0] >= 0) & (weights[1] >= 0) & (weights[2] >= 0);
    if (front == back || (back && item->one_sided)) {
        return false;
    }
    struct vec3 normal = vec3_cross(vec3_sub(b, a), vec3_sub(c, a));
    double range = vec3_dot(normal, a) / vec3_dot(normal, ray->direction);
    if (!(range >= from && range <= *to)) {
        return false;
    }
    if (item->material.cutout || item->material.blended) {
        double barycentrics[3];
        triangle_barycentrics((struct vec3[]){a, b, c}, normal, vec3_scale(ray->direction, range),
                              barycentrics);
        if (!material_is_solid(&item->material, item->mesh, triangle, barycentrics)) {
            return false;
        }
    }
    *to = range;
    return true;
}

bool tracer_cast_item(const struct tracer *tracer, const struct draw_item *item,
                      const struct ray *ray, double from, double to, bool any, struct hit *hit)
{
    const struct affine *to_mesh = &tracer->to_meshes.items[item - tracer->list.items.items];
    // Starting near the mesh keeps the numbers as small as it is.
    double along = vec3_dot(vec3_sub(item->centre, ray->origin), ray->direction);
    double start = along > 4 * item->radius ? along / vec3_dot(ray->direction, ray->direction) : 0;
    struct ray own = {affine_point(to_mesh, ray_point(ray, start)),
                      affine_direction(to_mesh, ray->direction)};
    from -= start, to -= start;
    if (any && hit->item == item && meet_triangle(item, hit->triangle, &own, from, &to)) {
        hit->range = start + to;
        return true;
    }
    const struct mesh_tree *tree = mesh_tree_of(item->mesh);
    struct bvh_walk walk;
    bvh_begin(&walk, &tree->bvh, &own, item->record->stretch);
    const struct mesh_sieve sieve = mesh_sieve_for(tree, &walk, &own);
    bool found = false;
    for (uint32_t number; !(found && any) && bvh_next(&walk, from, to, &number);) {
        const uint32_t *leaf = &tree->bvh.order.items[number];
        for (unsigned left = mesh_sieve_leaf(&sieve, tree, leaf, walk.leaf_count); left;
             left &= left - 1) {
            uint32_t triangle = leaf[__builtin_ctz(left)];
            if (meet_triangle(item, triangle, &own, from, &to)) {
                *hit = (struct hit){item, triangle, start + to};
                found = true;
            }
        }
    }
    return found;
}

static struct surface_hit surface_of(const struct hit *hit)
{
    return (struct surface_hit){hit->item, item_normal(hit->item, hit->triangle), hit->range};
}

static bool prevails(const struct hit *hit, const struct hit *best, const struct ray *ray)
{
    if (fabs(hit->range - best->range) > COPLANAR_SEARCH_M) {
        return hit->range < best->range;
    }
    const struct surface_hit surfaces[] = {surface_of(hit), surface_of(best)};
    return coplanar_prevails(&surfaces[0], &surfaces[1], ray->direction);
}

bool tracer_cast_through(struct tracer *tracer, const struct portal_row *through,
                         const struct ray *ray, double from, double to, struct hit *hit)
{
    if (!tracer->built) {
        index_items(tracer);
    }
    struct bvh_walk walk;
    uint32_t place;
    struct hit next = {0};
    hit->item = NULL;
    bvh_begin(&walk, &tracer->bvh, ray, 0);
    while (bvh_next(&walk, from, to, &place)) {
        const struct draw_item *item = &tracer->list.items.items[tracer->bvh.order.items[place]];
        if (portal_shows(through, tracer->frame->arena, item->instance->owner,
                         item->instance->reflection_only) &&
            tracer_cast_item(tracer, item, ray, from, to, false, &next) &&
            (!hit->item || prevails(&next, hit, ray))) {
            *hit = next;
            to = MIN(to, next.range + COPLANAR_SEARCH_M);
        }
    }
    return hit->item != NULL;
}

bool tracer_cast_object(struct tracer *tracer, uint32_t id, const struct ray *ray, double from,
                        double to, bool any, struct hit *hit)
{
    if (!tracer->built) {
        index_items(tracer);
    }
    struct bvh_walk walk;
    bool found = false;
    bvh_begin(&walk, &tracer->bvh, ray, 0);
    for (uint32_t place; !(found && any) && bvh_next(&walk, from, to, &place);) {
        const struct draw_item *item = &tracer->list.items.items[tracer->bvh.order.items[place]];
        if (item->record->id == id && tracer_cast_item(tracer, item, ray, from, to, any, hit)) {
            found = true;
            to = hit->range;
        }
    }
    return found;
}
