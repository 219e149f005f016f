#include "daemon/world/object.h"

#include <stdio.h>

#include "core/base/words.h"
#include "daemon/world/outdoors/scatter.h"
#include "daemon/world/outdoors/terrain.h"
#include "daemon/world/robot.h"

void body_place(const struct body *body, struct record *record)
{
    const struct model *model = body->model.asset->model;
    struct vec3 size = body->size;
    record->stretch = 0;
    if (body->shape == SHAPE_NONE) {
        static const double metres[] = {[UNIT_MM] = 0.001, [UNIT_CM] = 0.01, [UNIT_M] = 1};
        double unit = body->unit == UNIT_DECLARED ? model->unit : metres[body->unit];
        size = (struct vec3){unit, unit, unit};
    } else if (body->shape == SHAPE_CAPSULE) {
        size.z = fmin(size.z, fmin(size.x, size.y));
        record->stretch = (float)(body->size.z / size.z / 2 - 1);
    }
    struct affine scaling = affine_scaling(
        (struct vec3){size.x * body->scale.x, size.y * body->scale.y, size.z * body->scale.z});
    if (body_has_pre_transform(body)) {
        struct affine own = affine_scaling(body->scale), to_metres = affine_scaling(size);
        scaling = affine_multiply(&body->pre_transform, &to_metres);
        scaling = affine_multiply(&own, &scaling);
    }
    struct affine local = affine_multiply(
        &scaling, &model_uprights[body->up_axis >= 0 ? (uint32_t)body->up_axis : model->up_axis]);
    record->transform = affine_multiply(&body->pose, &local);
}

static struct box body_bounds(const struct body *body)
{
    struct record record;
    body_place(body, &record);
    struct box bounds = body->model.asset->bounds;
    if (body->particles.emitter.count > 0) {
        struct vec3 half = vec3_scale(vec3_from_floats(body->particles.emitter.size), 0.5);
        bounds = (struct box){vec3_scale(half, -1), half};
    }
    bounds.low.z -= record.stretch;
    bounds.high.z += record.stretch;
    return box_transformed(bounds, &record.transform);
}

// The box that holds all its instances.
static struct box scatter_bounds(const struct object *object)
{
    struct box own = body_bounds(&object->body), bounds = object->scatter->bounds;
    double reach = object->scatter->rule.scale[1] *
                   (vec3_length(box_centre(own)) + vec3_length(box_half(own)));
    return box_grown(bounds, reach);
}

struct box object_bounds(const struct object *object)
{
    if (object->robot && !object->scatter) {
        struct record record;
        body_place(&object->body, &record);
        return box_transformed(object->robot->bounds, &record.transform);
    }
    return object->terrain   ? object->terrain->bounds
           : object->scatter ? scatter_bounds(object)
                             : body_bounds(&object->body);
}

bool object_check_outdoors(const struct object_spec *spec, bool terrain, struct error *err)
{
    if (spec->given & (FIELD_KEYPOINTS | FIELD_PORTAL | FIELD_MOTION) || spec->joints.count > 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "a %s takes no keypoints, surface, joints or velocity",
                          terrain ? "terrain" : "scatter");
    }
    return !terrain || !(spec->given & (FIELD_ROTATION | FIELD_SCALE | FIELD_SIZE)) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "a terrain has a 'position' and a 'size' of its own, and is not turned, "
                      "scaled or resized");
}

bool object_check_size(const struct body *body, const struct object_spec *spec, struct error *err)
{
    if (!(spec->given & FIELD_SIZE)) {
        return true;
    }
    if (body->shape == SHAPE_NONE || body->particles.emitter.count > 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "only shapes have a 'size'; use 'scale'");
    }
    bool flat = body->shape == SHAPE_PLANE;
    return flat == !!(spec->given & FIELD_FLAT_SIZE) ||
           error_fail(err, ERROR_INVALID_ARGUMENT, "the 'size' of a %s is %s numbers",
                      words_at(SHAPE_NAMES, body->shape).text, flat ? "two" : "three");
}

static bool find_clip(const struct model *model, struct object_spec *spec, struct error *err)
{
    const struct model_clip *clips = model_items(model, model->clips);
    uint32_t *clip = &spec->look.playback.clip;
    if (!spec->clip_name && (*clip == POSE_REST || *clip < model->clips.count)) {
        return true;
    }
    char names[400] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < model->clips.count; i++) {
        const char *name = model_text(model, clips[i].name);
        if (spec->clip_name && strcmp(name, spec->clip_name) == 0) {
            *clip = i;
            return true;
        }
        if (used < sizeof names) {
            used += (size_t)snprintf(names + used, sizeof names - used, "%s %u '%s'",
                                     i > 0 ? "," : "", i, name);
        }
    }
    if (spec->clip_name && strcmp(spec->clip_name, "all") == 0 && model->clips.count > 0) {
        *clip = POSE_ALL_CLIPS;
        return true;
    }
    char wanted[96];
    if (spec->clip_name) {
        snprintf(wanted, sizeof wanted, "'%.80s'", spec->clip_name);
    } else {
        snprintf(wanted, sizeof wanted, "%u", *clip);
    }
    return error_fail(err, ERROR_NOT_FOUND, "there is no animation clip %s; the clips are%s",
                      wanted, used > 0 ? names : " none");
}

bool object_check_scale(struct vec3 scale, struct error *err)
{
    return fmin(fabs(scale.x), fmin(fabs(scale.y), fabs(scale.z))) >= OBJECT_SMALLEST ||
           error_fail(err, ERROR_INVALID_ARGUMENT, "'scale' must not be zero");
}

bool object_check_uv(const struct model *model, struct error *err)
{
    const struct model_mesh *meshes = model_items(model, model->meshes);
    for (size_t i = 0; i < model->meshes.count; i++) {
        if (meshes[i].uv[0].count > 0) {
            return true;
        }
    }
    return error_fail(err, ERROR_INVALID_ARGUMENT,
                      "a 'texture' needs a mesh with texture coordinates (uv), and it has none");
}

static bool find_links(const struct model *model, struct object_spec *spec, struct error *err)
{
    for (uint32_t i = 0; i < spec->keypoint_count; i++) {
        const char *link = spec->keypoint_links[i];
        if (link && !robot_check_link(model, link, err)) {
            return error_fail_in(err, "keypoint '%s'", spec->keypoints[i].name);
        }
        spec->keypoints[i].link = link ? links_find(model, link) + 1 : 0;
    }
    return true;
}

bool object_fit(const struct body *body, struct object_spec *spec, struct error *err)
{
    const struct model *model = body->model.asset->model;
    bool ok = object_check_size(body, spec, err) && find_clip(model, spec, err) &&
              find_links(model, spec, err) &&
              robot_fit(model, spec->joints.items, spec->joints.count, err) &&
              (!spec->look.texture.given || object_check_uv(model, err));
    if (ok && body->particles.emitter.count > 0 &&
        (spec->look.texture.given || spec->groom.given)) {
        ok = error_fail(err, ERROR_INVALID_ARGUMENT, "particles take no 'texture' or 'groom'");
    }
    if (ok && spec->own_lights > 0 && (model->lights.count == 0 || spec->scatter)) {
        ok = error_fail(err, ERROR_INVALID_ARGUMENT,
                        spec->scatter ? "a scatter takes no 'own_lights'"
                                      : "'own_lights' needs a model with lights, and it has none");
    }
    if (ok && model_is_robot(model) && body_has_pre_transform(body)) {
        ok = error_fail(err, ERROR_INVALID_ARGUMENT, "a robot takes no 'pre_transform'");
    }
    return ok || error_fail_in(err, "object '%s'", spec->name);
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
    struct asset_ref texture = object->look.texture;
    members_copy(&change->changed_look, &object->look, &change->look);
    object->look.texture = texture;
}

static void describe_particles(const struct particles *particles, struct record *record)
{
    struct material_override *override = &record->override;
    record->emitter = particles->emitter;
    record->flags |= RECORD_ONE_SIDED | (particles->labelled ? 0 : RECORD_UNLABELLED);
    override->opacity = override->opacity < 0 ? particles->opacity : override->opacity;
    if (override->color[0] < 0) {
        memcpy(override->color, particles->color, sizeof override->color);
    }
}

void object_describe(const struct object *object, enum object_aspect aspect, struct record *record)
{
    const struct look *look = &object->look;
    const struct body *body = aspect == ASPECT_STAND_IN ? &object->stand_in->body : &object->body;
    *record = (struct record){
        .model = record->model,
        .texture = record->texture,
        .id = object->id,
        .flags = (look->visible ? RECORD_VISIBLE : 0) |
                 (object->terrain || object->scatter ? RECORD_LENDS : 0),
        .annotation = object->annotation == ANNOTATION_NONE ? 0 : object->annotation,
        .override = override_none,
        .playback = look->playback,
        .motion = look->motion,
        .pose = object->body.pose,
        .scale = object->body.scale,
        .label = object->label_place,
        .hair_part = aspect == ASPECT_GROOM ? body_meshes(&object->body) + 1 : 0,
    };
    body_place(body, record);
    bool convex = body->shape != SHAPE_NONE && body->shape != SHAPE_PLANE;
    if (aspect == ASPECT_STAND_IN) {
        record->transform = affine_multiply(&object->body.pose, &record->transform);
        record->flags |= RECORD_STAND_IN | (convex ? RECORD_CONVEX : 0);
        record->playback.clip = POSE_REST;
    } else if (aspect == ASPECT_GROOM) {
        // It needs no proxy to carry the object's colour, but a stand-in takes its place too.
        record->flags |= object->stand_in && object->proxy_count > 0 ? RECORD_PROXIED : 0;
        record->flags |= RECORD_HAIR | (look->see_through ? RECORD_SEE_THROUGH : 0);
        record->override.opacity = look->override.opacity;
        struct affine lengthening = affine_scaling(
            (struct vec3){1, 1, (1.0 + record->stretch) / (1.0 + object->groom_stretch)});
        record->transform = affine_multiply(&record->transform, &lengthening);
        record->stretch = 0;
    } else {
        record->override = look->override;
        record->joints = object->robot ? object->robot->first_row : 0;
        record->flags |= (object->proxy_count > 0 ? RECORD_PROXIED : 0) |
                         (look->see_through ? RECORD_SEE_THROUGH : 0) |
                         (look->sides == SIDES_ONE ? RECORD_ONE_SIDED : 0) |
                         (look->sides == SIDES_TWO ? RECORD_TWO_SIDED : 0);
        if (body->particles.emitter.count > 0) {
            describe_particles(&body->particles, record);
        } else if (convex) {
            record->flags |= RECORD_CONVEX;
        }
    }
}
