#include "daemon/world/portal_spec.h"

#include <string.h>

#include "common/camera/lens.h"

#define DEFAULT_EFFECTS (1u << EFFECT_SHADOWS | 1u << EFFECT_DYNAMIC_LIGHTS)

const struct surface_spec surface_defaults = {
    .style = {.tier = TIER_NOT_FORCED,
              .running = true,
              .clip_plane = true,
              .clips = {true, true, true, true, true},
              .view_distance = 50,
              .fov_deg = 90,
              .profiles = {[TIER_LOW] = {256, 0.25, DEFAULT_EFFECTS},
                           [TIER_MEDIUM] = {512, 0.0667, DEFAULT_EFFECTS},
                           [TIER_HIGH] = {1024, 0.0333, DEFAULT_EFFECTS},
                           [TIER_HERO] = {2048, 0.0167, DEFAULT_EFFECTS}},
              .controls = {[CONTROL_REFLECTIVITY] = 1},
              .tint_color = {0.6f, 0.85f, 0.75f}},
};

void name_list_add(struct name_list *list, const char *name)
{
    size_t size = strlen(name) + 1;
    ARRAY_RESERVE(list->text, list->text.count + size);
    memcpy(list->text.items + list->text.count, name, size);
    list->text.count += size;
    list->count++;
}

void name_list_assign(struct name_list *list, const struct name_list *from)
{
    free(list->text.items);
    *list = (struct name_list){0};
    NAME_LIST_EACH (*from, name) {
        name_list_add(list, name);
    }
}

struct surface_spec *surface_copy(const struct surface_spec *surface)
{
    struct surface_spec *copy = memory_copy(surface, sizeof *surface);
    copy->show_only = copy->hidden = copy->saved = (struct name_list){0};
    name_list_assign(&copy->show_only, &surface->show_only);
    name_list_assign(&copy->hidden, &surface->hidden);
    name_list_assign(&copy->saved, &surface->saved);
    return copy;
}

void surface_destroy(struct surface_spec *surface)
{
    if (surface) {
        free(surface->show_only.text.items);
        free(surface->hidden.text.items);
        free(surface->saved.text.items);
        free(surface);
    }
}

// With its share of the snapshot.
size_t surface_bytes(const struct surface_spec *surface)
{
    return !surface ? 0
                    : sizeof *surface + sizeof(struct surface_row) + sizeof(struct camera) +
                          2 * (surface->show_only.text.count + surface->hidden.text.count +
                               surface->saved.text.count);
}

bool surface_check_camera(const struct camera *camera, const char *name, struct error *err)
{
    return lens_is_linear(camera) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "a monitor cannot show camera '%s': it needs a pinhole without distortion, "
                      "or an orthographic lens",
                      name);
}

void surface_set_active(struct surface_spec *surface, bool active)
{
    if (active == surface->style.active) {
        return;
    }
    surface->style.active = active;
    if (!active) {
        name_list_assign(&surface->show_only, &surface->saved);
        name_list_assign(&surface->saved, &(struct name_list){0});
        return;
    }
    name_list_assign(&surface->saved, &surface->show_only);
    if (surface->show_only.count > 0 && surface->stand_in[0]) {
        name_list_add(&surface->show_only, surface->stand_in);
    }
}
