// An object's keys, such that reading them gives the same bits. Defaults are left out.
#include "daemon/schema/export.h"

#include "common/scene/palette.h"
#include "daemon/schema/read.h"
#include "daemon/world/robot.h"

static void put_body(struct exporter *exporter, const struct body *body, bool terrain)
{
    struct key_output out = {.json = exporter->json,
                             .except = body->shape == SHAPE_NONE ? "size" : "model",
                             .context = exporter};
    bool particles = body->particles.emitter.count > 0;
    if (particles) {
        keys_write_object(&particle_keys, "particles", &body->particles,
                          &(struct key_output){.json = out.json});
    }
    if (particles || terrain) {
        out.except = "shape model size";
    }
    keys_write(&body_keys, body, &out);
}

static void put_joints(struct json_writer *json, const struct object *object)
{
    const struct model *model = object->body.model.asset->model;
    const struct model_link *links = model_items(model, model->links);
    json_open_object(json, "joints");
    for (size_t i = 0; i < model->links.count; i++) {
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
    }
    put_body(exporter, &object->body, object->terrain);
    keys_write(&look_keys, &object->look, &(struct key_output){.json = json, .context = exporter});
    export_asset(exporter, "groom", object->groom);
    if (object->own_lights > 0) {
        json_put_number(json, "own_lights", object->own_lights);
    }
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
        keys_write_object(&portal_keys, "surface", &portal, &(struct key_output){.json = json});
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
        put_body(exporter, &object->stand_in->body, false);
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
        json_put_floats(json, "groom_stretch", &object->groom_stretch, 1);
    }
    if (object->portal) {
        json_put_vector(json, "fitted_size", object->portal->fitted_size);
        json_put_vector(json, "fitted_scale", object->portal->fitted_scale);
        if (object->portal->style.active) {
            key_names.write(&(struct key){.name = "show_only"}, &object->portal->show_only,
                            &(struct key_output){.json = json});
        }
    }
    if (object->terrain || object->scatter) {
        export_outdoor_state(exporter, object);
    }
    json_close_object(json);
}
