#include "worker/frame/frame.h"

struct affine stage_drift(struct vec3 velocity, struct vec3 spin, struct vec3 pivot, double delay)
{
    double half = vec3_length(spin) * delay / 2;
    struct vec3 axis = vec3_scale(vec3_unit(spin), sin(half));
    struct affine drift = affine_from_parts(
        (struct vec3){0}, (double[]){axis.x, axis.y, axis.z, cos(half)}, (struct vec3){1, 1, 1});
    struct vec3 turned = vec3_sub(pivot, affine_direction(&drift, pivot));
    affine_set_column(&drift, 3, vec3_add(turned, vec3_scale(velocity, delay)));
    return drift;
}

static void stage_clear(struct stage *stage)
{
    ARRAY_EACH (stage->transients, mesh) {
        mesh_finish(*mesh);
        free(*mesh);
    }
    stage->transients.count = stage->placements.count = 0;
    stage->moment = (struct moment){0};
}

static void stage_destroy(struct stage *stage)
{
    stage_clear(stage);
    if (stage->pose) {
        pose_destroy(stage->pose);
    }
    free(stage->placements.items);
    free(stage->first_of_slot.items);
    ARRAY_EACH (stage->outdoors.blocks, block) {
        free(*block);
    }
    free(stage->outdoors.blocks.items);
    free(stage->outdoors.visits.items);
    free(stage->transients.items);
    free(stage);
}

// A copy of `like` with room for vertices of its own and, if asked, triangles.
static struct mesh *add_transient(struct stage *stage, const struct mesh *like, size_t vertices,
                                  size_t triangles)
{
    struct mesh *mesh = memory_zeroed(1, sizeof *mesh);
    float *floats = memory_resize(NULL, 6 * vertices + 3 * triangles, sizeof *floats);
    mesh->material = like->material;
    mesh->owned = floats;
    mesh->shape = triangles == 0
                      ? like->shape
                      : (struct mesh_shape){.triangle_count = triangles,
                                            .triangles = (uint32_t *)(floats + 6 * vertices)};
    mesh->shape.vertex_count = vertices;
    mesh->shape.positions = floats;
    mesh->shape.normals = floats + 3 * vertices;
    mesh->shape.facet_count = 0;
    ARRAY_PUSH(stage->transients, mesh);
    return mesh;
}

static void emit(struct stage *stage, struct placement *placement, double time)
{
    const struct emitter *emitter = &placement->record->emitter;
    size_t vertices = (size_t)emitter->count * PARTICLE_VERTICES;
    struct mesh *mesh = add_transient(stage, placement->mesh, vertices,
                                      (size_t)emitter->count * PARTICLE_TRIANGLES);
    particles_build(emitter, time, mesh->owned, mesh->owned + 3 * vertices,
                    (uint32_t *)(mesh->owned + 6 * vertices));
    mesh_measure(mesh);
    placement->mesh = mesh;
}

static void deform(struct stage *stage, struct placement *placement)
{
    size_t vertices = placement->mesh->shape.vertex_count;
    struct mesh *mesh = add_transient(stage, placement->mesh, vertices, 0);
    pose_deform(stage->pose, placement->part, mesh->owned, mesh->owned + 3 * vertices);
    mesh_measure(mesh);
    placement->mesh = mesh;
}

static struct affine transform_of(struct stage *stage, const struct record *record, double delay)
{
    struct vec3 velocity = vec3_from_floats(record->motion.velocity);
    struct vec3 spin = vec3_from_floats(record->motion.spin);
    if (vec3_dot(velocity, velocity) + vec3_dot(spin, spin) == 0) {
        return record->transform;
    }
    stage->moving = true;
    struct affine drift = stage_drift(velocity, spin, affine_column(&record->pose, 3), delay);
    return affine_multiply(&drift, &record->transform);
}

static void add_record(struct stage *stage, struct models *models, const struct record *record,
                       uint32_t slot, double delay)
{
    struct loaded_model *loaded = models_get(models, record->model);
    const struct model *model = loaded->model;
    const struct model_part *parts = model_items(model, model->parts);
    struct affine transform = transform_of(stage, record, delay);
    double time = stage->snapshot->time + delay;

    // Hair that was given as strands has none of its owner's clips.
    struct playback playback = record->playback;
    playback.clip = model->clips.count > 0 ? playback.clip : POSE_REST;
    bool posed = playback.clip != POSE_REST || loaded->deforms;
    if (posed) {
        stage->pose = stage->pose ? stage->pose : pose_create();
        pose_evaluate(stage->pose, model, &playback, time);
    }
    stage->moving |= playback.clip != POSE_REST || record->emitter.count > 0;

    struct affine *links =
        record->joints ? snapshot_link_frames(models->arena, stage->snapshot, record) : NULL;
    for (uint32_t i = 0; i < model->parts.count; i++) {
        struct affine local = links   ? links_part_transform(model, links, i)
                              : posed ? pose_part_transform(stage->pose, i)
                                      : parts[i].transform;
        struct placement placement = {
            .to_world = affine_multiply(&transform, &local),
            .mesh = &loaded->meshes[parts[i].mesh],
            .model = loaded,
            .texture = record->texture ? models_get(models, record->texture) : NULL,
            .record = record,
            .slot = slot,
            .part = i,
            .owner = record->id,
            .lends = record->flags & RECORD_LENDS,
            .phantom = id_list_has(models->arena, stage->snapshot->phantoms, record->id),
            .skinned = parts[i].skin != MODEL_NONE,
        };
        if (record->emitter.count > 0) {
            emit(stage, &placement, time);
        } else if (posed && pose_part_deforms(model, i)) {
            deform(stage, &placement);
        }
        ARRAY_PUSH(stage->placements, placement);
    }
    free(links);
}

static void mark_surfaces(struct stage *stage, const uint8_t *arena)
{
    const struct surface_row *rows = (const void *)(arena + stage->snapshot->surfaces);
    for (const struct surface_row *row = rows; row < rows + stage->snapshot->surface_count; row++) {
        for (size_t i = stage->first_of_slot.items[row->slot];
             i < stage->placements.count && stage->placements.items[i].slot == row->slot; i++) {
            stage->placements.items[i].surface = row;
        }
    }
}

static void leave_outdoors(struct stage *stage, struct vec3 viewer)
{
    struct outdoor_part *part = &stage->outdoors;
    stage->placements.count = part->first;
    part->record_count = part->visited = part->visits.count = 0;
    part->viewer = viewer;
}

static bool has_runtime_scatter(const uint8_t *arena, const struct snapshot *snapshot)
{
    bool any = false;
    for (uint32_t i = 0; i < snapshot->scatter_count; i++) {
        any |= sowing_kind(&snapshot_scatters(arena, snapshot)[i].sowing.rule) == SOWING_RUNTIME;
    }
    return any;
}

// Returns whether it had to be set anew.
static bool stage_set(struct stage *stage, struct models *models, const struct snapshot *snapshot,
                      double delay)
{
    if (stage->moment.serial == snapshot->serial &&
        (!stage->moving || stage->moment.delay == delay)) {
        return false;
    }
    stage_clear(stage);
    stage->arena = models->arena;
    stage->snapshot = snapshot;
    stage->moving = false;
    ARRAY_RESIZE(stage->first_of_slot, snapshot->records.count);
    for (uint32_t slot = 0; slot < snapshot->records.count; slot++) {
        const struct record *record =
            snapshot_row(models->arena, &snapshot->records, slot, sizeof *record);
        bool visible = record->model && (record->flags & RECORD_VISIBLE);
        stage->first_of_slot.items[slot] =
            visible ? (uint32_t)stage->placements.count : STAGE_ABSENT;
        if (visible) {
            add_record(stage, models, record, slot, delay);
        }
    }
    mark_surfaces(stage, models->arena);
    stage->moment = (struct moment){snapshot->serial, stage->moving ? delay : 0};
    stage->outdoors.first = stage->placements.count;
    return true;
}

struct stage *stages_get(struct stages *stages, struct models *models,
                         const struct snapshot *snapshot, double delay, struct vec3 viewer)
{
    struct stage *chosen = NULL;
    viewer = has_runtime_scatter(models->arena, snapshot) ? viewer : (struct vec3){0};
    ARRAY_EACH (stages->all, stage) {
        bool taken = (*stage)->job == stages->job &&
                     vec3_length(vec3_sub((*stage)->outdoors.viewer, viewer)) > 0;
        if ((*stage)->moment.serial == snapshot->serial && !taken) {
            chosen = *stage;
            break;
        }
        chosen = (*stage)->job < (chosen ? chosen->job : stages->job) ? *stage : chosen;
    }
    if (!chosen) {
        chosen = memory_zeroed(1, sizeof *chosen);
        ARRAY_PUSH(stages->all, chosen);
    }
    if (stage_set(chosen, models, snapshot, delay) || chosen->job != stages->job) {
        leave_outdoors(chosen, viewer);
    }
    chosen->outdoors.charged = chosen->job == stages->job ? chosen->outdoors.charged : 0;
    chosen->job = stages->job;
    return chosen;
}

void stages_begin_job(struct stages *stages)
{
    size_t kept = 0;
    ARRAY_EACH (stages->all, stage) {
        if ((*stage)->job == stages->job) {
            stages->all.items[kept++] = *stage;
        } else {
            stage_destroy(*stage);
        }
    }
    stages->all.count = kept;
    stages->job++;
}

void stages_clear(struct stages *stages)
{
    ARRAY_EACH (stages->all, stage) {
        stage_destroy(*stage);
    }
    free(stages->all.items);
    *stages = (struct stages){0};
}
