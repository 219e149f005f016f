// UnrealCV's numbered cameras are the world's named ones, in the order in which they were added.
// A world with none has a default camera 0, which joins it when it is first changed.
#pragma once
#include "daemon/unrealcv/call.h"

enum { UCV_WIDTH = 640, UCV_HEIGHT = 480, UCV_FOV_DEG = 90 };

#define UCV_FIRST_CAMERA "PawnSensor"
#define UCV_NO_SENSOR "Invalid sensor id"

// A copy of the camera, for ucv_camera_store. `missing` is the error for an id that is not there.
bool ucv_camera_at(struct ucv_call *call, double id, const char *missing, struct camera_spec *spec);
bool ucv_camera_store(struct ucv_call *call, const struct camera_spec *spec);

// Adds a default camera with the next id.
bool ucv_camera_add(struct ucv_call *call, const char *name, struct vec3 position);

// In the world's frame, even if it has a parent. A pose is that of a body (see axes.h).
bool ucv_camera_place(struct ucv_call *call, const struct camera_spec *spec,
                      struct placed_camera *placed);
bool ucv_camera_pose(struct ucv_call *call, const struct camera_spec *spec, struct affine *pose);
bool ucv_camera_move(struct ucv_call *call, struct camera_spec *spec, const struct affine *pose);

// These carry out the command's ucv_say_pose or ucv_read_pose.
bool ucv_camera_say_pose(struct ucv_call *call, const struct camera_spec *spec);
bool ucv_camera_read_pose(struct ucv_call *call, struct camera_spec *spec);
