#include "render/targets.h"

#include <GLES3/gl31.h>
#include <string.h>

enum { SPARE_PIXELS = 4 << 20 }; // Kept in other sizes, at 16 bytes each.

static void drop_oldest(struct targets *targets)
{
    struct target *target = &targets->recent[--targets->count];
    glDeleteFramebuffers(1, &target->framebuffer);
    glDeleteRenderbuffers(TARGET_BUFFERS, target->buffers);
}

void targets_trim(struct targets *targets, int64_t pixels)
{
    int kept = 0;
    for (; kept < targets->count; kept++) {
        pixels -= (int64_t)targets->recent[kept].width * targets->recent[kept].height;
        if (pixels < 0) {
            break;
        }
    }
    while (targets->count > kept) {
        drop_oldest(targets);
    }
}

static struct target create(int width, int height)
{
    static const GLenum formats[] = {GL_RGBA8, GL_RG32UI, GL_DEPTH_COMPONENT32F};
    static const GLenum points[] = {GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1,
                                    GL_DEPTH_ATTACHMENT};
    struct target target = {.width = width, .height = height};
    glGenFramebuffers(1, &target.framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, target.framebuffer);
    glGenRenderbuffers(TARGET_BUFFERS, target.buffers);
    for (int i = 0; i < TARGET_BUFFERS; i++) {
        glBindRenderbuffer(GL_RENDERBUFFER, target.buffers[i]);
        glRenderbufferStorage(GL_RENDERBUFFER, formats[i], width, height);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, points[i], GL_RENDERBUFFER, target.buffers[i]);
    }
    return target;
}

bool targets_bind(struct targets *targets, int width, int height, struct error *err)
{
    struct target *recent = targets->recent;
    int place = 0;
    while (place < targets->count &&
           (recent[place].width != width || recent[place].height != height)) {
        place++;
    }
    if (place == targets->count) {
        targets_trim(targets, SPARE_PIXELS);
        if (targets->count == MOST_TARGETS) {
            drop_oldest(targets);
        }
        place = targets->count++;
        recent[place] = create(width, height);
        targets->created++;
    }
    struct target target = recent[place];
    memmove(recent + 1, recent, (size_t)place * sizeof *recent);
    recent[0] = target;
    glBindFramebuffer(GL_FRAMEBUFFER, target.framebuffer);
    glViewport(0, 0, width, height);
    return glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE ||
           error_fail(err, ERROR_RENDER_FAILED, "the driver cannot make a target of %dx%d", width,
                      height);
}
