#include "common/portal/reflector.h"

#include <string.h>

#include "common/portal/screen_area.h"
#include "core/base/memory.h"

struct reflector_list *reflectors_hold(struct reflector_list *list)
{
    if (list) {
        list->holders++;
    }
    return list;
}

void reflectors_release(struct reflector_list *list)
{
    if (list && --list->holders == 0) {
        free(list);
    }
}

size_t reflectors_bytes(const struct reflector_list *list)
{
    return list ? (size_t)list->count * sizeof *list->items : 0;
}

// A Catmull-Rom spline.
void reflector_smooth(struct reflector *reflector)
{
    double given[LIMIT_REFLECTOR_POINTS][2];
    int count = reflector->count;
    memcpy(given, reflector->polygon, sizeof given);
    reflector->count *= REFLECTOR_SMOOTHING;
    for (int i = 0; i < reflector->count; i++) {
        int from = i / REFLECTOR_SMOOTHING;
        double t = (double)(i % REFLECTOR_SMOOTHING) / REFLECTOR_SMOOTHING;
        for (int axis = 0; axis < 2; axis++) {
            double a = given[(from + count - 1) % count][axis], b = given[from][axis];
            double c = given[(from + 1) % count][axis], d = given[(from + 2) % count][axis];
            reflector->polygon[i][axis] =
                b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
        }
    }
}

struct reflection reflectors_choose(struct reflector_list *const lists[REFLECTOR_LISTS],
                                    const struct camera *camera, int setting)
{
    for (int list = 0; list < REFLECTOR_LISTS && setting > 0; list++) {
        for (int index = 0; lists[list] && index < lists[list]->count; index++) {
            const struct reflector *reflector = &lists[list]->items[index];
            if (reflector->active &&
                screen_area_of(camera, &reflector->pose, reflector->polygon, reflector->count, NULL)
                        .coverage > 0) {
                bool on = (setting > 1 || reflector->force_on) &&
                          screen_area_facing(camera, &reflector->pose) > 0;
                return (struct reflection){.on = on,
                                           .list = list,
                                           .index = index,
                                           .pose = reflector->pose,
                                           .options = setting > 1
                                                          ? REFLECT_ENVIRONMENT | REFLECT_PARTICLES
                                                          : reflector->options};
            }
        }
    }
    return (struct reflection){0};
}
