#include "worker/gl/render_targets.h"

#include "worker/gl/driver/api.h"

enum { SCRATCH_UNIT = 8, MOST_TARGETS = 96 };

struct render_target {
    enum role role;
    int width, height;
    bool multisampled; // Then it is a renderbuffer, and otherwise a texture.
    GLuint name;
    uint64_t used; // In this picture, last.
};

static const GLenum points[ATTACHMENTS] = {GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1,
                                           GL_COLOR_ATTACHMENT2, GL_DEPTH_ATTACHMENT};

static bool holds_light(enum role role)
{
    return role >= ROLE_PORTAL_TEXTURE ? (role - ROLE_PORTAL_TEXTURE) % 2 : role >= ROLE_LIGHT;
}

static GLenum format_of(const struct render_targets *targets, enum role role)
{
    return holds_light(role) && targets->half_float_samples > 0 ? GL_RGBA16F
           : role == ROLE_LABELS                                ? GL_RG32UI
           : role == ROLE_NEAREST                               ? GL_RGBA32UI
           : role == ROLE_PLACES                                ? GL_RG32F
           : role == ROLE_DEPTH                                 ? GL_DEPTH_COMPONENT32F
                                                                : GL_RGBA8;
}

static size_t bytes_of(const struct render_target *target)
{
    enum role role = target->role;
    bool wide = holds_light(role) || role == ROLE_LABELS || role == ROLE_PLACES;
    size_t texel = role == ROLE_NEAREST ? 16 : wide ? 8 : 4;
    return texel * (size_t)target->width * (size_t)target->height *
           (target->multisampled ? TARGETS_SAMPLES : 1);
}

// What the driver lacks is stood in for, since an error would cost the worker its context.
static void create(const struct render_targets *targets, struct render_target *target)
{
    GLenum format = format_of(targets, target->role);
    if (target->multisampled) {
        GLsizei samples = targets->half_float_samples >= TARGETS_SAMPLES ? TARGETS_SAMPLES : 0;
        glGenRenderbuffers(1, &target->name);
        glBindRenderbuffer(GL_RENDERBUFFER, target->name);
        glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, target->width,
                                         target->height);
        return;
    }
    GLint filter = format == GL_RGBA16F || format == GL_RGBA8 ? GL_LINEAR : GL_NEAREST;
    glGenTextures(1, &target->name);
    glActiveTexture(GL_TEXTURE0 + SCRATCH_UNIT);
    glBindTexture(GL_TEXTURE_2D, target->name);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, target->width, target->height);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

static GLuint find(struct render_targets *targets, struct render_target wanted)
{
    ARRAY_EACH (targets->images, target) {
        if (target->role == wanted.role && target->width == wanted.width &&
            target->height == wanted.height && target->multisampled == wanted.multisampled) {
            target->used = targets->picture;
            return target->name;
        }
    }
    wanted.used = targets->picture;
    create(targets, &wanted);
    targets->created++;
    ARRAY_PUSH(targets->images, wanted);
    return wanted.name;
}

static int compare_latest_first(const void *a, const void *b)
{
    return ORDER_OF(((const struct render_target *)b)->used,
                    ((const struct render_target *)a)->used);
}

void targets_begin_picture(struct render_targets *targets, size_t spare)
{
    ARRAY_SORT(targets->images, compare_latest_first);
    size_t kept = 0, bytes = 0;
    ARRAY_EACH (targets->images, target) {
        bool latest = target->used == targets->picture;
        bytes += latest ? 0 : bytes_of(target);
        if (latest || (bytes <= spare && kept < MOST_TARGETS)) {
            targets->images.items[kept++] = *target;
        } else {
            // A framebuffer that is not bound would keep the image's memory.
            glBindFramebuffer(GL_FRAMEBUFFER, targets->framebuffers[target->multisampled]);
            (target->multisampled ? glDeleteRenderbuffers : glDeleteTextures)(1, &target->name);
        }
    }
    targets->images.count = kept;
    targets->makeshift = false;
    targets->picture++;
}

void targets_init(struct render_targets *targets, int half_float_samples)
{
    targets->half_float_samples = half_float_samples;
    glGenFramebuffers(2, targets->framebuffers);
}

void targets_release(struct render_targets *targets)
{
    targets->picture++;
    targets_begin_picture(targets, 0);
}

void targets_finish(struct render_targets *targets)
{
    targets_release(targets);
    glDeleteFramebuffers(2, targets->framebuffers);
    free(targets->images.items);
}

void targets_select(const struct layout *layout, unsigned attachments)
{
    GLenum buffers[ATTACH_DEPTH];
    GLsizei count = 1;
    for (int i = 0; i < ATTACH_DEPTH; i++) {
        buffers[i] = layout->roles[i] != ROLE_NONE && (attachments >> i & 1) ? points[i] : GL_NONE;
        count = buffers[i] != GL_NONE ? i + 1 : count;
    }
    glDrawBuffers(count, buffers);
}

void targets_bind(struct render_targets *targets, const struct layout *layout)
{
    glBindFramebuffer(GL_FRAMEBUFFER, targets->framebuffers[layout->multisampled]);
    for (int i = 0; i < ATTACHMENTS; i++) {
        struct render_target wanted = {.role = layout->roles[i],
                                       .width = layout->width,
                                       .height = layout->height,
                                       .multisampled = layout->multisampled};
        GLuint name = wanted.role == ROLE_NONE ? 0 : find(targets, wanted);
        if (layout->multisampled) {
            glFramebufferRenderbuffer(GL_FRAMEBUFFER, points[i], GL_RENDERBUFFER, name);
        } else {
            glFramebufferTexture2D(GL_FRAMEBUFFER, points[i], GL_TEXTURE_2D, name, 0);
        }
    }
    targets_select(layout, ~0u);
    glViewport(0, 0, layout->width, layout->height);
    targets->makeshift |=
        holds_light(layout->roles[ATTACH_COLOR]) &&
        targets->half_float_samples < (layout->multisampled ? TARGETS_SAMPLES : 1);
    targets->incomplete |= glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE;
}

void targets_resolve(struct render_targets *targets, const struct layout *layout, bool with_depth)
{
    struct layout single = *layout;
    single.multisampled = false;
    targets_bind(targets, &single);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, targets->framebuffers[1]);
    for (int i = 0; i < ATTACHMENTS; i++) {
        bool depth = i == ATTACH_DEPTH;
        if (layout->roles[i] != ROLE_NONE && (with_depth || !depth)) {
            glReadBuffer(depth ? GL_NONE : points[i]);
            targets_select(layout, 1u << i);
            glBlitFramebuffer(0, 0, layout->width, layout->height, 0, 0, layout->width,
                              layout->height, depth ? GL_DEPTH_BUFFER_BIT : GL_COLOR_BUFFER_BIT,
                              GL_NEAREST);
        }
    }
    glBindFramebuffer(GL_FRAMEBUFFER, targets->framebuffers[0]);
}

unsigned targets_read(struct render_targets *targets, int unit, enum role role, int width,
                      int height)
{
    GLuint name =
        find(targets, (struct render_target){.role = role, .width = width, .height = height});
    glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
    glBindTexture(GL_TEXTURE_2D, name);
    glBindSampler((GLuint)unit, 0);
    return name;
}

int targets_set_source(int attachment)
{
    glReadBuffer(points[attachment]);
    if (attachment != ATTACH_LABELS) {
        return 1;
    }
    // Every driver can give four channels, and most can give just the two.
    GLint format = 0, type = 0;
    glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_FORMAT, &format);
    glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_TYPE, &type);
    return format == GL_RG_INTEGER && type == GL_UNSIGNED_INT ? 2 : 4;
}

void targets_download(int width, int first_row, int rows, int words, void *pixels)
{
    GLenum format = words == 1 ? GL_RGBA : words == 2 ? GL_RG_INTEGER : GL_RGBA_INTEGER;
    glReadPixels(0, first_row, width, rows, format, words == 1 ? GL_UNSIGNED_BYTE : GL_UNSIGNED_INT,
                 pixels);
}

unsigned targets_keep(struct render_targets *targets, enum role from, enum role to, int width,
                      int height)
{
    GLuint drawn =
        find(targets, (struct render_target){.role = from, .width = width, .height = height});
    GLuint spare =
        find(targets, (struct render_target){.role = to, .width = width, .height = height});
    ARRAY_EACH (targets->images, target) {
        if (!target->multisampled && (target->name == drawn || target->name == spare)) {
            target->role = target->name == drawn ? to : from;
        }
    }
    return drawn;
}
