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
