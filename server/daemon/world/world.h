// A world: named objects and cameras, and its light. Loop thread only.
// A call that fails leaves the world as it was.
#pragma once
#include "common/camera/camera.h"
#include "common/portal/reflector.h"
#include "common/quality/quality.h"
#include "daemon/journal/listener.h"
#include "daemon/world/labels.h"
#include "daemon/world/name_table.h"
#include "daemon/world/object.h"
#include "daemon/world/revisions/table.h"

struct named_camera {
    char *name;
    struct mounted_camera camera;
    UT_hash_handle hh;
};

struct camera_spec {
    const char *name;
    struct mounted_camera camera;
};

// The settings that a world also keeps as the JSON that they were given in, to save them.
enum {
    GIVEN_BACKGROUND,
    GIVEN_LIGHTS,
    GIVEN_CLASSIC,
    GIVEN_QUALITY,
    GIVEN_REFLECTORS,
    GIVEN_SETTINGS = GIVEN_REFLECTORS + REFLECTOR_LISTS
};
#define GIVEN_SETTING_NAMES "background lights classic quality " REFLECTOR_LIST_NAMES

// See daemon/world/saved.h.
struct saved_world {
    uint32_t last_id, batch_size;
    bool annotating, proxy_mode, skinned;
};

// What a scene file holds. The text is borrowed.
struct scene {
    bool has_background, has_lights, has_cameras, has_quality, has_time, has_labels, has_portals;
    bool has_classic, has_reflectors[REFLECTOR_LISTS];
    struct reflector_list *reflectors[REFLECTOR_LISTS];
    struct portal_settings portals;
    struct background background;
    struct lighting lighting;
    struct classic classic;
    struct asset_ref photo, environment_image, sky_image;
    struct quality_change quality;
    double time;
    ARRAY(struct object_spec) objects; // No two of one name.
    ARRAY(struct camera_spec) cameras;
    ARRAY(const char *) labels;  // No two alike.
    char *given[GIVEN_SETTINGS]; // Its own; NULL for a default.
    bool has_saved;
    struct saved_world saved;
};

struct generation;
struct revision;

// What a world asks of whoever keeps it.
struct world_host {
    void (*generate)(void *context,
                     struct generation *generation); // See daemon/world/outdoors/generation.h.
    void (*wake)(void *context);                     // It wants refresh_tick to be called.
    void *context;
};

struct world {
    struct world_host host;
    struct store *store;
    struct store_scope *scope;
    struct ledger *ledger;

    uint64_t revision, loads;
    struct revision *current; // Made when the first capture of this revision arrives.
    struct background background;
    struct lighting lighting;
    ARRAY(struct object *) lit; // Those with lights of their own, in order of id.
    struct classic classic;
    struct asset *photo, *environment_image, *sky_image; // Those three's images, or NULL.
    struct quality_change quality;
    double time;
    struct named_camera *cameras;
    char *given[GIVEN_SETTINGS];

    struct object *objects; // By name; iterates in order of id.
    uint32_t last_id;
    size_t meshes; // Stand-ins and hair included.
    size_t particles;
    struct table records;
    struct name_table *name_table;
    struct labels *labels;
    struct table keypoints;
    struct table joints;

    ARRAY(struct object *) portals; // In order of id.
    struct portal_settings portal_settings;
    ARRAY(struct revision *) history; // The last state of earlier times, oldest first.
    struct reflector_list *reflectors[REFLECTOR_LISTS];

    ARRAY(struct object *) terrains, scatters; // In order of id.
    uint64_t edit_revision, tiles_streamed;
    struct journal journal;
    struct listener listener;
    bool refresh_paused;
    double clocked_at;
    struct generation *generation; // The latest.

    bool annotating; // New objects get a colour.
    bool proxy_mode, skinned_proxies;
    struct table proxies;
    uint32_t unused_proxies;
};

#define WORLD_SUN_INTENSITY 2.2f
#define WORLD_AMBIENT_INTENSITY 0.35f
extern const struct light world_default_sun;

// The arguments must outlive the world and its revisions.
struct world *world_create(struct store *store, struct store_scope *scope, struct ledger *ledger,
                           struct world_host host);
void world_destroy(struct world *world);

// Starts afresh: annotated, with ids from 1, in the same annotation mode. A saved scene, which must
// have passed saved_check, says those itself.
bool world_load(struct world *world, const struct scene *scene, struct error *err);

// Takes the settings that the scene has, and none of its objects.
bool world_configure(struct world *world, const struct scene *scene, struct error *err);

// Its `quality`, with the default that classic shading may add.
struct quality_change world_quality(const struct world *world);

// New objects must have passed object_fit and scatter_fit, and have their terrains built; changes
// are fitted here.
struct object *world_spawn(struct world *world, const struct object_spec *spec, struct error *err);
bool world_update(struct world *world, struct object_spec *changes, size_t count,
                  struct error *err);
bool world_remove(struct world *world, const char *const *names, size_t count, struct error *err);

// `err` may be NULL.
struct object *world_find(const struct world *world, const char *name, struct error *err);

// Logs that a worker has taken in tiles.
void world_note_streaming(struct world *world, uint64_t tiles, struct box box);

// The memory that it and its history take, without models.
size_t world_bytes(const struct world *world);

// Checks that the links to which the scene's cameras are attached are there, in resolved objects.
bool cameras_check_links(const struct scene *scene, struct error *err);

bool world_add_camera(struct world *world, const struct camera_spec *spec, struct error *err);
bool world_remove_camera(struct world *world, const char *name, struct error *err);

// New names, which must be valid and free. Ids and places stay, and what refers to them follows.
bool world_rename(struct world *world, struct object *object, const char *name, struct error *err);
void world_rename_camera(struct world *world, struct named_camera *camera, const char *name);
