#include "world/object.h"

#include "base/words.h"

// Turns a model's up axis to +Z.
static const struct affine uprights[] = {
    [MODEL_AXIS_X] = {{{0, -1, 0, 0}, {0, 0, -1, 0}, {1, 0, 0, 0}}},
    [MODEL_AXIS_Y] = {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}},
    [MODEL_AXIS_Z] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
};

void body_place(const struct body *body, struct record *record)
{
    const struct model *model = body->asset->model;
    struct vec3 size = body->size;
    record->stretch = 0;
    if (body->shape == SHAPE_NONE) {
        double unit = body->unit > 0 ? body->unit : model->unit;
        size = (struct vec3){unit, unit, unit};
    } else if (body->shape == SHAPE_CAPSULE) {
        size.z = fmin(size.z, fmin(size.x, size.y));
        record->stretch = (float)(body->size.z / size.z / 2 - 1);
    }
    struct affine scaling = affine_scaling(
        (struct vec3){size.x * body->scale.x, size.y * body->scale.y, size.z * body->scale.z});
    struct affine local = affine_multiply(
        &scaling, &uprights[body->up_axis >= 0 ? (uint32_t)body->up_axis : model->up_axis]);
    record->transform = affine_multiply(&body->pose, &local);
}

struct box body_bounds(const struct body *body)
{
    struct record record;
    body_place(body, &record);
    struct box bounds = body->asset->bounds;
    bounds.low.z -= record.stretch;
    bounds.high.z += record.stretch;
    return box_transformed(bounds, &record.transform);
}

bool object_check_size(enum shape shape, const struct object_spec *spec, struct error *err)
{
    if (!(spec->given & FIELD_SIZE)) {
        return true;
    }
    if (shape == SHAPE_NONE) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "only shapes have a 'size'; use 'scale'");
    }
    bool flat = shape == SHAPE_PLANE;
    return flat == !!(spec->given & FIELD_FLAT_SIZE) ||
           error_fail(err, ERROR_INVALID_ARGUMENT, "the 'size' of a %s is %s numbers",
                      words_at(SHAPE_NAMES, shape).text, flat ? "two" : "three");
}

void object_change(struct object *object, const struct object_spec *change)
{
    struct body *body = &object->body;
    for (int column = 0; column < 4; column++) {
        if (change->given & (column == 3 ? FIELD_POSITION : FIELD_ROTATION)) {
            affine_set_column(&body->pose, column, affine_column(&change->body.pose, column));
        }
    }
    if (change->given & FIELD_SCALE) {
        body->scale = change->body.scale;
    }
    if (change->given & FIELD_SIZE) {
        body->size = change->body.size;
    }
    if (change->given & FIELD_COLOR) {
        object->look.painted = change->look.painted;
        memcpy(object->look.color, change->look.color, sizeof object->look.color);
    }
    if (change->given & FIELD_VISIBLE) {
        object->look.visible = change->look.visible;
    }
    if (change->given & FIELD_SIDES) {
        object->look.sides = change->look.sides;
    }
}

void object_describe(const struct object *object, const struct body *body, struct record *record)
{
    const struct look *look = &object->look;
    body_place(body, record);
    record->id = object->id;
    record->annotation = object->annotation == ANNOTATION_NONE ? 0 : object->annotation;
    memcpy(record->color, look->color, sizeof record->color);
    record->flags = (look->visible ? RECORD_VISIBLE : 0) | (look->painted ? RECORD_PAINTED : 0) |
                    (object->proxy_count > 0 ? RECORD_PROXIED : 0) |
                    (body->shape != SHAPE_NONE && body->shape != SHAPE_PLANE ? RECORD_CONVEX : 0);
    if (body != &object->body) {
        record->transform = affine_multiply(&object->body.pose, &record->transform);
        record->flags |= RECORD_STAND_IN;
    } else if (look->sides != SIDES_DEFAULT) {
        record->flags |= look->sides == SIDES_ONE ? RECORD_ONE_SIDED : RECORD_TWO_SIDED;
    }
}
