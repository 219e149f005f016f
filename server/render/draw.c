#include "render/draw.h"

#include <GLES3/gl31.h>

#include "base/srgb.h"

// Culling works through this many surviving triangles at a time, which bounds its memory.
enum { GROUP_SURVIVORS = 1 << 20 };

// A software rasteriser keeps half a kilobyte for each triangle until it is flushed.
enum { FLUSH_TRIANGLES = 4096 };

struct draw_call {
    enum {
        CALL_WHOLE,  // Whole meshes, instanced.
        CALL_CULLED, // A range of the culler's survivors, and later of its indices.
        CALL_PIECES, // A range of the clipper's vertices.
    } kind;
    const struct item *item; // The first.
    uint32_t first_instance, instances;
    struct cull_range range;
};

struct draw_state {
    struct drawer *drawer;
    const struct drawing *drawing;
    float suns[LIMIT_LIGHTS][2][3];
    GLuint program;
};

void drawer_init(struct drawer *drawer)
{
    glGenVertexArrays(1, &drawer->vertex_array);
    glBindVertexArray(drawer->vertex_array);
    attributes_declare();
    glGenBuffers(BUFFER_COUNT, drawer->buffers);
    glGenTextures(1, &drawer->plane_texture);
    glActiveTexture(GL_TEXTURE1);
    glBindTexture(GL_TEXTURE_2D, drawer->plane_texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glActiveTexture(GL_TEXTURE0);
    glDisable(GL_DITHER);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_GEQUAL);
}

void drawer_finish(struct drawer *drawer)
{
    glDeleteVertexArrays(1, &drawer->vertex_array);
    glDeleteBuffers(BUFFER_COUNT, drawer->buffers);
    glDeleteTextures(1, &drawer->plane_texture);
    programs_finish(&drawer->programs);
    cull_release(&drawer->culler);
    clip_finish(&drawer->clipper);
    free(drawer->instances.items);
    free(drawer->calls.items);
}

// Row 0 of the target is the picture's top row, so nothing needs flipping when it is read.
static struct instance describe_instance(const struct item *item, const struct camera *camera)
{
    struct instance instance = {.stretch = item->record->stretch, .first_plane = item->first_plane};
    memcpy(instance.origin, item->origin, sizeof instance.origin);
    struct affine projection = item_projection(item, camera, item->anchor);
    for (int column = 0; column < 4; column++) {
        struct vec3 v = affine_column(&projection, column);
        instance.clip[0][column] = (float)((2 * v.x + v.z) / camera->width - v.z);
        instance.clip[1][column] = (float)((2 * v.y + v.z) / camera->height - v.z);
        instance.clip[2][column] = (float)v.z;
    }
    struct affine normals = affine_for_normals(&item->to_camera);
    double largest = 1e-300;
    for (int i = 0; i < 9; i++) {
        largest = MAX(largest, fabs(normals.m[i % 3][i / 3]));
    }
    for (int i = 0; i < 9; i++) {
        instance.normal_columns[i / 3][i % 3] = (float)(normals.m[i % 3][i / 3] / largest);
    }
    bool painted = item->record->flags & RECORD_PAINTED;
    memcpy(instance.color, painted ? item->record->color : item->mesh->material->color,
           sizeof instance.color);
    return instance;
}

static void fill_buffer(const struct drawer *drawer, enum drawer_buffer buffer, const void *data,
                        size_t size)
{
    if (size > 0) {
        GLenum target = buffer == BUFFER_INDICES ? GL_ELEMENT_ARRAY_BUFFER : GL_ARRAY_BUFFER;
        glBindBuffer(target, drawer->buffers[buffer]);
        glBufferData(target, (GLsizeiptr)size, data, GL_STREAM_DRAW);
    }
}

#define FILL_BUFFER(drawer, buffer, array) \
    fill_buffer(drawer, buffer, (array).items, (array).count * sizeof *(array).items)

static void upload_planes(struct ties *ties)
{
    size_t rows = (ties->planes.count + PLANE_COLUMNS - 1) / PLANE_COLUMNS;
    if (rows > 0) {
        ARRAY_RESERVE(ties->planes, rows * PLANE_COLUMNS);
        glActiveTexture(GL_TEXTURE1);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, PLANE_COLUMNS, (GLsizei)rows, 0, GL_RGBA,
                     GL_FLOAT, ties->planes.items);
        glActiveTexture(GL_TEXTURE0);
    }
}

static void aim_suns(struct draw_state *state)
{
    const struct environment *environment = state->drawing->environment;
    const struct affine *pose = &state->drawing->camera->pose;
    for (uint32_t i = 0; i < environment->sun_count; i++) {
        const struct sun *sun = &environment->suns[i];
        for (int axis = 0; axis < 3; axis++) {
            state->suns[i][0][axis] = (float)-vec3_dot(affine_column(pose, axis), sun->direction);
            state->suns[i][1][axis] = (float)(sun->irradiance[axis] / M_PI);
        }
    }
}

static unsigned features_of(const struct item *item, const struct drawing *drawing)
{
    const struct mesh *mesh = item->mesh;
    unsigned features =
        (drawing->labels ? FEATURE_LABELS : 0) | (item->planar ? FEATURE_PLANES : 0);
    if (!drawing->color) {
        return features;
    }
    if (item->record->flags & RECORD_PAINTED) {
        return features | FEATURE_COLOR | FEATURE_LIT;
    }
    return features | FEATURE_COLOR | (mesh->material->unlit ? 0 : FEATURE_LIT) |
           (mesh->texture ? FEATURE_TEXTURED : 0) |
           (mesh->color_buffer ? FEATURE_VERTEX_COLORS : 0);
}

static bool use_program(struct draw_state *state, unsigned features, struct error *err)
{
    const struct environment *environment = state->drawing->environment;
    unsigned suns = features & FEATURE_LIT ? environment->sun_count : 0;
    GLuint program = programs_get(&state->drawer->programs, features, suns, err);
    if (program && program != state->program) {
        state->program = program;
        glUseProgram(program);
        glUniform1f(UNIFORM_NEAR, (float)state->drawing->camera->near);
        if (features & FEATURE_LIT) {
            glUniform3fv(UNIFORM_AMBIENT, 1, environment->ambient);
        }
        if (suns > 0) {
            glUniform3fv(UNIFORM_SUNS, 2 * (GLsizei)suns, &state->suns[0][0][0]);
        }
    }
    return program != 0;
}

static bool set_style(struct draw_state *state, const struct item *item, struct error *err)
{
    const struct mesh *mesh = item->mesh;
    unsigned features = features_of(item, state->drawing);
    if (!use_program(state, features, err)) {
        return false;
    }
    if (features & FEATURE_TEXTURED) {
        state->drawer->uploads +=
            models_bind_texture(state->drawing->models, item->model, mesh->texture);
    }
    (mesh->color_buffer ? glEnableVertexAttribArray : glDisableVertexAttribArray)(ATTRIBUTE_COLOR);
    (item->one_sided ? glEnable : glDisable)(GL_CULL_FACE);
    glFrontFace(item->mirrored ? GL_CCW : GL_CW); // The picture is upside down to the driver.
    return true;
}

static bool issue(struct draw_state *state, const struct draw_call *call, struct error *err)
{
    const GLuint *buffers = state->drawer->buffers;
    const struct mesh *mesh = call->item->mesh;
    if (call->range.count == 0) {
        return true;
    }
    if (!set_style(state, call->item, err)) {
        return false;
    }
    bool pieces = call->kind == CALL_PIECES;
    glBindVertexBuffer(BINDING_VERTICES, pieces ? buffers[BUFFER_PIECES] : mesh->vertex_buffer, 0,
                       sizeof(struct vertex));
    glBindVertexBuffer(BINDING_COLORS, pieces ? buffers[BUFFER_PIECE_COLORS] : mesh->color_buffer,
                       0, sizeof(struct vertex_color));
    glBindVertexBuffer(BINDING_INSTANCES, buffers[BUFFER_INSTANCES],
                       (GLintptr)(call->first_instance * sizeof(struct instance)),
                       sizeof(struct instance));
    if (pieces) {
        glDrawArrays(GL_TRIANGLES, (GLint)call->range.first, (GLsizei)call->range.count);
        return true;
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER,
                 call->kind == CALL_CULLED ? buffers[BUFFER_INDICES] : mesh->index_buffer);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes the offset as a pointer.
    const void *offset = (const void *)(call->range.first * sizeof(uint32_t));
    glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)call->range.count, GL_UNSIGNED_INT, offset,
                            (GLsizei)call->instances);
    return true;
}

static bool flush_calls(struct draw_state *state, struct error *err)
{
    struct drawer *drawer = state->drawer;
    ARRAY_EACH (drawer->calls, call) {
        if (call->kind == CALL_CULLED) {
            call->range = cull_emit(&drawer->culler, call->item->mesh, call->range);
        }
    }
    FILL_BUFFER(drawer, BUFFER_INSTANCES, drawer->instances);
    FILL_BUFFER(drawer, BUFFER_INDICES, drawer->culler.indices);
    FILL_BUFFER(drawer, BUFFER_PIECES, drawer->clipper.vertices);
    FILL_BUFFER(drawer, BUFFER_PIECE_COLORS, drawer->clipper.colors);
    bool ok = true;
    size_t queued = 0;
    ARRAY_EACH (drawer->calls, call) {
        ok = ok && issue(state, call, err);
        queued += call->range.count / 3 * call->instances;
        if (drawer->software && queued >= FLUSH_TRIANGLES) {
            glFlush();
            queued = 0;
        }
    }
    drawer->calls.count = drawer->instances.count = 0;
    drawer->clipper.vertices.count = drawer->clipper.colors.count = 0;
    cull_end_group(&drawer->culler);
    return ok;
}

// For the latest instance.
static void add_call(struct drawer *drawer, const struct item *item, int kind,
                     struct cull_range range)
{
    ARRAY_PUSH(drawer->calls,
               (struct draw_call){kind, item, (uint32_t)drawer->instances.count - 1, 1, range});
}

static void add_clipped(struct drawer *drawer, const struct item *item, const struct camera *camera)
{
    struct clipper *clipper = &drawer->clipper;
    size_t first_vertex = clipper->vertices.count;
    clip_item(clipper, item, camera);

    const uint32_t *triangles = model_items(item->mesh->model, item->mesh->source->triangles);
    struct cull_range range = cull_sift(&drawer->culler, item);
    struct survivor *survivors = drawer->culler.survivors.items + range.first;
    size_t spared = 0;
    for (size_t i = 0; i < range.count; i++) {
        survivors[spared] = survivors[i];
        spared += clip_spares(clipper, &triangles[3 * (size_t)survivors[i].triangle]);
    }
    add_call(drawer, item, CALL_CULLED, (struct cull_range){range.first, spared});

    struct instance for_pieces = drawer->instances.items[drawer->instances.count - 1];
    for_pieces.stretch = 0;
    memset(for_pieces.origin, 0, sizeof for_pieces.origin);
    ARRAY_PUSH(drawer->instances, for_pieces);
    add_call(drawer, item, CALL_PIECES,
             (struct cull_range){first_vertex, clipper->vertices.count - first_vertex});
}

// `place` is in the sequence. An item that `follows` another of its batch can share its call.
static void add_item(struct drawer *drawer, const struct drawing *drawing, uint32_t place,
                     bool follows)
{
    const struct item *item = drawing->batches->sequence.items[place];
    if (!item->mesh->vertex_buffer) {
        mesh_upload(item->mesh);
        drawer->uploads++;
    }
    struct instance instance = describe_instance(item, drawing->camera);
    instance.label = place + 1;
    ARRAY_PUSH(drawer->instances, instance);
    size_t calls = drawer->calls.count;
    if (clip_needed(item, drawing->camera)) {
        add_clipped(drawer, item, drawing->camera);
    } else if (cull_applies(&drawer->culler, item->mesh)) {
        add_call(drawer, item, CALL_CULLED, cull_sift(&drawer->culler, item));
    } else if (follows && calls > 0 && drawer->calls.items[calls - 1].kind == CALL_WHOLE) {
        drawer->calls.items[calls - 1].instances++;
    } else {
        add_call(drawer, item, CALL_WHOLE,
                 (struct cull_range){0, 3 * item->mesh->source->triangles.count});
    }
}

static void clear(const struct drawing *drawing)
{
    glDrawBuffers(
        drawing->labels ? 2 : 1,
        (GLenum[]){drawing->color ? GL_COLOR_ATTACHMENT0 : GL_NONE, GL_COLOR_ATTACHMENT1});
    if (drawing->color) {
        float background[4] = {[3] = 1};
        for (int i = 0; i < 3; i++) {
            background[i] = (float)srgb_from_linear(drawing->environment->background[i]);
        }
        glClearBufferfv(GL_COLOR, 0, background);
    }
    if (drawing->labels) {
        glClearBufferuiv(GL_COLOR, 1, (GLuint[4]){0});
    }
    // The projection has no far plane: the depth test stands in for it.
    glClearBufferfv(GL_DEPTH, 0, (float[]){(float)(drawing->camera->near / drawing->camera->far)});
}

bool drawer_draw(struct drawer *drawer, const struct drawing *drawing, struct error *err)
{
    struct draw_state state = {.drawer = drawer, .drawing = drawing};
    aim_suns(&state);
    upload_planes(drawing->ties);
    clear(drawing);
    cull_begin_view(&drawer->culler, drawing->camera);
    ARRAY_EACH (drawing->batches->runs, run) {
        for (uint32_t i = 0; i < run->count; i++) {
            add_item(drawer, drawing, run->first + i, i > 0);
            if (drawer->culler.survivors.count >= GROUP_SURVIVORS && !flush_calls(&state, err)) {
                return false;
            }
        }
    }
    return flush_calls(&state, err);
}
