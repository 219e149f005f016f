// A world's light, background, effects and time.
#include "world/internal.h"

const struct light world_default_sun = {
    .type = LIGHT_SUN,
    .direction = {-2.0 / 7, 3.0 / 7, -6.0 / 7},
    .intensity = {WORLD_SUN_INTENSITY, WORLD_SUN_INTENSITY, WORLD_SUN_INTENSITY},
    .softness = 1,
};

void settings_use(struct world *world, const struct scene *scene, int change)
{
    world_use(world, scene->photo.asset, change);
    world_use(world, scene->surround_image.asset, change);
}

static uint64_t replace_image(struct world *world, struct asset **image, struct asset *next)
{
    world_use(world, *image, -1);
    *image = next;
    return next ? next->offset : 0;
}

void settings_apply(struct world *world, const struct scene *scene)
{
    if (scene->has_background) {
        world->background = scene->background;
        world->background.photo = replace_image(world, &world->photo, scene->photo.asset);
    }
    if (scene->has_lights) {
        world->lighting = scene->lighting;
        world->lighting.surround.image =
            replace_image(world, &world->surround_image, scene->surround_image.asset);
    }
    if (scene->has_quality) {
        world->quality = scene->quality;
    }
    if (scene->has_time) {
        world->time = scene->time;
    }
    if (scene->has_cameras) {
        cameras_clear(world);
        ARRAY_EACH (scene->cameras, camera) {
            cameras_put(world, camera);
        }
    }
}

void settings_reset(struct world *world)
{
    const float ambient = WORLD_AMBIENT_INTENSITY;
    struct scene defaults = {true,
                             true,
                             true,
                             true,
                             true,
                             .lighting = {.ambient = {ambient, ambient, ambient},
                                          .count = 1,
                                          .lights = {world_default_sun}}};
    settings_apply(world, &defaults);
}

bool world_configure(struct world *world, const struct scene *scene, struct error *err)
{
    settings_use(world, scene, 1);
    if (!world_admit(world, cameras_cost(scene->cameras.count), err)) {
        settings_use(world, scene, -1);
        return false;
    }
    world_advance(world);
    settings_apply(world, scene);
    return true;
}
