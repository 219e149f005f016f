#include "worker/gl/draw.h"

#include <GLES3/gl31.h>

#include "worker/gl/materials.h"
#include "worker/gl/mesh_buffers.h"

enum { UNIFORM_NEAR = 0, PLANE_UNIT = 5 };

struct draw_call {
    enum {
        CALL_WHOLE,  // Whole meshes, instanced.
        CALL_SPARED, // A range of the clipper's indices.
        CALL_PIECES, // A range of the clipper's vertices.
    } kind;
    const struct draw_item *item; // The first.
    uint32_t first_instance, instances;
    size_t first, count;
};

void draw_init(struct gl_renderer *gl)
{
    glGenVertexArrays(1, &gl->vertex_array);
    glBindVertexArray(gl->vertex_array);
    attributes_declare();
    glGenBuffers(STREAMS, gl->streams);
    glGenTextures(1, &gl->plane_texture);
    glActiveTexture(GL_TEXTURE0 + PLANE_UNIT);
    glBindTexture(GL_TEXTURE_2D, gl->plane_texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);

    glDisable(GL_DITHER);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_GEQUAL);
    // The ground loses every tie, by more than the driver's rounding. mesh.frag has the same
    // numbers.
    glPolygonOffset(-1.0f / 128, -16);
}

void draw_finish(struct gl_renderer *gl)
{
    glDeleteVertexArrays(1, &gl->vertex_array);
    glDeleteBuffers(STREAMS, gl->streams);
    glDeleteTextures(1, &gl->plane_texture);
    clip_finish(&gl->clipper);
    free(gl->instances.items);
    free(gl->calls.items);
}

// Row 0 of the target is the picture's top row, so nothing needs flipping when it is read.
static struct instance_attributes describe_instance(const struct draw_item *item,
                                                    const struct camera *camera)
{
    const struct material *material = &item->material;
    struct instance_attributes instance = {.stretch = item->record->stretch,
                                           .roughness = material->roughness,
                                           .metalness = material->metalness,
                                           .first_plane = item->first_plane};
    memcpy(instance.origin, item->origin, sizeof instance.origin);
    struct affine projection = item_projection(item, camera, item->anchor);
    for (int column = 0; column < 4; column++) {
        struct vec3 v = affine_column(&projection, column);
        double w = camera_is_orthographic(camera) ? column == 3 : v.z;
        instance.clip[0][column] = (float)((2 * v.x + w) / camera->width - w);
        instance.clip[1][column] = (float)((2 * v.y + w) / camera->height - w);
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
    memcpy(instance.color, material->color, sizeof instance.color);
    memcpy(instance.repeat, material->repeat, sizeof instance.repeat);
    for (int i = 0; i < 3; i++) {
        instance.normal_columns[i][3] = material->emissive[i];
    }
    return instance;
}

static void fill_buffer(const struct gl_renderer *gl, enum stream buffer, const void *data,
                        size_t size)
{
    if (size > 0) {
        GLenum target = buffer == STREAM_INDICES ? GL_ELEMENT_ARRAY_BUFFER : GL_ARRAY_BUFFER;
        glBindBuffer(target, gl->streams[buffer]);
        glBufferData(target, (GLsizeiptr)size, data, GL_STREAM_DRAW);
    }
}

#define FILL_BUFFER(gl, buffer, array) \
    fill_buffer(gl, buffer, (array).items, (array).count * sizeof *(array).items)

void draw_prepare(struct gl_renderer *gl, struct list_params params)
{
    draw_plan_make(&gl->plan, gl->evaluator, gl->frame, params);
    struct coplanar *coplanar = &gl->plan.coplanar;
    size_t rows = (coplanar->planes.count + PLANE_COLUMNS - 1) / PLANE_COLUMNS;
    if (rows > 0) {
        ARRAY_RESERVE(coplanar->planes, rows * PLANE_COLUMNS);
        glActiveTexture(GL_TEXTURE0 + PLANE_UNIT);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, PLANE_COLUMNS, (GLsizei)rows, 0, GL_RGBA,
                     GL_FLOAT, coplanar->planes.items);
    }
}

static struct variant variant_of(const struct draw_item *item, const struct variant *pass)
{
    uint32_t own =
        (item->planar ? FEATURE_PLANES : 0) | (item->instance->terrain ? FEATURE_GROUND : 0);
    if (!(pass->features & FEATURE_COLOR)) {
        return (struct variant){.features = pass->features | own |
                                            materials_outline_features(&item->material)};
    }
    struct variant variant = *pass;
    variant.features |= own | materials_color_features(item);
    return variant;
}

static bool set_style(struct gl_renderer *gl, const struct variant *pass,
                      const struct draw_item *item)
{
    struct variant variant = variant_of(item, pass);
    if (!programs_use(&gl->programs, &variant)) {
        return false;
    }
    glUniform1f(programs_uniform(UNIFORM_NEAR), (float)gl->plan.list.params.camera->near);
    materials_bind(gl, item, variant.features);
    attributes_enable_extras(mesh_buffers_of(item->mesh)->extras_buffer != 0);
    (item->one_sided ? glEnable : glDisable)(GL_CULL_FACE);
    (item->instance->terrain ? glEnable : glDisable)(GL_POLYGON_OFFSET_FILL);
    glFrontFace(item->mirrored ? GL_CCW : GL_CW); // The picture is upside down to the driver.
    return true;
}

static void issue(struct gl_renderer *gl, const struct variant *pass, const struct draw_call *call)
{
    const GLuint *buffers = gl->streams;
    const struct mesh_buffers *mesh = mesh_buffers_of(call->item->mesh);
    if (call->count == 0 || !set_style(gl, pass, call->item)) {
        return;
    }
    bool pieces = call->kind == CALL_PIECES;
    glBindVertexBuffer(BINDING_VERTICES, pieces ? buffers[STREAM_PIECES] : mesh->vertex_buffer, 0,
                       sizeof(struct vertex));
    glBindVertexBuffer(BINDING_EXTRAS, pieces ? buffers[STREAM_PIECE_EXTRAS] : mesh->extras_buffer,
                       0, sizeof(struct vertex_extras));
    glBindVertexBuffer(BINDING_INSTANCES, buffers[STREAM_INSTANCES],
                       (GLintptr)(call->first_instance * sizeof(struct instance_attributes)),
                       sizeof(struct instance_attributes));
    if (pieces) {
        glDrawArrays(GL_TRIANGLES, (GLint)call->first, (GLsizei)call->count);
        return;
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER,
                 call->kind == CALL_SPARED ? buffers[STREAM_INDICES] : mesh->index_buffer);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes the offset as a pointer.
    const void *offset = (const void *)(call->first * sizeof(uint32_t));
    glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)call->count, GL_UNSIGNED_INT, offset,
                            (GLsizei)call->instances);
}

// For the latest instance.
static void add_call(struct gl_renderer *gl, const struct draw_item *item, int kind, size_t first,
                     size_t end)
{
    ARRAY_PUSH(gl->calls, (struct draw_call){.kind = kind,
                                             .item = item,
                                             .first_instance = (uint32_t)gl->instances.count - 1,
                                             .instances = 1,
                                             .first = first,
                                             .count = end - first});
}

static void add_clipped(struct gl_renderer *gl, const struct draw_item *item,
                        const struct camera *camera)
{
    struct clipper *clipper = &gl->clipper;
    size_t first_index = clipper->indices.count, first_vertex = clipper->vertices.count;
    clip_item(clipper, item, camera);
    add_call(gl, item, CALL_SPARED, first_index, clipper->indices.count);

    struct instance_attributes for_pieces = gl->instances.items[gl->instances.count - 1];
    for_pieces.stretch = 0;
    memset(for_pieces.origin, 0, sizeof for_pieces.origin);
    ARRAY_PUSH(gl->instances, for_pieces);
    add_call(gl, item, CALL_PIECES, first_vertex, clipper->vertices.count);
}

// `place` is in the sequence. An item that `follows` another of its batch can share its call.
static void add_item(struct gl_renderer *gl, uint32_t place, bool follows)
{
    const struct draw_item *item = gl->plan.batches.sequence.items[place];
    const struct camera *camera = gl->plan.list.params.camera;
    if (!mesh_buffers_of(item->mesh)) {
        mesh_buffers_upload(item->mesh);
        // One that is made for every instant is no set-up.
        gl->uploads += !item->mesh->owned;
    }
    struct instance_attributes instance = describe_instance(item, camera);
    instance.label = place + 1;
    ARRAY_PUSH(gl->instances, instance);
    if (clip_needed(item, camera)) {
        add_clipped(gl, item, camera);
    } else if (follows && gl->calls.items[gl->calls.count - 1].kind == CALL_WHOLE) {
        gl->calls.items[gl->calls.count - 1].instances++;
    } else {
        add_call(gl, item, CALL_WHOLE, 0, 3 * item->mesh->shape.triangle_count);
    }
}

void draw_layer(struct gl_renderer *gl, const struct variant *pass, enum layer layer)
{
    const struct batches *batches = &gl->plan.batches;
    struct clipper *clipper = &gl->clipper;
    size_t first = layer == LAYER_SOLID ? 0 : batches->solid_runs;
    size_t end = layer == LAYER_SOLID ? batches->solid_runs : batches->runs.count;
    gl->calls.count = gl->instances.count = 0;
    clipper->indices.count = clipper->vertices.count = clipper->extras.count = 0;
    for (size_t number = first; number < end; number++) {
        struct batch run = batches->runs.items[number];
        for (uint32_t i = 0; i < run.count; i++) {
            add_item(gl, run.first + i, i > 0);
        }
    }
    FILL_BUFFER(gl, STREAM_INSTANCES, gl->instances);
    FILL_BUFFER(gl, STREAM_INDICES, clipper->indices);
    FILL_BUFFER(gl, STREAM_PIECES, clipper->vertices);
    FILL_BUFFER(gl, STREAM_PIECE_EXTRAS, clipper->extras);
    ARRAY_EACH (gl->calls, call) {
        issue(gl, pass, call);
    }
    glDisable(GL_POLYGON_OFFSET_FILL);
}
