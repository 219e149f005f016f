#include "worker/gl/draw.h"

#include <GLES3/gl31.h>

#include "worker/gl/materials.h"
#include "worker/gl/mesh_buffers.h"

enum { UNIFORM_NEAR = 0, UNIFORM_INSTANCE = 18, UNIFORM_LABEL = 27, PLANE_UNIT = 5 };

// Culling works through this many surviving triangles at a time, which bounds its memory.
enum { GROUP_SURVIVORS = 1 << 20 };

// A software rasteriser keeps half a kilobyte for each triangle until it is flushed.
enum { FLUSH_TRIANGLES = 4096 };

struct draw_call {
    enum {
        CALL_WHOLE,  // Whole meshes, instanced.
        CALL_CULLED, // A range of the culler's survivors, and later of its indices.
        CALL_PIECES, // A range of the clipper's vertices.
        CALL_FINE,   // All the fine meshes, where the first of them stands.
    } kind;
    const struct draw_item *item; // The first.
    uint32_t first_instance, instances;
    struct cull_range range;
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
    sieve_finish(&gl->sieve);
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

// A matt, faceted mesh under unshadowed suns has one colour on each triangle.
static bool is_flat(const struct draw_item *item, const struct variant *pass)
{
    bool even = !(pass->features & (FEATURE_FOG | FEATURE_AMBIENT_SHARE | FEATURE_ORTHOGRAPHIC));
    for (int i = 0; i < pass->light_count; i++) {
        even &= pass->lights[i].type == LIGHT_SUN && pass->lights[i].maps == 0;
    }
    return even && materials_color_features(item) == FEATURE_LIT &&
           mesh_buffers_of(item->mesh)->faceted;
}

static struct variant variant_of(const struct draw_call *call, const struct variant *pass)
{
    const struct draw_item *item = call->item;
    uint32_t own = (item->planar ? FEATURE_PLANES : 0) |
                   (item->instance->terrain ? FEATURE_GROUND : 0) |
                   (call->kind != CALL_WHOLE ? FEATURE_SINGLE : 0);
    if (!(pass->features & FEATURE_COLOR)) {
        return (struct variant){.features = pass->features | own |
                                            materials_outline_features(&item->material)};
    }
    struct variant variant = *pass;
    variant.features |=
        own | (is_flat(item, pass) ? FEATURE_FLAT : 0) | materials_color_features(item);
    return variant;
}

static bool set_style(struct gl_renderer *gl, const struct variant *pass,
                      const struct draw_call *call)
{
    const struct draw_item *item = call->item;
    struct variant variant = variant_of(call, pass);
    if (!programs_use(&gl->programs, &variant)) {
        return false;
    }
    glUniform1f(programs_uniform(UNIFORM_NEAR), (float)gl->plan.list.params.camera->near);
    if (variant.features & FEATURE_SINGLE) {
        const struct instance_attributes *instance = &gl->instances.items[call->first_instance];
        glUniform4fv(programs_uniform(UNIFORM_INSTANCE), INSTANCE_ROWS, (const float *)instance);
        glUniform2ui(programs_uniform(UNIFORM_LABEL), instance->label, instance->first_plane);
    }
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
    if (call->kind == CALL_FINE) {
        fine_draw(&gl->fine, &gl->programs, pass, gl->plan.list.params.camera, gl->trilinear);
        glBindVertexArray(gl->vertex_array);
    }
    if (call->range.count == 0 || !set_style(gl, pass, call)) {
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
        glDrawArrays(GL_TRIANGLES, (GLint)call->range.first, (GLsizei)call->range.count);
        return;
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER,
                 call->kind == CALL_CULLED ? buffers[STREAM_INDICES] : mesh->index_buffer);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes the offset as a pointer.
    const void *offset = (const void *)(call->range.first * sizeof(uint32_t));
    glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)call->range.count, GL_UNSIGNED_INT, offset,
                            (GLsizei)call->instances);
}

static void flush_calls(struct gl_renderer *gl, const struct variant *pass)
{
    ARRAY_EACH (gl->calls, call) {
        if (call->kind == CALL_CULLED) {
            call->range =
                cull_emit(&gl->culler, mesh_buffers_of(call->item->mesh)->indices, call->range);
        }
    }
    FILL_BUFFER(gl, STREAM_INSTANCES, gl->instances);
    FILL_BUFFER(gl, STREAM_INDICES, gl->culler.indices);
    FILL_BUFFER(gl, STREAM_PIECES, gl->clipper.vertices);
    FILL_BUFFER(gl, STREAM_PIECE_EXTRAS, gl->clipper.extras);
    size_t queued = 0;
    ARRAY_EACH (gl->calls, call) {
        issue(gl, pass, call);
        queued += call->range.count / 3 * call->instances;
        if (gl->device.info.software && queued >= FLUSH_TRIANGLES) {
            glFlush();
            queued = 0;
        }
    }
    gl->calls.count = gl->instances.count = 0;
    gl->clipper.vertices.count = gl->clipper.extras.count = 0;
    cull_end_group(&gl->culler);
}

// For the latest instance.
static void add_call(struct gl_renderer *gl, const struct draw_item *item, int kind,
                     struct cull_range range)
{
    ARRAY_PUSH(gl->calls, (struct draw_call){.kind = kind,
                                             .item = item,
                                             .first_instance = (uint32_t)gl->instances.count - 1,
                                             .instances = 1,
                                             .range = range});
}

// Those triangles that have a mark, or without marks those that culling leaves.
static struct cull_range choose(struct gl_renderer *gl, const struct draw_item *item,
                                const uint8_t *marks)
{
    struct culler *culler = &gl->culler;
    if (!marks) {
        return cull_sift(culler, item);
    }
    struct cull_range range = {culler->survivors.count, 0};
    for (uint32_t i = 0; i < item->mesh->shape.triangle_count; i++) {
        if (marks[i]) {
            range.count += cull_keep(culler, &i, 1).count;
        }
    }
    return range;
}

static void add_clipped(struct gl_renderer *gl, const struct draw_item *item,
                        const struct camera *camera, const uint8_t *marks)
{
    struct clipper *clipper = &gl->clipper;
    size_t first_vertex = clipper->vertices.count;
    clip_item(clipper, item, camera, marks);

    const uint32_t *triangles = item->mesh->shape.triangles;
    struct cull_range range = choose(gl, item, marks);
    struct survivor *survivors = gl->culler.survivors.items + range.first;
    size_t spared = 0;
    for (size_t i = 0; i < range.count; i++) {
        survivors[spared] = survivors[i];
        spared += clip_spares(clipper, &triangles[3 * (size_t)survivors[i].triangle]);
    }
    add_call(gl, item, CALL_CULLED, (struct cull_range){range.first, spared});

    struct instance_attributes for_pieces = gl->instances.items[gl->instances.count - 1];
    for_pieces.stretch = 0;
    memset(for_pieces.origin, 0, sizeof for_pieces.origin);
    ARRAY_PUSH(gl->instances, for_pieces);
    add_call(gl, item, CALL_PIECES,
             (struct cull_range){first_vertex, clipper->vertices.count - first_vertex});
}

static void add_fine(struct gl_renderer *gl, const struct draw_item *item,
                     const struct camera *camera)
{
    struct fine *fine = &gl->fine;
    if (fine->meshes.count == 0) {
        add_call(gl, item, CALL_FINE, (struct cull_range){0});
    }
    gl->uploads += !mesh_buffers_of(item->mesh)->fine_tree;
    fine_add(fine, item, &gl->instances.items[gl->instances.count - 1], camera);
    if (fine->leftovers.count > 0) {
        add_call(gl, item, CALL_CULLED,
                 cull_keep(&gl->culler, fine->leftovers.items, fine->leftovers.count));
    } else {
        gl->instances.count--;
    }
}

// The call is instanced, and its last instance is the item before the latest one, at `place`.
static bool ends_before(const struct draw_call *call, const struct gl_renderer *gl, uint32_t place)
{
    return call->kind == CALL_WHOLE &&
           gl->instances.items[call->first_instance + call->instances - 1].label == place;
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
    size_t calls = gl->calls.count;
    const uint8_t *marks = sieve_marks(&gl->sieve, place);
    if (clip_needed(item, camera)) {
        add_clipped(gl, item, camera, marks);
    } else if (fine_takes(&gl->fine, item, &gl->plan.list.params)) {
        add_fine(gl, item, camera);
    } else if (marks || cull_applies(&gl->culler, item->mesh)) {
        add_call(gl, item, CALL_CULLED, choose(gl, item, marks));
    } else if (follows && calls > 0 && ends_before(&gl->calls.items[calls - 1], gl, place)) {
        gl->calls.items[calls - 1].instances++;
    } else {
        add_call(gl, item, CALL_WHOLE,
                 (struct cull_range){0, 3 * item->mesh->shape.triangle_count});
    }
}

void draw_layer(struct gl_renderer *gl, const struct variant *pass, enum layer layer)
{
    const struct batches *batches = &gl->plan.batches;
    size_t first = layer == LAYER_SOLID ? 0 : batches->solid_runs;
    size_t end = layer == LAYER_SOLID ? batches->solid_runs : batches->runs.count;
    cull_begin_view(&gl->culler, gl->plan.list.params.camera, gl->plan.list.params.multisampled);
    for (size_t number = first; number < end; number++) {
        struct batch run = gl->plan.batches.runs.items[number];
        for (uint32_t i = 0; i < run.count; i++) {
            add_item(gl, run.first + i, i > 0);
            if (gl->culler.survivors.count >= GROUP_SURVIVORS) {
                flush_calls(gl, pass);
            }
        }
    }
    flush_calls(gl, pass);
    glDisable(GL_POLYGON_OFFSET_FILL);
}
