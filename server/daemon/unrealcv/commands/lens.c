// A camera's size, field of view and projection.
#include "core/base/words.h"
#include "daemon/unrealcv/cameras.h"

#define NO_CAMERA "Argument Invalid" // What UnrealCV says for fov and size.

static bool find(struct ucv_call *call, const char *missing, struct camera_spec *spec)
{
    return ucv_camera_at(call, call->command->numbers[0], missing, spec);
}

static bool check_lens(struct ucv_call *call, const struct camera *camera)
{
    return !lens_is_wide(camera) ||
           ucv_fail(call, "The camera's lens is '%s'; set its projection_type first",
                    words_at(LENS_NAMES, camera->lens.kind).text);
}

// The one that the camera's lens uses is brought up to date, as any client may have changed it.
static struct ucv_widths *widths_of(struct ucv_call *call, const struct camera_spec *spec)
{
    const struct camera *camera = &spec->camera.camera;
    struct ucv_widths *widths = ucv_port_widths(call->caller->port, call->world, spec->name);
    if (camera_is_orthographic(camera)) {
        widths->ortho_metres = camera->width / camera->fx;
    } else if (!lens_is_wide(camera)) {
        widths->fov_deg = atan(camera->width / 2.0 / camera->fx) * 360 / M_PI;
    }
    return widths;
}

static void zoom(struct camera *camera, double fx)
{
    camera->fy = fx * (camera->fy / camera->fx);
    camera->skew = fx * (camera->skew / camera->fx);
    camera->fx = fx;
}

static bool store(struct ucv_call *call, struct camera_spec *spec)
{
    return lens_prepare(&spec->camera.camera, &call->reply->error) && ucv_camera_store(call, spec);
}

// `wanted` is a changed copy of the camera's widths.
static bool store_widths(struct ucv_call *call, struct camera_spec *spec, struct ucv_widths wanted)
{
    struct camera *camera = &spec->camera.camera;
    zoom(camera, camera_is_orthographic(camera)
                     ? camera->width / wanted.ortho_metres
                     : camera->width / 2.0 / tan(wanted.fov_deg * M_PI / 360));
    if (!store(call, spec)) {
        return false;
    }
    struct ucv_widths *widths = widths_of(call, spec);
    widths->fov_deg = wanted.fov_deg;
    widths->ortho_metres = wanted.ortho_metres;
    return true;
}

bool ucv_get_fov(struct ucv_call *call)
{
    struct camera_spec spec;
    const struct camera *camera = &spec.camera.camera;
    if (!find(call, NO_CAMERA, &spec)) {
        return false;
    }
    ucv_say(call->reply, "%.*f", call->variant,
            lens_is_wide(camera) ? camera->width / camera->fx * 180 / M_PI
                                 : widths_of(call, &spec)->fov_deg);
    return true;
}

bool ucv_set_fov(struct ucv_call *call)
{
    struct camera_spec spec;
    if (!find(call, NO_CAMERA, &spec) || !check_lens(call, &spec.camera.camera)) {
        return false;
    }
    struct ucv_widths wanted = *widths_of(call, &spec);
    wanted.fov_deg = call->command->numbers[1];
    return wanted.fov_deg >= 0.001 && wanted.fov_deg <= 179.999
               ? store_widths(call, &spec, wanted)
               : ucv_fail(call, "The fov must be from 0.001 to 179.999 degrees, not %g",
                          wanted.fov_deg);
}

bool ucv_set_ortho_width(struct ucv_call *call)
{
    struct camera_spec spec;
    if (!find(call, UCV_NO_SENSOR, &spec) || !check_lens(call, &spec.camera.camera)) {
        return false;
    }
    struct ucv_widths wanted = *widths_of(call, &spec);
    wanted.ortho_metres = call->command->numbers[1] / UCV_CM_PER_METRE;
    return wanted.ortho_metres >= 1e-6
               ? store_widths(call, &spec, wanted)
               : ucv_fail(call, "The ortho_width must be at least 0.0001 cm, not %g",
                          call->command->numbers[1]);
}

bool ucv_set_projection(struct ucv_call *call)
{
    const char *mode = call->command->words[0];
    int kind = strcasecmp(mode, "orthographic") == 0 ? LENS_ORTHOGRAPHIC : LENS_PINHOLE;
    struct camera_spec spec;
    struct camera *camera = &spec.camera.camera;
    if (!find(call, UCV_NO_SENSOR, &spec)) {
        return false;
    }
    if (kind == LENS_PINHOLE && strcasecmp(mode, "perspective") != 0) {
        return ucv_fail(call,
                        "Can not support camera mode %.500s, available options are perspective and "
                        "orthographic",
                        mode);
    }
    if (kind == camera->lens.kind) {
        return true;
    }
    struct ucv_widths wanted = *widths_of(call, &spec);
    if (lens_is_wide(camera)) {
        camera->fy = camera->fx;
        camera->cy = (camera->height - 1) / 2.0;
    }
    camera->lens = (struct lens){.kind = kind};
    return store_widths(call, &spec, wanted);
}

bool ucv_get_size(struct ucv_call *call)
{
    struct camera_spec spec;
    if (!find(call, NO_CAMERA, &spec)) {
        return false;
    }
    ucv_say(call->reply, "%d %d", spec.camera.camera.width, spec.camera.camera.height);
    return true;
}

// The horizontal view and the shape of a pixel stay, so the vertical view follows the height.
bool ucv_set_size(struct ucv_call *call)
{
    double width = call->command->numbers[1], height = call->command->numbers[2];
    struct camera_spec spec;
    struct camera *camera = &spec.camera.camera;
    if (!find(call, NO_CAMERA, &spec) || !check_lens(call, camera)) {
        return false;
    }
    if (fmin(width, height) < 1 || fmax(width, height) > LIMIT_IMAGE_SIDE ||
        width * height > LIMIT_IMAGE_PIXELS) {
        return ucv_fail(call,
                        "A picture has 1 to %d pixels a side and at most %d in all, not %.0fx%.0f",
                        LIMIT_IMAGE_SIDE, LIMIT_IMAGE_PIXELS, width, height);
    }
    double factor = width / camera->width;
    zoom(camera, camera->fx * factor);
    camera->cx = (width - 1) / 2 + (camera->cx - (camera->width - 1) / 2.0) * factor;
    camera->cy = (height - 1) / 2 + (camera->cy - (camera->height - 1) / 2.0) * factor;
    camera->width = (int)width;
    camera->height = (int)height;
    return store(call, &spec);
}
