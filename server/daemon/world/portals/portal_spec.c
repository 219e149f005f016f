#include "daemon/world/portals/portal_spec.h"

#include <string.h>

#include "common/camera/lens.h"

void name_list_add(struct name_list *list, const char *name)
{
    size_t size = strlen(name) + 1;
    ARRAY_APPEND(list->text, name, size);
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

struct portal_spec *portal_copy(const struct portal_spec *portal)
{
    struct portal_spec *copy = memory_copy(portal, sizeof *portal);
    copy->show_only = copy->hidden = copy->saved = (struct name_list){0};
    name_list_assign(&copy->show_only, &portal->show_only);
    name_list_assign(&copy->hidden, &portal->hidden);
    name_list_assign(&copy->saved, &portal->saved);
    return copy;
}

void portal_destroy(struct portal_spec *portal)
{
    if (portal) {
        free(portal->show_only.text.items);
        free(portal->hidden.text.items);
        free(portal->saved.text.items);
        free(portal);
    }
}

// With its share of the snapshot.
size_t portal_bytes(const struct portal_spec *portal)
{
    return !portal ? 0
                   : sizeof *portal + sizeof(struct portal_row) + sizeof(struct camera) +
                         2 * (portal->show_only.text.count + portal->hidden.text.count +
                              portal->saved.text.count);
}

bool portal_check_camera(const struct camera *camera, const char *name, struct error *err)
{
    return lens_is_linear(camera) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "a monitor cannot show camera '%s': it needs a pinhole without distortion, "
                      "or an orthographic lens",
                      name);
}

void portal_set_active(struct portal_spec *portal, bool active)
{
    if (active == portal->style.active) {
        return;
    }
    portal->style.active = active;
    if (!active) {
        name_list_assign(&portal->show_only, &portal->saved);
        name_list_assign(&portal->saved, &(struct name_list){0});
        return;
    }
    name_list_assign(&portal->saved, &portal->show_only);
    if (portal->show_only.count > 0 && portal->stand_in[0]) {
        name_list_add(&portal->show_only, portal->stand_in);
    }
}
