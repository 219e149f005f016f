#include "render/draw.h"

#include <GLES3/gl31.h>

// Culling works through this many surviving triangles at a time, which bounds its memory.
enum { GROUP_SURVIVORS = 1 << 20 };

// Whole meshes of a batch, or the triangles of one item that culling left.
struct draw_call {
    struct batch items;
    bool culled;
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
    glGenBuffers(1, &drawer->instance_buffer);
    glGenBuffers(1, &drawer->index_buffer);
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
    glDeleteBuffers(2, (GLuint[]){drawer->instance_buffer, drawer->index_buffer});
    glDeleteTextures(1, &drawer->plane_texture);
    programs_finish(&drawer->programs);
    cull_release(&drawer->culler);
    free(drawer->instances.items);
    free(drawer->calls.items);
}

// Row 0 of the target is the picture's top row, so nothing needs flipping when it is read.
static struct instance describe_instance(const struct item *item, const struct camera *camera)
{
    struct instance instance = {.stretch = item->record->stretch, .first_plane = item->first_plane};
    struct affine projection = item_projection(item, camera);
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

static void upload_instances(struct drawer *drawer, const struct drawing *drawing)
{
    size_t count = drawing->batches->sequence.count;
    ARRAY_RESIZE(drawer->instances, count);
    for (size_t i = 0; i < count; i++) {
        const struct item *item = drawing->batches->sequence.items[i];
        drawer->instances.items[i] = describe_instance(item, drawing->camera);
        drawer->instances.items[i].label = (uint32_t)i + 1;
        if (!item->mesh->vertex_buffer) {
            mesh_upload(item->mesh);
            drawer->uploads++;
        }
    }
    glBindBuffer(GL_ARRAY_BUFFER, drawer->instance_buffer);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(count * sizeof(struct instance)),
                 drawer->instances.items, GL_STREAM_DRAW);
}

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

static void aim_suns(struct draw_state *pass)
{
    const struct environment *environment = pass->drawing->environment;
    const struct affine *pose = &pass->drawing->camera->pose;
    for (uint32_t i = 0; i < environment->sun_count; i++) {
        const struct sun *sun = &environment->suns[i];
        for (int axis = 0; axis < 3; axis++) {
            pass->suns[i][0][axis] = (float)-vec3_dot(affine_column(pose, axis), sun->direction);
            pass->suns[i][1][axis] = (float)(sun->irradiance[axis] / M_PI);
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

static bool use_program(struct draw_state *pass, unsigned features, struct error *err)
{
    const struct environment *environment = pass->drawing->environment;
    unsigned suns = features & FEATURE_LIT ? environment->sun_count : 0;
    GLuint program = programs_get(&pass->drawer->programs, features, suns, err);
    if (program && program != pass->program) {
        pass->program = program;
        glUseProgram(program);
        glUniform1f(UNIFORM_NEAR, (float)pass->drawing->camera->near);
        if (features & FEATURE_LIT) {
            glUniform3fv(UNIFORM_AMBIENT, 1, environment->ambient);
        }
        if (suns > 0) {
            glUniform3fv(UNIFORM_SUNS, 2 * (GLsizei)suns, &pass->suns[0][0][0]);
        }
    }
    return program != 0;
}

static bool set_style(struct draw_state *pass, const struct item *item, struct error *err)
{
    const struct mesh *mesh = item->mesh;
    unsigned features = features_of(item, pass->drawing);
    if (!use_program(pass, features, err)) {
        return false;
    }
    if (features & FEATURE_TEXTURED) {
        pass->drawer->uploads +=
            models_bind_texture(pass->drawing->models, item->model, mesh->texture);
    }
    glBindVertexBuffer(BINDING_VERTICES, mesh->vertex_buffer, 0, sizeof(struct vertex));
    glBindVertexBuffer(BINDING_COLORS, mesh->color_buffer, 0, 4 * sizeof(float));
    (mesh->color_buffer ? glEnableVertexAttribArray : glDisableVertexAttribArray)(ATTRIBUTE_COLOR);
    (item->one_sided ? glEnable : glDisable)(GL_CULL_FACE);
    glFrontFace(item->mirrored ? GL_CCW : GL_CW); // The picture is upside down to the driver.
    return true;
}

static bool issue(struct draw_state *pass, const struct draw_call *call, struct error *err)
{
    const struct drawer *drawer = pass->drawer;
    const struct item *item = pass->drawing->batches->sequence.items[call->items.first];
    if (call->culled && call->range.count == 0) {
        return true;
    }
    if (!set_style(pass, item, err)) {
        return false;
    }
    glBindVertexBuffer(BINDING_INSTANCES, drawer->instance_buffer,
                       (GLintptr)(call->items.first * sizeof(struct instance)),
                       sizeof(struct instance));
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER,
                 call->culled ? drawer->index_buffer : item->mesh->index_buffer);
    size_t indices = call->culled ? call->range.count : 3 * item->mesh->source->triangles.count;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes the offset as a pointer.
    const void *offset = (const void *)(call->range.first * sizeof(uint32_t));
    glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)indices, GL_UNSIGNED_INT, offset,
                            (GLsizei)call->items.count);
    return true;
}

static bool flush_calls(struct draw_state *pass, struct error *err)
{
    struct drawer *drawer = pass->drawer;
    struct culler *culler = &drawer->culler;
    struct item *const *sequence = pass->drawing->batches->sequence.items;
    ARRAY_EACH (drawer->calls, call) {
        if (call->culled) {
            call->range = cull_emit(culler, sequence[call->items.first]->mesh, call->range);
        }
    }
    if (culler->indices.count > 0) {
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, drawer->index_buffer);
        glBufferData(GL_ELEMENT_ARRAY_BUFFER,
                     (GLsizeiptr)(culler->indices.count * sizeof(uint32_t)), culler->indices.items,
                     GL_STREAM_DRAW);
    }
    bool ok = true;
    ARRAY_EACH (drawer->calls, call) {
        ok = ok && issue(pass, call, err);
    }
    drawer->calls.count = 0;
    cull_end_group(culler);
    return ok;
}

static void clear(const struct drawing *drawing)
{
    glDrawBuffers(
        drawing->labels ? 2 : 1,
        (GLenum[]){drawing->color ? GL_COLOR_ATTACHMENT0 : GL_NONE, GL_COLOR_ATTACHMENT1});
    if (drawing->color) {
        const float *background = drawing->environment->background;
        glClearBufferfv(GL_COLOR, 0, (float[]){background[0], background[1], background[2], 1});
    }
    if (drawing->labels) {
        glClearBufferuiv(GL_COLOR, 1, (GLuint[4]){0});
    }
    // The projection has no far plane: the depth test stands in for it.
    glClearBufferfv(GL_DEPTH, 0, (float[]){(float)(drawing->camera->near / drawing->camera->far)});
}

bool drawer_draw(struct drawer *drawer, const struct drawing *drawing, struct error *err)
{
    struct draw_state pass = {.drawer = drawer, .drawing = drawing};
    struct culler *culler = &drawer->culler;
    struct item *const *sequence = drawing->batches->sequence.items;
    aim_suns(&pass);
    upload_instances(drawer, drawing);
    upload_planes(drawing->ties);
    clear(drawing);
    cull_begin_view(culler, drawing->camera);
    ARRAY_EACH (drawing->batches->runs, run) {
        if (!cull_applies(culler, sequence[run->first]->mesh)) {
            ARRAY_PUSH(drawer->calls, (struct draw_call){.items = *run});
            continue;
        }
        for (uint32_t i = run->first; i < run->first + run->count; i++) {
            ARRAY_PUSH(drawer->calls,
                       (struct draw_call){{i, 1}, true, cull_sift(culler, sequence[i])});
            if (culler->survivors.count >= GROUP_SURVIVORS && !flush_calls(&pass, err)) {
                return false;
            }
        }
    }
    return flush_calls(&pass, err);
}
