#include "common/portal/portal.h"

void id_list_sort(uint8_t *arena, struct id_list list)
{
    memory_sort(arena + list.offset, list.count, sizeof(uint32_t), compare_uint32);
}

bool id_list_has(const uint8_t *arena, struct id_list list, uint32_t id)
{
    return list.count > 0 &&
           bsearch(&id, arena + list.offset, list.count, sizeof id, compare_uint32);
}

void portal_camera(const struct portal_row *row, const uint8_t *arena, const struct camera *viewer,
                   struct camera *camera)
{
    if (row->style.mode == PORTAL_MODE_MONITOR) {
        *camera = *(const struct camera *)(arena + row->camera);
    } else {
        *camera = *viewer;
        camera->pose = affine_multiply(&row->carry, &viewer->pose);
    }
}

static bool is_plain_mirror(const struct portal_row *row, enum tier tier)
{
    return portal_is_mirror(&row->style) && row->planar && portal_clips(&row->style, tier) &&
           row->shows_all && row->hidden.count == 0 && !row->past && !row->stand_in;
}

bool portal_shares_view(const struct portal_row *a, const struct portal_row *b, enum tier tier)
{
    const struct tier_profile *first = &a->style.profiles[tier], *second = &b->style.profiles[tier];
    struct vec3 normal = affine_column(&a->frame, 2);
    struct vec3 apart = vec3_sub(affine_column(&b->frame, 3), affine_column(&a->frame, 3));
    return is_plain_mirror(a, tier) && is_plain_mirror(b, tier) &&
           a->style.view_distance == b->style.view_distance &&
           first->longest_side == second->longest_side && first->effects == second->effects &&
           vec3_length(vec3_sub(normal, affine_column(&b->frame, 2))) < 1e-9 &&
           fabs(vec3_dot(normal, apart)) < PORTAL_SKIN_M / 10;
}

double portal_distance(const struct affine *frame, struct vec3 point)
{
    struct vec3 apart = vec3_sub(point, affine_column(frame, 3));
    for (int axis = 0; axis < 2; axis++) {
        struct vec3 half = affine_column(frame, axis);
        double along = vec3_dot(apart, half) / vec3_dot(half, half);
        apart = vec3_sub(apart, vec3_scale(half, fmin(fmax(along, -1), 1)));
    }
    return vec3_length(apart);
}

struct affine portal_reflection(const struct affine *frame)
{
    struct vec3 normal = affine_column(frame, 2);
    struct affine reflection;
    for (int column = 0; column < 3; column++) {
        struct vec3 axis = affine_column(&affine_identity, column);
        affine_set_column(&reflection, column,
                          vec3_sub(axis, vec3_scale(normal, 2 * vec3_dot(normal, axis))));
    }
    affine_set_column(&reflection, 3,
                      vec3_scale(normal, 2 * vec3_dot(normal, affine_column(frame, 3))));
    return reflection;
}
