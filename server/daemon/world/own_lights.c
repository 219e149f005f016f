// The lights that objects have from their models. They join the world's in each snapshot.
#include "daemon/world/internal.h"

// Those of a spot in a scene, which its shadow map can cover.
#define NARROWEST_SPOT (0.1 * M_PI / 180)
#define WIDEST_SPOT (80 * M_PI / 180)

size_t own_lights_count(const struct body *body, double factor)
{
    return factor > 0 ? body->model.asset->model->lights.count : 0;
}

bool own_lights_admit(const struct world *world, size_t added, const struct scene *scene,
                      bool replaces, struct error *err)
{
    size_t own = added;
    for (size_t i = 0; !replaces && i < world->lit.count; i++) {
        own += own_lights_count(&world->lit.items[i]->body, 1);
    }
    size_t others = scene && scene->has_lights ? scene->lighting.count
                    : replaces                 ? 1 // The default sun.
                                               : world->lighting.count;
    return own + others <= LIMIT_LIGHTS ||
           error_fail(err, ERROR_LIMIT_EXCEEDED,
                      "the world would have %zu suns, point lights and spots, %zu of them from "
                      "'own_lights'; the limit is %d",
                      own + others, own, LIMIT_LIGHTS);
}

// Lamps grow brighter with the square of the model's size, so that it looks the same at any.
static struct light place(const struct model_light *own, const struct affine *node,
                          const struct affine *to_world, double factor)
{
    struct affine frame = affine_multiply(to_world, node);
    double outer_angle = fmin(fmax(own->outer_angle, NARROWEST_SPOT), WIDEST_SPOT);
    struct light light = {.type = own->type == MODEL_LIGHT_SUN     ? LIGHT_SUN
                                  : own->type == MODEL_LIGHT_POINT ? LIGHT_POINT
                                                                   : LIGHT_SPOT,
                          .position = affine_column(&frame, 3),
                          .direction = vec3_unit(vec3_scale(affine_column(&frame, 2), -1)),
                          .inner_angle = fmin(own->inner_angle, outer_angle),
                          .outer_angle = outer_angle,
                          .softness = 1};
    if (!(fabs(vec3_length(light.direction) - 1) < 0.5)) { // Its node is scaled to nothing.
        light.direction = world_default_sun.direction;
        factor *= light.type == LIGHT_POINT;
    }
    factor *= light.type == LIGHT_SUN ? 1 : pow(fabs(affine_determinant(to_world)), 2.0 / 3);
    for (int i = 0; i < 3; i++) {
        light.intensity[i] = (float)fmin(own->intensity[i] * factor, MODEL_LIGHT_MOST);
    }
    return light;
}

struct lighting own_lights_added(const struct world *world)
{
    struct lighting lighting = world->lighting;
    ARRAY_EACH (world->lit, each) {
        const struct object *object = *each;
        const struct model *model = object->body.model.asset->model;
        const struct model_light *lights = model_items(model, model->lights);
        struct record placed;
        body_place(&object->body, &placed);
        struct pose *pose = pose_create();
        pose_evaluate(pose, model, &object->look.playback, world->time);
        for (size_t i = 0; object->look.visible && i < model->lights.count; i++) {
            struct affine node = pose_node_transform(pose, lights[i].node);
            struct light light = place(&lights[i], &node, &placed.transform, object->own_lights);
            if (vec3_length(light.position) <= 2.0 * LIMIT_COORDINATE) {
                lighting.lights[lighting.count++] = light;
            }
        }
        pose_destroy(pose);
    }
    return lighting;
}
