#include "worker/gl/draw.h"

#include <GLES3/gl31.h>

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

void drawer_init(struct drawer *drawer)
{
    glGenVertexArrays(1, &drawer->vertex_array);
    glBindVertexArray(drawer->vertex_array);
    attributes_declare();
    glGenBuffers(BUFFER_COUNT, drawer->buffers);
    glGenTextures(1, &drawer->plane_texture);
    glActiveTexture(GL_TEXTURE0 + PLANE_UNIT);
    glBindTexture(GL_TEXTURE_2D, drawer->plane_texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);

    glDisable(GL_DITHER);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_GEQUAL);
    // The ground loses every tie, by more than the driver's rounding. mesh.frag has the same
    // numbers.
    glPolygonOffset(-1.0f / 128, -16);
}

void drawer_finish(struct drawer *drawer)
{
    glDeleteVertexArrays(1, &drawer->vertex_array);
    glDeleteBuffers(BUFFER_COUNT, drawer->buffers);
    glDeleteTextures(1, &drawer->plane_texture);
    programs_clear(&drawer->programs);
    cull_release(&drawer->culler);
    clip_finish(&drawer->clipper);
    fine_release(&drawer->fine);
    sieve_finish(&drawer->sieve);
    free(drawer->instances.items);
    free(drawer->calls.items);
}

// Row 0 of the target is the picture's top row, so nothing needs flipping when it is read.
static struct instance_attributes describe_instance(const struct draw_item *item,
                                                    const struct camera *camera)
{
    struct instance_attributes instance = {.stretch = item->record->stretch,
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
    material_describe(item->instance, &instance);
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

void drawer_upload_planes(struct coplanar *coplanar)
{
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
    return even && item->traits == FEATURE_LIT && item->mesh->faceted;
}

static struct variant variant_of(const struct draw_call *call, const struct variant *pass)
{
    const struct draw_item *item = call->item;
    uint32_t own = (item->planar ? FEATURE_PLANES : 0) |
                   (item->instance->terrain ? FEATURE_GROUND : 0) |
                   (call->kind != CALL_WHOLE ? FEATURE_SINGLE : 0);
    if (!(pass->features & FEATURE_COLOR)) {
        return (struct variant){.features =
                                    pass->features | own | material_outline_features(item->traits)};
    }
    struct variant variant = *pass;
    variant.features |= own | (is_flat(item, pass) ? FEATURE_FLAT : 0) |
                        (item->traits & ~(uint32_t)(TRAIT_OWN_ROUGHNESS | TRAIT_OWN_METALNESS));
    return variant;
}

static bool set_style(struct drawer *drawer, const struct drawing *drawing,
                      const struct draw_call *call)
{
    const struct draw_item *item = call->item;
    struct variant variant = variant_of(call, drawing->pass);
    if (!programs_use(&drawer->programs, &variant)) {
        return false;
    }
    glUniform1f(programs_uniform(UNIFORM_NEAR), (float)drawing->view->camera->near);
    if (variant.features & FEATURE_SINGLE) {
        const struct instance_attributes *instance = &drawer->instances.items[call->first_instance];
        glUniform4fv(programs_uniform(UNIFORM_INSTANCE), INSTANCE_ROWS, (const float *)instance);
        glUniform2ui(programs_uniform(UNIFORM_LABEL), instance->label, instance->first_plane);
    }
    drawer->uploads += (uint64_t)material_bind(
        drawing->models, item->instance, item->traits, variant.features,
        drawing->view->purpose == PURPOSE_SHADOW ? MATERIAL_SHADOW_ALPHA : MATERIAL_LABEL_ALPHA);
    if (item->portal_texture) {
        portal_texture_bind(item->portal_texture, drawing->view->camera, drawing->time);
    }
    attributes_enable_extras(item->mesh->extras_buffer != 0);
    (item->one_sided ? glEnable : glDisable)(GL_CULL_FACE);
    (item->instance->terrain ? glEnable : glDisable)(GL_POLYGON_OFFSET_FILL);
    glFrontFace(item->mirrored ? GL_CCW : GL_CW); // The picture is upside down to the driver.
    return true;
}

static void issue(struct drawer *drawer, const struct drawing *drawing,
                  const struct draw_call *call)
{
    const GLuint *buffers = drawer->buffers;
    const struct mesh *mesh = call->item->mesh;
    if (call->kind == CALL_FINE) {
        fine_draw(&drawer->fine, &drawer->programs, drawing->pass, drawing->view->camera,
                  drawing->models->trilinear);
        glBindVertexArray(drawer->vertex_array);
    }
    if (call->range.count == 0 || !set_style(drawer, drawing, call)) {
        return;
    }
    bool pieces = call->kind == CALL_PIECES;
    glBindVertexBuffer(BINDING_VERTICES, pieces ? buffers[BUFFER_PIECES] : mesh->vertex_buffer, 0,
                       sizeof(struct vertex));
    glBindVertexBuffer(BINDING_EXTRAS, pieces ? buffers[BUFFER_PIECE_EXTRAS] : mesh->extras_buffer,
                       0, sizeof(struct vertex_extras));
    glBindVertexBuffer(BINDING_INSTANCES, buffers[BUFFER_INSTANCES],
                       (GLintptr)(call->first_instance * sizeof(struct instance_attributes)),
                       sizeof(struct instance_attributes));
    if (pieces) {
        glDrawArrays(GL_TRIANGLES, (GLint)call->range.first, (GLsizei)call->range.count);
        return;
    }
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER,
                 call->kind == CALL_CULLED ? buffers[BUFFER_INDICES] : mesh->index_buffer);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes the offset as a pointer.
    const void *offset = (const void *)(call->range.first * sizeof(uint32_t));
    glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)call->range.count, GL_UNSIGNED_INT, offset,
                            (GLsizei)call->instances);
}

static void flush_calls(struct drawer *drawer, const struct drawing *drawing)
{
    ARRAY_EACH (drawer->calls, call) {
        if (call->kind == CALL_CULLED) {
            call->range = cull_emit(&drawer->culler, call->item->mesh, call->range);
        }
    }
    FILL_BUFFER(drawer, BUFFER_INSTANCES, drawer->instances);
    FILL_BUFFER(drawer, BUFFER_INDICES, drawer->culler.indices);
    FILL_BUFFER(drawer, BUFFER_PIECES, drawer->clipper.vertices);
    FILL_BUFFER(drawer, BUFFER_PIECE_EXTRAS, drawer->clipper.extras);
    size_t queued = 0;
    ARRAY_EACH (drawer->calls, call) {
        issue(drawer, drawing, call);
        queued += call->range.count / 3 * call->instances;
        if (drawer->software && queued >= FLUSH_TRIANGLES) {
            glFlush();
            queued = 0;
        }
    }
    drawer->calls.count = drawer->instances.count = 0;
    drawer->clipper.vertices.count = drawer->clipper.extras.count = 0;
    cull_end_group(&drawer->culler);
}

// For the latest instance.
static void add_call(struct drawer *drawer, const struct draw_item *item, int kind,
                     struct cull_range range)
{
    ARRAY_PUSH(drawer->calls,
               (struct draw_call){kind, item, (uint32_t)drawer->instances.count - 1, 1, range});
}

// Those triangles that have a mark, or without marks those that culling leaves.
static struct cull_range choose(struct drawer *drawer, const struct draw_item *item,
                                const uint8_t *marks)
{
    struct culler *culler = &drawer->culler;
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

static void add_clipped(struct drawer *drawer, const struct draw_item *item,
                        const struct camera *camera, const uint8_t *marks)
{
    struct clipper *clipper = &drawer->clipper;
    size_t first_vertex = clipper->vertices.count;
    clip_item(clipper, item, camera, marks);

    const uint32_t *triangles = item->mesh->shape.triangles;
    struct cull_range range = choose(drawer, item, marks);
    struct survivor *survivors = drawer->culler.survivors.items + range.first;
    size_t spared = 0;
    for (size_t i = 0; i < range.count; i++) {
        survivors[spared] = survivors[i];
        spared += clip_spares(clipper, &triangles[3 * (size_t)survivors[i].triangle]);
    }
    add_call(drawer, item, CALL_CULLED, (struct cull_range){range.first, spared});

    struct instance_attributes for_pieces = drawer->instances.items[drawer->instances.count - 1];
    for_pieces.stretch = 0;
    memset(for_pieces.origin, 0, sizeof for_pieces.origin);
    ARRAY_PUSH(drawer->instances, for_pieces);
    add_call(drawer, item, CALL_PIECES,
             (struct cull_range){first_vertex, clipper->vertices.count - first_vertex});
}

static void add_fine(struct drawer *drawer, const struct draw_item *item,
                     const struct camera *camera)
{
    struct fine *fine = &drawer->fine;
    if (fine->meshes.count == 0) {
        add_call(drawer, item, CALL_FINE, (struct cull_range){0});
    }
    drawer->uploads += !item->mesh->fine_tree;
    fine_add(fine, item, &drawer->instances.items[drawer->instances.count - 1], camera);
    if (fine->leftovers.count > 0) {
        add_call(drawer, item, CALL_CULLED,
                 cull_keep(&drawer->culler, fine->leftovers.items, fine->leftovers.count));
    } else {
        drawer->instances.count--;
    }
}

// The call is instanced, and its last instance is the item before the latest one, at `place`.
static bool ends_before(const struct draw_call *call, const struct drawer *drawer, uint32_t place)
{
    return call->kind == CALL_WHOLE &&
           drawer->instances.items[call->first_instance + call->instances - 1].label == place;
}

// `place` is in the sequence. An item that `follows` another of its batch can share its call.
static void add_item(struct drawer *drawer, const struct drawing *drawing, uint32_t place,
                     bool follows)
{
    const struct draw_item *item = drawing->batches->sequence.items[place];
    if (!item->mesh->vertex_buffer) {
        mesh_upload(item->mesh);
        drawer->uploads += !item->mesh->owned; // One that is made for every instant is no set-up.
    }
    struct instance_attributes instance = describe_instance(item, drawing->view->camera);
    instance.label = place + 1;
    ARRAY_PUSH(drawer->instances, instance);
    size_t calls = drawer->calls.count;
    const uint8_t *marks = sieve_marks(&drawer->sieve, place);
    if (clip_needed(item, drawing->view->camera)) {
        add_clipped(drawer, item, drawing->view->camera, marks);
    } else if (fine_takes(&drawer->fine, item, drawing->view)) {
        add_fine(drawer, item, drawing->view->camera);
    } else if (marks || cull_applies(&drawer->culler, item->mesh)) {
        add_call(drawer, item, CALL_CULLED, choose(drawer, item, marks));
    } else if (follows && calls > 0 &&
               ends_before(&drawer->calls.items[calls - 1], drawer, place)) {
        drawer->calls.items[calls - 1].instances++;
    } else {
        add_call(drawer, item, CALL_WHOLE,
                 (struct cull_range){0, 3 * item->mesh->shape.triangle_count});
    }
}

void drawer_draw(struct drawer *drawer, const struct drawing *drawing)
{
    cull_begin_view(&drawer->culler, drawing->view->camera, drawing->view->multisampled);
    for (size_t number = drawing->first_run; number < drawing->end_run; number++) {
        struct batch run = drawing->batches->runs.items[number];
        for (uint32_t i = 0; i < run.count; i++) {
            add_item(drawer, drawing, run.first + i, i > 0);
            if (drawer->culler.survivors.count >= GROUP_SURVIVORS) {
                flush_calls(drawer, drawing);
            }
        }
    }
    flush_calls(drawer, drawing);
    glDisable(GL_POLYGON_OFFSET_FILL);
}
