// A world's light, background, effects, time, labels and reflectors.
#include "daemon/world/internal.h"

const struct light world_default_sun = {
    .type = LIGHT_SUN,
    .direction = {-2.0 / 7, 3.0 / 7, -6.0 / 7},
    .intensity = {WORLD_SUN_INTENSITY, WORLD_SUN_INTENSITY, WORLD_SUN_INTENSITY},
    .softness = 1,
};

void settings_use(struct world *world, const struct scene *scene, int change)
{
    world_use(world, scene->photo.asset, change);
    world_use(world, scene->environment_image.asset, change);
    world_use(world, scene->sky_image.asset, change);
}

static uint64_t replace_image(struct world *world, struct asset **image, struct asset *next)
{
    world_use(world, *image, -1);
    *image = next;
    return next ? next->offset : 0;
}

static size_t given_bytes(const char *text)
{
    return text ? strlen(text) : 0;
}

size_t settings_cost(const struct scene *scene)
{
    size_t bytes = cameras_cost(scene->cameras.count) + reflectors_bytes(scene->reflectors[0]) +
                   reflectors_bytes(scene->reflectors[1]);
    ARRAY_EACH (scene->labels, label) {
        bytes += labels_cost(*label);
    }
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        bytes += given_bytes(scene->given[i]);
    }
    return bytes;
}

static void set_labels(struct world *world, const struct scene *scene)
{
    if (world->labels) {
        ledger_refund(world->ledger, world->labels->bytes);
        labels_release(world->labels);
    }
    world->labels = labels_create();
    ARRAY_EACH (scene->labels, label) {
        settings_place_label(world, *label);
    }
    for (struct object *object = world->objects; object; object = object->hh.next) {
        uint32_t place = settings_place_label(world, object->label);
        if (place != object->label_place || object->terrain) {
            object->label_place = place;
            world_publish(world, object);
        }
    }
}

static void keep_given(struct world *world, const struct scene *scene)
{
    const bool has[GIVEN_SETTINGS] = {scene->has_background,    scene->has_lights,
                                      scene->has_classic,       scene->has_quality,
                                      scene->has_reflectors[0], scene->has_reflectors[1]};
    for (int i = 0; i < GIVEN_SETTINGS; i++) {
        if (has[i]) {
            ledger_refund(world->ledger, given_bytes(world->given[i]));
            free(world->given[i]);
            world->given[i] = memory_copy_text(scene->given[i]);
            ledger_charge(world->ledger, given_bytes(world->given[i]));
        }
    }
}

struct quality_change world_quality(const struct world *world)
{
    struct quality_change quality = world->quality;
    if (world->classic.multisample && !MEMBERS_HAVE(&quality.given, struct quality, antialias)) {
        MEMBERS_ADD(&quality.given, struct quality, antialias);
        quality.values.antialias = ANTIALIAS_MSAA;
    }
    return quality;
}

void settings_apply(struct world *world, const struct scene *scene)
{
    keep_given(world, scene);
    if (scene->has_time) {
        history_pass_time(world, scene->time);
    }
    if (scene->has_background) {
        world->background = scene->background;
        world->background.photo = replace_image(world, &world->photo, scene->photo.asset);
    }
    if (scene->has_lights) {
        world->lighting = scene->lighting;
        world->lighting.environment.image =
            replace_image(world, &world->environment_image, scene->environment_image.asset);
    }
    if (scene->has_classic) {
        world->classic = scene->classic;
        world->classic.sky = replace_image(world, &world->sky_image, scene->sky_image.asset);
    }
    if (scene->has_quality) {
        world->quality = scene->quality;
    }
    if (scene->has_portals) {
        world->portal_settings = scene->portals;
    }
    for (int i = 0; i < REFLECTOR_LISTS; i++) {
        if (scene->has_reflectors[i]) {
            ledger_refund(world->ledger, reflectors_bytes(world->reflectors[i]));
            reflectors_release(world->reflectors[i]);
            world->reflectors[i] = reflectors_hold(scene->reflectors[i]);
            ledger_charge(world->ledger, reflectors_bytes(world->reflectors[i]));
        }
    }
    if (scene->has_labels) {
        history_forget(world); // Its records hold the old places.
        set_labels(world, scene);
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
    struct scene defaults = {.has_background = true,
                             .has_lights = true,
                             .has_classic = true,
                             .has_cameras = true,
                             .has_quality = true,
                             .has_time = true,
                             .has_labels = true,
                             .has_portals = true,
                             .has_reflectors = {true, true},
                             .portals = portal_settings_defaults,
                             .lighting = {.ambient = {ambient, ambient, ambient},
                                          .count = 1,
                                          .lights = {world_default_sun}}};
    settings_apply(world, &defaults);
}

bool world_configure(struct world *world, const struct scene *scene, struct error *err)
{
    ARRAY_EACH (scene->cameras, camera) {
        if (!cameras_check_parent(world, camera, err)) {
            return false;
        }
    }
    if (!own_lights_admit(world, 0, scene, false, err)) {
        return false;
    }
    // Renumbering labels copies the records that captures hold.
    size_t copies = scene->has_labels ? table_bytes(&world->records) : 0;
    settings_use(world, scene, 1);
    if (!world_admit(world, settings_cost(scene) + copies, err)) {
        settings_use(world, scene, -1);
        return false;
    }
    world_advance(world);
    settings_apply(world, scene);
    return true;
}
