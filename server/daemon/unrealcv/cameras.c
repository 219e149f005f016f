#include "daemon/unrealcv/cameras.h"

#include "daemon/schema/read.h"

static void make_default(const char *name, struct vec3 position, struct camera_spec *spec)
{
    struct error unused;
    struct camera *camera = &spec->camera.camera;
    *spec = (struct camera_spec){.name = name};
    cJSON *keys = cJSON_CreateObject();
    cJSON_AddNumberToObject(keys, "width", UCV_WIDTH);
    cJSON_AddNumberToObject(keys, "height", UCV_HEIGHT);
    cJSON_AddNumberToObject(keys, "fov_x_deg", UCV_FOV_DEG);
    read_camera(keys, &spec->camera, &unused);
    cJSON_Delete(keys);
    camera->pose = ucv_camera_of_body(&affine_identity);
    affine_set_column(&camera->pose, 3, position);
    read_plain_zeros(&camera->pose);
}

bool ucv_camera_at(struct ucv_call *call, double id, const char *missing, struct camera_spec *spec)
{
    const struct named_camera *entry = call->world->cameras;
    if (!entry && id == 0) {
        make_default(UCV_FIRST_CAMERA, (struct vec3){0}, spec);
        return true;
    }
    for (int place = 0; entry && place < id; place++) {
        entry = entry->hh.next;
    }
    if (!entry) {
        return ucv_fail(call, "%s", missing);
    }
    *spec = (struct camera_spec){.name = entry->name, .camera = entry->camera};
    return true;
}

bool ucv_camera_store(struct ucv_call *call, const struct camera_spec *spec)
{
    return world_add_camera(call->world, spec, &call->reply->error);
}

bool ucv_camera_add(struct ucv_call *call, const char *name, struct vec3 position)
{
    struct camera_spec first, spec;
    make_default(name, position, &spec);
    return (call->world->cameras ||
            (ucv_camera_at(call, 0, UCV_NO_SENSOR, &first) && ucv_camera_store(call, &first))) &&
           ucv_camera_store(call, &spec);
}

bool ucv_camera_place(struct ucv_call *call, const struct camera_spec *spec,
                      struct placed_camera *placed)
{
    return state_place_camera(&(struct state){.world = call->world}, &spec->camera, placed,
                              &call->reply->error);
}

bool ucv_camera_pose(struct ucv_call *call, const struct camera_spec *spec, struct affine *pose)
{
    struct placed_camera placed;
    bool ok = ucv_camera_place(call, spec, &placed);
    *pose = ucv_body_of_camera(&placed.camera.pose);
    return ok;
}

bool ucv_camera_move(struct ucv_call *call, struct camera_spec *spec, const struct affine *pose)
{
    struct affine *own = &spec->camera.camera.pose, wanted = ucv_camera_of_body(pose);
    struct placed_camera parent;
    *own = affine_identity;
    if (!ucv_camera_place(call, spec, &parent)) {
        return false;
    }
    struct affine to_parent = affine_inverse(&parent.camera.pose);
    *own = affine_multiply(&to_parent, &wanted);
    read_plain_zeros(own);
    return ucv_camera_store(call, spec);
}

bool ucv_camera_say_pose(struct ucv_call *call, const struct camera_spec *spec)
{
    struct affine pose;
    bool ok = ucv_camera_pose(call, spec, &pose);
    ucv_say_pose(call, &pose);
    return ok;
}

bool ucv_camera_read_pose(struct ucv_call *call, struct camera_spec *spec)
{
    struct affine pose;
    bool ok = ucv_camera_pose(call, spec, &pose);
    ucv_read_pose(call, &pose);
    return ok && ucv_camera_move(call, spec, &pose);
}
