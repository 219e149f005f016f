// An object's portal as it was given, with names where a snapshot has ids.
#pragma once
#include "common/portal/portal.h"
#include "daemon/world/portals/flatness.h"

// Names one after another, each with its NUL. Zero is empty.
struct name_list {
    ARRAY(char) text;
    uint32_t count;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define NAME_LIST_EACH(list, name)             \
    for (const char *name = (list).text.items; \
         name && name < (list).text.items + (list).text.count; name += strlen(name) + 1)
// NOLINTEND(bugprone-macro-parentheses)

void name_list_add(struct name_list *list, const char *name);
void name_list_assign(struct name_list *list, const struct name_list *from);

struct portal_spec {
    struct portal_style style;
    char target[LIMIT_NAME_BYTES + 1], camera[LIMIT_NAME_BYTES + 1],
        stand_in[LIMIT_NAME_BYTES + 1]; // Or empty.
    bool has_offset;
    struct vec3 offset;
    struct name_list show_only, hidden;
    struct name_list saved; // What `show_only` was when it became active.
    struct flatness flatness;
    struct vec3 fitted_size, fitted_scale; // Of its object, when that was measured.
    uint64_t nudges;
};

struct portal_spec *portal_copy(const struct portal_spec *portal);
void portal_destroy(struct portal_spec *portal); // Accepts NULL, as does the next.
size_t portal_bytes(const struct portal_spec *portal);

// Whether a monitor can show the camera.
bool portal_check_camera(const struct camera *camera, const char *name, struct error *err);

// Saves the show-only list and adds the stand-in to it, or restores it.
void portal_set_active(struct portal_spec *portal, bool active);

struct portal_settings {
    bool enabled;
    int max_bounces, most;
};

static const struct portal_settings portal_settings_defaults = {true, 3, 256};
