// Which cameras there are, and where.
#include "daemon/unrealcv/cameras.h"

#define CLEARANCE 0.1 // Metres that moveto keeps from what is ahead.

bool ucv_list_cameras(struct ucv_call *call)
{
    const struct named_camera *entry = call->world->cameras;
    ucv_say(call->reply, "%s", entry ? "" : UCV_FIRST_CAMERA " ");
    for (; entry; entry = entry->hh.next) {
        ucv_say_name(call->reply, entry->name);
        ucv_say(call->reply, " ");
    }
    return true;
}

bool ucv_get_camera_pose(struct ucv_call *call)
{
    struct camera_spec spec;
    return ucv_camera_at(call, call->command->numbers[0], UCV_NO_SENSOR, &spec) &&
           ucv_camera_say_pose(call, &spec);
}

bool ucv_set_camera_pose(struct ucv_call *call)
{
    struct camera_spec spec;
    return ucv_camera_at(call, call->command->numbers[0], UCV_NO_SENSOR, &spec) &&
           ucv_camera_read_pose(call, &spec);
}

struct move {
    struct ucv_caller *caller;
    struct vec3 start, goal;
};

static void finish_move(struct ucv_reply *reply)
{
    const struct move *move = reply->state;
    struct ucv_call call = {.caller = move->caller,
                            .world =
                                ucv_port_world(move->caller->port, reply->session, &reply->error),
                            .reply = reply};
    double ahead = *(const float *)ucv_reply_pixels(reply, PASS_DEPTH);
    struct vec3 way = vec3_unit(vec3_sub(move->goal, move->start));
    struct vec3 stop = vec3_add(move->start, vec3_scale(way, fmax(ahead - CLEARANCE, 0)));
    struct camera_spec spec;
    struct affine pose;
    if (call.world && ucv_camera_at(&call, 0, UCV_NO_SENSOR, &spec) &&
        ucv_camera_pose(&call, &spec, &pose)) {
        affine_set_column(&pose, 3, ahead > 0 ? stop : move->goal);
        ucv_camera_move(&call, &spec, &pose);
    }
}

// The way is tried with a picture of one pixel, so that whatever can be seen is an obstacle.
bool ucv_move_camera(struct ucv_call *call)
{
    struct camera_spec spec;
    struct affine pose;
    if (call->command->numbers[0] != 0) {
        return ucv_fail(call, "MoveTo only supports the player camera with id 0");
    }
    if (!ucv_camera_at(call, 0, UCV_NO_SENSOR, &spec) || !ucv_camera_pose(call, &spec, &pose)) {
        return false;
    }
    struct move move = {.caller = call->caller,
                        .start = affine_column(&pose, 3),
                        .goal = ucv_from_location(call->command->numbers + 1)};
    struct vec3 way = vec3_sub(move.goal, move.start);
    if (vec3_length(way) < 1e-9) {
        return true;
    }
    struct placed_camera probe = {
        .camera = {.width = 1,
                   .height = 1,
                   .fx = 10,
                   .fy = 10,
                   .near = 1e-4,
                   .far = vec3_length(way) + CLEARANCE,
                   .pose = affine_looking_along(vec3_unit(way), move.start)}};
    call->reply->state = memory_copy(&move, sizeof move);
    call->reply->holds_back = true;
    return lens_prepare(&probe.camera, &call->reply->error) &&
           ucv_reply_capture(call->reply, call->caller->port->world_number, &probe, PASS_DEPTH,
                             finish_move);
}
