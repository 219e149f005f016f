// What an object is, and how that becomes the record that workers draw.
#pragma once
#include "asset/store.h"
#include "world/snapshot.h"

enum sides { SIDES_DEFAULT, SIDES_ONE, SIDES_TWO };

// Geometry, placed.
struct body {
    enum shape shape;       // SHAPE_NONE for a model.
    struct asset_hash hash; // Of the model.
    struct asset *asset;    // Found from those two before a world sees the body.
    struct vec3 size;       // Of a shape. A plane's z is 1.
    double unit;            // Metres; 0 for what the model declares.
    int up_axis;            // enum model_axis; -1 for what the model declares.
    struct affine pose;
    struct vec3 scale;
};

struct look {
    bool visible, painted;
    enum sides sides;
    float color[3]; // Linear.
};

enum object_field {
    FIELD_POSITION = 1 << 0,
    FIELD_ROTATION = 1 << 1,
    FIELD_SCALE = 1 << 2,
    FIELD_SIZE = 1 << 3,
    FIELD_FLAT_SIZE = 1 << 4, // With FIELD_SIZE: it had two numbers.
    FIELD_COLOR = 1 << 5,
    FIELD_LABEL = 1 << 6,
    FIELD_VISIBLE = 1 << 7,
    FIELD_SIDES = 1 << 8,
};

// A new object, or the `given` fields of a change to one. The text is borrowed.
struct object_spec {
    const char *name, *label;
    unsigned given; // enum object_field.
    struct body body;
    struct look look;
};

#define ANNOTATION_NONE UINT32_MAX

struct stand_in {
    struct body body; // Placed relative to its object's pose.
    uint32_t slot;
};

struct object {
    char *name, *label;
    uint32_t id, slot;
    struct body body;
    struct look look;

    uint32_t annotation;        // 0xRRGGBB, or ANNOTATION_NONE.
    uint32_t *part_annotations; // NULL, or for each mesh its own colour or ANNOTATION_NONE.
    struct stand_in *stand_in;
    uint32_t first_proxy, proxy_count;
    UT_hash_handle hh;
};

static inline uint32_t body_meshes(const struct body *body)
{
    return (uint32_t)body->asset->model->parts.count;
}

// Fills in the record's transform and stretch.
void body_place(const struct body *body, struct record *record);

struct box body_bounds(const struct body *body);

// Checks that the size in `spec`, if any, suits the shape.
bool object_check_size(enum shape shape, const struct object_spec *spec, struct error *err);

// Takes every given field but the label.
void object_change(struct object *object, const struct object_spec *change);

// Fills in all of the record but its model. `body` is the object's own, or its stand-in's.
void object_describe(const struct object *object, const struct body *body, struct record *record);
