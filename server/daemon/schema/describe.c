#include "daemon/schema/describe.h"

#include <float.h>
#include <stdio.h>

#include "core/base/words.h"
#include "daemon/world/scatter.h"
#include "daemon/world/terrain.h"

static double shortest(float value)
{
    for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, value);
        double decimal = strtod(text, NULL);
        if ((float)decimal == value) {
            return decimal;
        }
    }
    return value;
}

void describe_floats(struct json_writer *json, const char *key, const float *values, int count)
{
    if (count == 1) {
        json_put_number(json, key, shortest(*values));
        return;
    }
    json_open_list(json, key);
    for (int i = 0; i < count; i++) {
        json_put_number(json, NULL, shortest(values[i]));
    }
    json_close_list(json);
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
void describe_tree(struct json_writer *json, const char *key, const cJSON *tree)
{
    bool keyed = cJSON_IsObject(tree);
    if (keyed || cJSON_IsArray(tree)) {
        (keyed ? json_open_object : json_open_list)(json, key);
        for (const cJSON *child = tree->child; child; child = child->next) {
            describe_tree(json, child->string, child);
        }
        (keyed ? json_close_object : json_close_list)(json);
    } else if (cJSON_IsBool(tree)) {
        json_put_bool(json, key, cJSON_IsTrue(tree));
    } else if (cJSON_IsNumber(tree)) {
        json_put_number(json, key, tree->valuedouble);
    } else {
        json_put_text(json, key, cJSON_GetStringValue(tree));
    }
}

static void describe_lens(struct json_writer *json, const struct camera *camera)
{
    const struct lens *lens = &camera->lens;
    if (lens->kind != LENS_PINHOLE) {
        json_put_text(json, "lens", words_at(LENS_NAMES, lens->kind).text);
    }
    if (lens->coefficient_count > 0) {
        json_put_numbers(json, "distortion", lens->coefficients, lens->coefficient_count);
    }
    if (lens->max_angle_deg > 0) {
        json_put_number(json, "max_angle_deg", lens->max_angle_deg);
    }
    if (lens->kind == LENS_LIDAR) {
        json_put_numbers(json, "elevations_deg", lens->elevations_deg, camera->height);
    }
    if (camera->baseline > 0) {
        json_put_number(json, "baseline", camera->baseline);
    }
}

static void describe_optics(struct json_writer *json, const struct camera *camera)
{
    json_put_number(json, "width", camera->width);
    json_put_number(json, "height", camera->height);
    json_open_list(json, "K");
    json_put_vector(json, NULL, (struct vec3){camera->fx, camera->skew, camera->cx});
    json_put_vector(json, NULL, (struct vec3){0, camera->fy, camera->cy});
    json_put_vector(json, NULL, (struct vec3){0, 0, 1});
    json_close_list(json);
    json_put_pose(json, "pose", &camera->pose);
    json_put_number(json, "near", camera->near);
    json_put_number(json, "far", camera->far);
    describe_lens(json, camera);
}

void describe_camera(struct json_writer *json, const char *key, const struct camera *camera)
{
    json_open_object(json, key);
    describe_optics(json, camera);
    json_close_object(json);
}

void describe_cameras(struct json_writer *json, const struct named_camera *cameras)
{
    json_open_object(json, "cameras");
    for (const struct named_camera *entry = cameras; entry; entry = entry->hh.next) {
        json_open_object(json, entry->name);
        describe_optics(json, &entry->camera.camera);
        if (entry->camera.parent[0]) {
            json_put_text(json, "parent", entry->camera.parent);
        }
        if (entry->camera.link[0]) {
            json_put_text(json, "link", entry->camera.link);
        }
        json_close_object(json);
    }
    json_close_object(json);
}

void describe_device(struct json_writer *json, const char *key, const struct device_info *device)
{
    json_open_object(json, key);
    json_put_number(json, "index", device->index >= 0 ? (double)device->index : NAN);
    json_put_text(json, "name", device->name);
    json_put_text(json, "version", device->version);
    json_put_bool(json, "software", device->software);
    json_close_object(json);
}

void describe_object(struct json_writer *json, const char *key, const struct object *object,
                     bool with_parts)
{
    json_open_object(json, key);
    json_put_text(json, "name", object->name);
    json_put_number(json, "id", object->id);
    json_put_text(json, "label", object->label);
    json_put_bool(json, "visible", object->look.visible);
    json_put_number(json, "meshes", body_meshes(&object->body));
    json_put_pose(json, "pose", &object->body.pose);
    json_put_vector(json, "scale", object->body.scale);
    struct box bounds = object_bounds(object);
    if (object->terrain) {
        json_put_bool(json, "terrain", true);
    } else if (object->scatter) {
        json_put_number(json, "reserved", object->scatter->reserved);
    }
    json_put_box(json, "bounds", bounds);
    const struct model *model = object->body.model.asset->model;
    const struct model_clip *clips = model_items(model, model->clips);
    json_open_list(json, "clips");
    for (size_t i = 0; i < model->clips.count; i++) {
        json_open_object(json, NULL);
        json_put_text(json, "name", model_text(model, clips[i].name));
        json_put_number(json, "duration_s", clips[i].duration);
        json_close_object(json);
    }
    json_close_list(json);
    if (with_parts) {
        json_open_list(json, "parts");
        for (int i = 0; object->terrain && i < object->terrain->layer_count; i++) {
            json_put_text(json, NULL, object->terrain->layers[i].name);
        }
        for (uint32_t i = 0; !object->terrain && i < model_piece_count(model); i++) {
            json_put_text(json, NULL, model_piece_name(model, i));
        }
        if (object->groom) {
            json_put_text(json, NULL, "hair");
        }
        json_close_list(json);
    }
    json_close_object(json);
}
