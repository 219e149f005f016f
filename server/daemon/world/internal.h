// What the files of this folder share.
#pragma once
#include "daemon/world/saved.h"

// world_find for lists, which mostly follow the order of spawning. `last` may be NULL.
struct object *world_find_after(const struct world *world, const struct object *last,
                                const char *name, struct error *err);

// Begins an edit that can no longer fail. Its entry says that objects changed anywhere, until the
// caller says more.
struct journal_entry *world_advance(struct world *world);

// The same for a change that is no edit, and leaves the revision's number as it is.
void world_touch(struct world *world);

// Checks that there is room for `bytes` more.
bool world_admit(struct world *world, size_t bytes, struct error *err);

// What an object takes outside the arena, its lines in the name table included.
size_t world_heap_bytes(const char *name, const char *label);

// Counts a use of the asset, which may be NULL. A new one is counted before it is admitted.
void world_use(struct world *world, struct asset *asset, int change);
void world_use_spec(struct world *world, const struct object_spec *spec, int change);

// The use of the new texture has been counted.
void world_set_texture(struct world *world, struct object *object, struct asset *texture);

// Where a change to it can show. What moves by itself, shines or is drawn as something else can be
// anywhere.
struct box world_reach_of(const struct object *object);

// Checks that there is room for a new body, and `bytes` besides. On success its model is in use
// until world_give_slot.
bool world_admit_body(struct world *world, const struct body *body, size_t bytes,
                      struct error *err);

// Checks new objects, of which no two have one name, and adds the memory they take to `bytes`.
bool world_fit_blanks(const struct world *world, const struct blank *blanks, size_t count,
                      size_t *bytes, struct error *err);
void world_add_blank(struct world *world, const struct blank *blank);

uint32_t world_take_slot(struct world *world, struct asset *model);
void world_give_slot(struct world *world, uint32_t slot, struct asset *model);

// Counts a use of the scene's images.
void settings_use(struct world *world, const struct scene *scene, int change);

// Takes the settings that the scene has, and with them the uses that settings_use counted.
void settings_apply(struct world *world, const struct scene *scene);
void settings_reset(struct world *world);

// How many lights a body brings, with that value of `own_lights`.
size_t own_lights_count(const struct body *body, double factor);

// Checks that there is room for `added` more beside the world's, or beside those of `scene` if it
// is not NULL and has any. `replaces` if what the world holds now is about to go.
bool own_lights_admit(const struct world *world, size_t added, const struct scene *scene,
                      bool replaces, struct error *err);

// The world's lighting with its objects' own lights, where they are now.
struct lighting own_lights_added(const struct world *world);

// Writes the object's record, and those of its stand-in and hair.
void world_publish(struct world *world, const struct object *object);

// The tables of terrains and scatters are shared with the revision, and their rows go to `offset`.
size_t outdoors_chunks(const struct world *world);
size_t outdoors_rows_bytes(const struct world *world);
void outdoors_write(const struct world *world, struct revision *revision, uint64_t offset);

void terrain_add(struct world *world, struct object *object, const struct terrain *given);
void terrain_drop(struct world *world, struct object *object);

uint64_t terrain_next_serial(void); // For a tile with new contents.

// Its terrain must be in the world.
void scatter_add(struct world *world, struct object *object, const struct object_spec *spec);
void scatter_drop(struct world *world, struct object *object);
refresh_fn scatter_regenerate;

struct portal_tally {
    long all, running;
};

void portals_count(struct portal_tally *tally, const struct portal_spec *portal, int change);

// `replacing` is the scene that takes the place of all that the world holds, or NULL.
bool portals_admit(const struct world *world, struct portal_tally added,
                   const struct scene *replacing, struct error *err);

// Gives the object a copy of the portal, which may be NULL.
void portals_set(struct world *world, struct object *object, const struct portal_spec *portal);

// Those bytes at `offset` take the rows and all that they refer to. The revision holds any earlier
// states that they show.
size_t portal_rows_bytes(const struct world *world);
void portal_rows_write(struct world *world, struct revision *revision, bool with_past,
                       uint64_t offset);

// Sets the world's time. Call it before the rest of an edit, so that the state it leaves is kept.
void history_pass_time(struct world *world, double time);
void history_forget(struct world *world);
void history_prune(struct world *world);
double history_delay(const struct portal_style *style);

// The state of that many seconds ago, or NULL for the present.
struct revision *history_at(const struct world *world, double delay);

size_t robot_rows(const struct model *model); // That its joints take in the world's table.
void robot_add(struct world *world, struct object *object, const struct object_spec *spec);
void robot_drop(struct world *world, struct object *object);

// The changes must have passed robot_fit. A mimic joint that is not among them follows its leader.
void robot_set(struct world *world, struct object *object, const struct joint_change *changes,
               size_t count);

// Replaces the object's keypoints.
void keypoints_set(struct world *world, struct object *object, const struct keypoint *keypoints,
                   uint32_t count);

// The label's place in the world's list, which it joins if it is new.
uint32_t settings_place_label(struct world *world, const char *label);

// The memory that the scene's cameras, labels and reflectors take.
size_t settings_cost(const struct scene *scene);

// Checks that the camera's parent and link, if it has them, are in the world.
bool cameras_have_mount(const struct world *world, const struct mounted_camera *mounted,
                        struct error *err);
bool cameras_check_parent(const struct world *world, const struct camera_spec *spec,
                          struct error *err);

void cameras_clear(struct world *world);
void cameras_put(struct world *world, const struct camera_spec *spec);
size_t cameras_cost(size_t count);

// For a table of named cameras, a world's or a copy.
struct named_camera *cameras_find(struct named_camera *table, const char *name, struct error *err);
struct named_camera *cameras_copy(const struct named_camera *table);
void cameras_free(struct named_camera *table);

// Brings an object's proxies and records into line with its annotation.
void proxies_sync(struct world *world, struct object *object);

// Makes all proxies anew, in batches of `batch_size`.
void proxies_rebuild(struct world *world, uint32_t batch_size);

// Rebuilds once most rows are unused.
void proxies_tidy(struct world *world);

size_t proxies_cost(const struct world *world, size_t meshes);

// Frees what annotation added to an object that is going.
void annotation_forget_object(struct world *world, struct object *object);

// Gives a new object its part colours and its stand-in, whose use has been counted, or NULL.
void annotation_restore(struct world *world, struct object *object, const uint32_t *part_colors,
                        const struct body *stand_in);

// The memory that a saved object takes beyond what its scene says, and the step that gives it that.
size_t saved_cost(const struct saved_object *saved);
void saved_restore(struct world *world, struct object *object, const struct saved_object *saved);
