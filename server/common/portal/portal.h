// Mirrors, portals and monitors as a snapshot holds them; docs/surfaces.md explains each key.
#pragma once
#include "common/camera/camera.h"
#include "common/quality/tier.h"
#include "core/base/memory.h"

enum portal_mode {
    PORTAL_MODE_MIRROR,
    PORTAL_MODE_PORTAL,
    PORTAL_MODE_MONITOR,
    PORTAL_MODE_FAKE_WINDOW,
    PORTAL_MODE_HORROR_MIRROR,
    PORTAL_MODE_HORROR_PORTAL
};
#define PORTAL_MODE_NAMES "mirror portal monitor fake_window horror_mirror horror_portal"

enum portal_control {
    CONTROL_REFLECTIVITY,
    CONTROL_TINT,
    CONTROL_BLUR,
    CONTROL_DIRT,
    CONTROL_STEAM,
    CONTROL_CRACKS,
    CONTROL_RIPPLE,
    CONTROL_DARKNESS,
    CONTROL_SCAN_LINES,
    CONTROL_STATIC,
    PORTAL_CONTROLS
};

// What lies this near the plane, such as the wall that a mirror is flush with, is not beyond it.
#define PORTAL_SKIN_M 1e-5

struct portal_style {
    int mode; // enum portal_mode.
    int tier; // enum tier, or TIER_NOT_FORCED.
    int delay_frames;
    bool running, active, clip_plane;
    double view_distance, priority, fov_deg;
    struct tier_profile profiles[TIER_COUNT];
    float controls[PORTAL_CONTROLS];
    float tint_color[3]; // sRGB.
};

// Rising ids in the world arena.
struct id_list {
    uint64_t offset;
    uint32_t count;
};

struct portal_row {
    char name[LIMIT_NAME_BYTES + 1];
    uint32_t id, slot;
    struct portal_style style;
    bool linked, live; // A live one is linked, running, enabled and visible.
    uint64_t nudges;   // Rises when its picture is to be drawn afresh.

    // The rectangle around it: from x and y in -1..1, rightwards and upwards, to the world. The
    // column for z is the unit normal of its front.
    struct affine frame;
    double fill; // The share of that rectangle that it covers.
    bool planar; // Its mesh has no thickness at all.

    struct affine carry; // From the world behind it to the world that it shows.
    uint64_t camera;     // A monitor's, in the world arena. It is never a lidar.
    uint64_t past;       // The snapshot that it shows, or 0 for its own.
    uint32_t left_out;   // The id of what its rays come out of.
    uint32_t stand_in;   // An id, while it is active.
    bool shows_all;      // It has no show-only list.
    struct id_list show_only, hidden;
};

static inline bool portal_is_mirror(const struct portal_style *style)
{
    return style->mode == PORTAL_MODE_MIRROR || style->mode == PORTAL_MODE_HORROR_MIRROR;
}

static inline int portal_fixed_tier(const struct portal_row *row, struct fixed_tiers fixed)
{
    return fixed.request != TIER_NOT_FORCED     ? fixed.request
           : row->style.tier != TIER_NOT_FORCED ? row->style.tier
                                                : fixed.world;
}

// Whether it shows a view. The picture and the labels both go by this.
static inline bool portal_is_open(const struct portal_row *row, struct fixed_tiers fixed)
{
    return row->live && portal_fixed_tier(row, fixed) != TIER_OFF;
}

// Whether its view at a tier leaves out what is behind the glass.
static inline bool portal_clips(const struct portal_style *style, enum tier tier)
{
    return style->clip_plane && style->profiles[tier].clip_plane;
}

void id_list_sort(uint8_t *arena, struct id_list list);
bool id_list_has(const uint8_t *arena, struct id_list list, uint32_t id);

// Whether an object is in the view through a portal, or with NULL in a camera's own view.
// What is `reflection_only` is some portal's stand-in.
static inline bool portal_shows(const struct portal_row *row, const uint8_t *arena, uint32_t id,
                                bool reflection_only)
{
    if (!row || reflection_only) {
        return row ? id == row->stand_in : !reflection_only;
    }
    return id != row->left_out && !id_list_has(arena, row->hidden, id) &&
           (row->shows_all || id_list_has(arena, row->show_only, id));
}

// The camera from which a linked portal's picture is taken. A mirror's pose is a reflection.
void portal_camera(const struct portal_row *row, const uint8_t *arena, const struct camera *viewer,
                   struct camera *camera);

// Whether two mirrors have the same view, so that one picture can serve both at this tier.
bool portal_shares_view(const struct portal_row *a, const struct portal_row *b, enum tier tier);

// From a point to the nearest one of its rectangle.
double portal_distance(const struct affine *frame, struct vec3 point);

// The reflection in the plane through a frame's origin, whose normal is its z.
struct affine portal_reflection(const struct affine *frame);
