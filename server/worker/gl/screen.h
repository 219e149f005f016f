// Passes that cover the whole picture: the background, and the effects that follow the meshes.
#pragma once
#include "worker/gl/renderer.h"

struct screen {
    struct gl_renderer *gl;
    const struct camera *camera;
    const struct camera *whole; // The curved lens of which that is a face, or NULL.
    const struct quality *quality;
    bool no_environment;
};

// True if the background is one colour that a clear can set; then `color` is it, for the target.
bool screen_plain_background(const struct screen *screen, bool hdr, float color[4]);

// Draws into the bound layout wherever nothing has been drawn.
void screen_draw_background(const struct screen *screen, const struct variant *light);

// Each of these reads the image `from`, and returns the role of its result, which it leaves bound.
enum role screen_add_nearby_light(const struct screen *screen, enum role from);
enum role screen_accumulate(const struct screen *screen, enum role from, int sample);
enum role screen_finish(const struct screen *screen, enum role from);
enum role screen_smooth(const struct screen *screen, enum role from);

// Turns ROLE_PICTURE back into light, times `exposure`.
enum role screen_decode(const struct screen *screen, double exposure);
