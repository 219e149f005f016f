// An object's keys, such that reading them gives the same bits. Defaults are left out.
#include "daemon/schema/export.h"

#include "common/scene/palette.h"
#include "core/base/srgb.h"
#include "core/base/words.h"
#include "daemon/schema/describe.h"
#include "daemon/schema/read_look.h"
#include "daemon/schema/read_particles.h"
#include "daemon/world/robot.h"

enum { NEARBY_FLOATS = 16 };

// The float nearest to `guess` that the reader turns into `value`.
static float preimage(float value, double guess, float (*read)(float))
{
    float below = (float)guess, above = below;
    for (int i = 0; i < NEARBY_FLOATS && read(below) != value; i++) {
        if (read(above) == value) {
            return above;
        }
        below = nextafterf(below, -INFINITY);
        above = nextafterf(above, INFINITY);
    }
    return read(below) == value ? below : (float)guess;
}

void export_color(struct json_writer *json, const float linear[3])
{
    if (linear[0] >= 0) {
        float given[3];
        for (int i = 0; i < 3; i++) {
            given[i] = preimage(linear[i], srgb_from_linear(linear[i]), read_as_linear);
        }
        describe_floats(json, "color", given, 3);
    }
}

static int compare_to_asset(const void *asset, const void *exported)
{
    return ORDER_OF((uintptr_t)asset, (uintptr_t)((const struct exported_asset *)exported)->asset);
}

const char *export_asset_name(const struct exporter *exporter, const struct asset *asset)
{
    const struct exported_asset *found = bsearch(
        asset, exporter->assets.items, exporter->assets.count, sizeof *found, compare_to_asset);
    return found->name;
}

void export_asset(struct exporter *exporter, const char *key, const struct asset *asset)
{
    if (asset) {
        json_put_text(exporter->json, key, export_asset_name(exporter, asset));
    }
}

static bool same(struct vec3 a, struct vec3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static void put_particles(struct json_writer *json, const struct particles *particles)
{
    const struct emitter *emitter = &particles->emitter;
    json_open_object(json, "particles");
    json_put_text(json, "type", words_at(PARTICLE_NAMES, particles->type).text);
    json_put_number(json, "count", emitter->count);
    json_put_number(json, "seed", emitter->seed);
    describe_floats(json, "size", emitter->size, 3);
    describe_floats(json, "velocity", emitter->velocity, 3);
    describe_floats(json, "width", &emitter->width, 1);
    describe_floats(json, "length", &emitter->length, 1);
    describe_floats(json, "sway", &emitter->sway, 1);
    json_put_bool(json, "labelled", particles->labelled);
    json_close_object(json);
}

static void put_geometry(struct exporter *exporter, const struct body *body)
{
    struct json_writer *json = exporter->json;
    if (body->particles.emitter.count > 0) {
        put_particles(json, &body->particles);
    } else if (body->shape != SHAPE_NONE) {
        json_put_text(json, "shape", words_at(SHAPE_NAMES, body->shape).text);
        json_put_numbers(json, "size", (double[]){body->size.x, body->size.y, body->size.z},
                         body->shape == SHAPE_PLANE ? 2 : 3);
    } else {
        export_asset(exporter, "model", body->model.asset);
    }
    if (body->unit > 0) {
        json_put_text(json, "unit", body->unit < 0.005 ? "mm" : body->unit < 0.5 ? "cm" : "m");
    }
    if (body->up_axis >= 0) {
        json_put_text(json, "up_axis", body->up_axis == MODEL_AXIS_Y ? "y" : "z");
    }
}

static void put_placing(struct json_writer *json, const struct body *body)
{
    bool turned = false;
    for (int i = 0; i < 3; i++) {
        turned |= !same(affine_column(&body->pose, i), affine_column(&affine_identity, i));
    }
    if (turned) {
        json_put_pose(json, "pose", &body->pose);
    } else {
        json_put_vector(json, "position", affine_column(&body->pose, 3));
    }
    if (!same(body->scale, (struct vec3){1, 1, 1})) {
        json_put_vector(json, "scale", body->scale);
    }
}

static void put_override(struct json_writer *json, const struct material_override *override)
{
    const float *values[] = {override->emissive, &override->roughness, &override->metalness,
                             &override->opacity};
    export_color(json, override->color);
    for (int i = 0; i < (int)COUNT_OF(values); i++) {
        if (*values[i] >= 0) {
            describe_floats(json, words_at("emissive roughness metalness opacity", i).text,
                            values[i], i == 0 ? 3 : 1);
        }
    }
    if (override->repeat[0] != 1 || override->repeat[1] != 1) {
        describe_floats(json, "texture_repeat", override->repeat, 2);
    }
}

static void put_movement(struct json_writer *json, const struct look *look)
{
    const struct playback *playback = &look->playback;
    if (playback->clip != POSE_REST) {
        json_open_object(json, "animation");
        if (playback->clip == POSE_ALL_CLIPS) {
            json_put_text(json, "clip", "all");
        } else {
            json_put_number(json, "clip", playback->clip);
        }
        json_put_number(json, "speed", playback->speed);
        json_put_number(json, "offset_s", playback->offset);
        json_put_bool(json, "loop", playback->loop);
        json_close_object(json);
    }
    if (!same(vec3_from_floats(look->motion.velocity), (struct vec3){0})) {
        describe_floats(json, "velocity", look->motion.velocity, 3);
    }
    if (!same(vec3_from_floats(look->motion.spin), (struct vec3){0})) {
        float degrees[3];
        for (int i = 0; i < 3; i++) {
            float spin = look->motion.spin[i];
            degrees[i] = preimage(spin, spin / read_as_radians(1), read_as_radians);
        }
        describe_floats(json, "angular_velocity_deg", degrees, 3);
    }
}

static void put_look(struct exporter *exporter, const struct look *look)
{
    struct json_writer *json = exporter->json;
    put_override(json, &look->override);
    export_asset(exporter, "texture", look->texture.asset);
    put_movement(json, look);
    if (!look->visible) {
        json_put_bool(json, "visible", false);
    }
    if (look->sides != SIDES_DEFAULT) {
        json_put_bool(json, "double_sided", look->sides == SIDES_TWO);
    }
    if (look->see_through) {
        json_put_text(json, "glass", "through");
    }
}

static void put_joints(struct json_writer *json, const struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_link *links = model_items(model, model_links(model));
    json_open_object(json, "joints");
    for (size_t i = 0; i < model_links(model).count; i++) {
        if (links[i].type != MODEL_JOINT_FIXED) {
            json_put_number(json, model_text(model, links[i].joint_name), object->robot->values[i]);
        }
    }
    json_close_object(json);
}

static void put_keypoint(struct json_writer *json, const struct model *model,
                         const struct keypoint *keypoint)
{
    if (keypoint->link == 0) {
        json_put_vector(json, keypoint->name, keypoint->point);
        return;
    }
    json_open_object(json, keypoint->name);
    json_put_text(json, "link", model_piece_name(model, keypoint->link - 1));
    json_put_vector(json, "position", keypoint->point);
    json_close_object(json);
}

void export_object(struct exporter *exporter, const struct object_copy *copy)
{
    const struct object *object = &copy->object;
    struct json_writer *json = exporter->json;
    json_open_object(json, NULL);
    json_put_text(json, "name", object->name);
    if (object->label) {
        json_put_text(json, "label", object->label);
    }
    if (object->terrain) {
        export_terrain(exporter, object);
    } else {
        put_geometry(exporter, &object->body);
    }
    put_placing(json, &object->body);
    put_look(exporter, &object->look);
    export_asset(exporter, "groom", object->groom);
    if (object->robot && !object->scatter) {
        put_joints(json, object);
    }
    if (object->keypoint_count > 0) {
        json_open_object(json, "keypoints");
        for (uint32_t i = 0; i < object->keypoint_count; i++) {
            put_keypoint(json, object->body.model.asset->model, &copy->keypoints[i]);
        }
        json_close_object(json);
    }
    if (object->portal) { // As it was before it became active, which reading makes it again.
        struct portal_spec portal = *object->portal;
        portal.show_only = portal.style.active ? portal.saved : portal.show_only;
        describe_portal(json, "surface", &portal);
    }
    if (object->scatter) {
        export_scatter(exporter, object->scatter);
    }
    json_close_object(json);
}

static void put_annotation(struct exporter *exporter, const struct object *object)
{
    struct json_writer *json = exporter->json;
    bool annotating = exporter->copy->saved.annotating;
    if (object->annotation != (annotating ? palette_color_of_id(object->id) : ANNOTATION_NONE)) {
        json_put_number(json, "color", object->annotation);
    }
    if (object->part_annotations) {
        json_open_list(json, "part_colors");
        for (uint32_t i = 0; i < body_meshes(&object->body); i++) {
            uint32_t color = object->part_annotations[i];
            json_put_number(json, NULL, color == ANNOTATION_NONE ? NAN : (double)color);
        }
        json_close_list(json);
    }
    if (object->stand_in) {
        json_open_object(json, "stand_in");
        put_geometry(exporter, &object->stand_in->body);
        put_placing(json, &object->stand_in->body);
        json_close_object(json);
    }
}

void export_object_state(struct exporter *exporter, const struct object *object)
{
    struct json_writer *json = exporter->json;
    json_open_object(json, NULL);
    json_put_number(json, "id", object->id);
    put_annotation(exporter, object);
    if (object->groom) {
        describe_floats(json, "groom_stretch", &object->groom_stretch, 1);
    }
    if (object->portal) {
        json_put_vector(json, "fitted_size", object->portal->fitted_size);
        json_put_vector(json, "fitted_scale", object->portal->fitted_scale);
        if (object->portal->style.active) {
            describe_names(json, "show_only", &object->portal->show_only);
        }
    }
    if (object->terrain || object->scatter) {
        export_outdoor_state(exporter, object);
    }
    json_close_object(json);
}
