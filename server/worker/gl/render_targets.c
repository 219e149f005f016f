#include "worker/gl/render_targets.h"

#include <GLES3/gl31.h>

enum { SCRATCH_UNIT = 8, MOST_SHEETS = 96 };

struct sheet {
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

static GLenum format_of(const struct canvas *canvas, enum role role)
{
    return holds_light(role) && canvas->half_float_samples > 0 ? GL_RGBA16F
           : role == ROLE_LABELS                               ? GL_RG32UI
           : role == ROLE_DEPTH                                ? GL_DEPTH_COMPONENT32F
                                                               : GL_RGBA8;
}

static size_t bytes_of(const struct sheet *sheet)
{
    size_t texel = holds_light(sheet->role) || sheet->role == ROLE_LABELS ? 8 : 4;
    return texel * (size_t)sheet->width * (size_t)sheet->height *
           (sheet->multisampled ? CANVAS_SAMPLES : 1);
}

// What the driver lacks is stood in for, since an error would cost the worker its context.
static void create(const struct canvas *canvas, struct sheet *sheet)
{
    GLenum format = format_of(canvas, sheet->role);
    if (sheet->multisampled) {
        GLsizei samples = canvas->half_float_samples >= CANVAS_SAMPLES ? CANVAS_SAMPLES : 0;
        glGenRenderbuffers(1, &sheet->name);
        glBindRenderbuffer(GL_RENDERBUFFER, sheet->name);
        glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, sheet->width,
                                         sheet->height);
        return;
    }
    GLint filter = sheet->role == ROLE_DEPTH || sheet->role == ROLE_LABELS ? GL_NEAREST : GL_LINEAR;
    glGenTextures(1, &sheet->name);
    glActiveTexture(GL_TEXTURE0 + SCRATCH_UNIT);
    glBindTexture(GL_TEXTURE_2D, sheet->name);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, sheet->width, sheet->height);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

static GLuint find(struct canvas *canvas, struct sheet wanted)
{
    ARRAY_EACH (canvas->sheets, sheet) {
        if (sheet->role == wanted.role && sheet->width == wanted.width &&
            sheet->height == wanted.height && sheet->multisampled == wanted.multisampled) {
            sheet->used = canvas->picture;
            return sheet->name;
        }
    }
    wanted.used = canvas->picture;
    create(canvas, &wanted);
    canvas->created++;
    ARRAY_PUSH(canvas->sheets, wanted);
    return wanted.name;
}

static int compare_latest_first(const void *a, const void *b)
{
    return ORDER_OF(((const struct sheet *)b)->used, ((const struct sheet *)a)->used);
}

void canvas_begin_picture(struct canvas *canvas, size_t spare)
{
    ARRAY_SORT(canvas->sheets, compare_latest_first);
    size_t kept = 0, bytes = 0;
    ARRAY_EACH (canvas->sheets, sheet) {
        bool latest = sheet->used == canvas->picture;
        bytes += latest ? 0 : bytes_of(sheet);
        if (latest || (bytes <= spare && kept < MOST_SHEETS)) {
            canvas->sheets.items[kept++] = *sheet;
        } else {
            // A framebuffer that is not bound would keep the image's memory.
            glBindFramebuffer(GL_FRAMEBUFFER, canvas->framebuffers[sheet->multisampled]);
            (sheet->multisampled ? glDeleteRenderbuffers : glDeleteTextures)(1, &sheet->name);
        }
    }
    canvas->sheets.count = kept;
    canvas->makeshift = false;
    canvas->picture++;
}

void canvas_init(struct canvas *canvas, int half_float_samples)
{
    canvas->half_float_samples = half_float_samples;
    glGenFramebuffers(2, canvas->framebuffers);
}

void canvas_finish(struct canvas *canvas)
{
    canvas->picture++;
    canvas_begin_picture(canvas, 0);
    glDeleteFramebuffers(2, canvas->framebuffers);
    free(canvas->sheets.items);
}

void canvas_select(const struct layout *layout, unsigned attachments)
{
    GLenum buffers[ATTACH_DEPTH];
    GLsizei count = 1;
    for (int i = 0; i < ATTACH_DEPTH; i++) {
        buffers[i] = layout->roles[i] != ROLE_NONE && (attachments >> i & 1) ? points[i] : GL_NONE;
        count = buffers[i] != GL_NONE ? i + 1 : count;
    }
    glDrawBuffers(count, buffers);
}

void canvas_bind(struct canvas *canvas, const struct layout *layout)
{
    glBindFramebuffer(GL_FRAMEBUFFER, canvas->framebuffers[layout->multisampled]);
    for (int i = 0; i < ATTACHMENTS; i++) {
        struct sheet wanted = {layout->roles[i], layout->width, layout->height,
                               .multisampled = layout->multisampled};
        GLuint name = wanted.role == ROLE_NONE ? 0 : find(canvas, wanted);
        if (layout->multisampled) {
            glFramebufferRenderbuffer(GL_FRAMEBUFFER, points[i], GL_RENDERBUFFER, name);
        } else {
            glFramebufferTexture2D(GL_FRAMEBUFFER, points[i], GL_TEXTURE_2D, name, 0);
        }
    }
    canvas_select(layout, ~0u);
    glViewport(0, 0, layout->width, layout->height);
    canvas->makeshift |= holds_light(layout->roles[ATTACH_COLOR]) &&
                         canvas->half_float_samples < (layout->multisampled ? CANVAS_SAMPLES : 1);
    canvas->incomplete |= glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE;
}

void canvas_resolve(struct canvas *canvas, const struct layout *layout, bool with_depth)
{
    struct layout single = *layout;
    single.multisampled = false;
    canvas_bind(canvas, &single);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, canvas->framebuffers[1]);
    for (int i = 0; i < ATTACHMENTS; i++) {
        bool depth = i == ATTACH_DEPTH;
        if (layout->roles[i] != ROLE_NONE && (with_depth || !depth)) {
            glReadBuffer(depth ? GL_NONE : points[i]);
            canvas_select(layout, 1u << i);
            glBlitFramebuffer(0, 0, layout->width, layout->height, 0, 0, layout->width,
                              layout->height, depth ? GL_DEPTH_BUFFER_BIT : GL_COLOR_BUFFER_BIT,
                              GL_NEAREST);
        }
    }
    glBindFramebuffer(GL_FRAMEBUFFER, canvas->framebuffers[0]);
}

void canvas_read(struct canvas *canvas, int unit, enum role role, int width, int height)
{
    GLuint name = find(canvas, (struct sheet){.role = role, .width = width, .height = height});
    glActiveTexture(GL_TEXTURE0 + (GLenum)unit);
    glBindTexture(GL_TEXTURE_2D, name);
    glBindSampler((GLuint)unit, 0);
}

int canvas_set_source(int attachment)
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

void canvas_download(int width, int first_row, int rows, int words, void *pixels)
{
    GLenum format = words == 1 ? GL_RGBA : words == 2 ? GL_RG_INTEGER : GL_RGBA_INTEGER;
    glReadPixels(0, first_row, width, rows, format, words == 1 ? GL_UNSIGNED_BYTE : GL_UNSIGNED_INT,
                 pixels);
}

unsigned canvas_keep(struct canvas *canvas, enum role from, enum role to, int width, int height)
{
    GLuint drawn = find(canvas, (struct sheet){.role = from, .width = width, .height = height});
    GLuint spare = find(canvas, (struct sheet){.role = to, .width = width, .height = height});
    ARRAY_EACH (canvas->sheets, sheet) {
        if (!sheet->multisampled && (sheet->name == drawn || sheet->name == spare)) {
            sheet->role = sheet->name == drawn ? to : from;
        }
    }
    return drawn;
}
