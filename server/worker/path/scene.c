#include "worker/path/scene.h"

#include "core/base/random.h"
#include "worker/path/cast.h"
#include "worker/path/classic.h"
#include "worker/path/trees.h"
#include "worker/plan/coplanar.h"
#include "worker/trace/sightlines.h"

#define ROUNDING 6e-7    // Of a point that floats have transformed, as a share of their size.
#define SUN_BLUR 0.00873 // For each step of `softness`: half a degree, and a centimetre.
#define LAMP_BLUR 0.01

static double luminance_of(const float color[3])
{
    return 0.2126 * color[0] + 0.7152 * color[1] + 0.0722 * color[2];
}

static void place_item(const struct draw_item *drawn, struct path_item *item)
{
    const struct affine thick = affine_thickened(&drawn->to_camera);
    const struct box bounds = mesh_bounds(drawn->mesh, drawn->record->stretch);
    const struct vec3 middle = box_centre(bounds),
                      extent =
                          vec3_add(box_half(bounds),
                                   (struct vec3){fabs(middle.x), fabs(middle.y), fabs(middle.z)});
    for (int i = 0; i < 3; i++) {
        const struct vec3 row = affine_row(&thick, i);
        vec3_store(item->to_world[i], row);
        item->to_world[i][3] = (float)thick.m[i][3];
        item->slack[i] = (float)(ROUNDING * (box_reach(extent, row) + fabs(thick.m[i][3])) +
                                 2 * coplanar_tolerance(drawn, drawn));
    }
    uniforms_for_normals(drawn, item->normals);
}

static void describe_item(struct path_scene *scene, const struct draw_item *drawn,
                          struct path_item *item)
{
    const struct instance *instance = drawn->instance;
    const struct material_override *override = &drawn->record->override;
    const struct model_material *source = drawn->mesh->material;
    const struct vec3 half = drawn->half;
    *item = (struct path_item){
        .material = material_for_paths(instance),
        .transmission = material_transmission(instance),
        .ior = override->ior >= 0 ? override->ior : source->ior,
        .coat = source->coat,
        .coat_roughness = source->coat_roughness,
        .portal = instance->portal && portal_is_open(instance->portal, scene->job->fixed_tiers)
                      ? instance->portal
                      : NULL,
        .one_sided = draw_list_is_one_sided(instance),
        .casts_shadows = draw_list_casts_shadow(instance)};
    item->solid = item->transmission > 0 &&
                  (source->transmission > 0 ? source->volume : half.x * half.y * half.z > 0);
    memcpy(item->absorption, source->absorption, sizeof item->absorption);
    place_item(drawn, item);
    if (scene->snapshot->classic.on) {
        classic_describe_item(drawn, item, &scene->built);
    }
    item->plain = item->casts_shadows && !instance->reflection_only && item->transmission == 0 &&
                  !item->material.cutout && !item->material.blended;
}

// By the root of their power, so that a bright one far away does not starve the rest.
static void list_emitters(struct instant *instant)
{
    ARRAY(double) weights = {0};
    double total = 0, sum = 0;
    instant->emitters.count = 0;
    for (uint32_t i = 0; i < instant->items.count; i++) {
        const struct draw_item *drawn = &instant->list.items.items[i];
        struct path_item *item = &instant->items.items[i];
        if (!item->material.emits || drawn->instance->reflection_only || item->portal) {
            continue;
        }
        double area, growth = 0;
        const float stretch = drawn->record->stretch;
        const float *sums = stretch == 0 ? trees_area_sums(drawn->mesh, &area)
                                         : ARRAY_PUSH(instant->stretched_sums,
                                                      trees_sum_areas(drawn->mesh, stretch, &area));
        const struct affine faces = affine_for_normals(&drawn->to_camera);
        for (int axis = 0; axis < 3; axis++) {
            growth = fmax(growth, vec3_length(affine_column(&faces, axis)));
        }
        const double weight = sqrt(area * growth * luminance_of(item->material.emissive));
        if (weight > 0) {
            ARRAY_PUSH(instant->emitters,
                       (struct emitter_mesh){i, (uint32_t)drawn->mesh->shape.triangle_count, sums});
            ARRAY_PUSH(weights, weight);
            item->emitter_density = (float)(1 / area);
            total += weight;
        }
    }
    ARRAY_RESIZE(instant->emitter_sums, weights.count);
    for (size_t i = 0; i < weights.count; i++) {
        instant->items.items[instant->emitters.items[i].item].emitter_density *=
            (float)(weights.items[i] / total);
        sum += weights.items[i];
        instant->emitter_sums.items[i] = (float)(sum / total);
    }
    free(weights.items);
}

static void build_items(struct path_scene *scene, struct instant *instant)
{
    ARRAY_RESIZE(instant->items, instant->list.items.count);
    instant->tree = embree_new_scene();
    instant->tree_bytes = 0;
    instant->all_plain = true;
    instant->any_blended = instant->any_glowing = instant->any_glass = instant->any_portal = false;
    for (uint32_t i = 0; i < instant->items.count; i++) {
        const struct draw_item *drawn = &instant->list.items.items[i];
        struct path_item *item = &instant->items.items[i];
        describe_item(scene, drawn, item);
        instant->all_plain &= item->plain;
        instant->any_blended |= item->material.blended;
        instant->any_glowing |= item->material.emits || !item->material.lit;
        instant->any_glass |= item->transmission > 0;
        instant->any_portal |= item->portal != NULL;
        RTCGeometry geometry = embree.NewGeometry(embree.device, RTC_GEOMETRY_TYPE_INSTANCE);
        embree.SetGeometryInstancedScene(geometry,
                                         trees_of_mesh(drawn->mesh, drawn->record->stretch,
                                                       &scene->built, &instant->tree_bytes));
        embree.SetGeometryTransform(geometry, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, item->to_world);
        embree.CommitGeometry(geometry);
        embree.AttachGeometryByID(instant->tree, geometry, i);
        embree.ReleaseGeometry(geometry);
    }
    const long before = embree.bytes;
    embree.CommitScene(instant->tree);
    instant->tree_bytes += (size_t)MAX(embree.bytes - before, 0);
    list_emitters(instant);
}

static void set_lamps(const struct path_scene *scene, struct instant *instant)
{
    static const struct light_shadows no_maps[LIMIT_LIGHTS];
    const struct quality *quality = &scene->job->quality;
    const struct lighting *lighting = &scene->lighting;
    uniforms_for_frame(
        &(struct lighting_params){.camera = &instant->camera,
                                  .bounds = &(struct view_bounds){.whole = &instant->camera},
                                  .lighting = lighting,
                                  .quality = quality,
                                  .maps = no_maps},
        &instant->lighting);
    struct lamp *lamp = instant->lamps;
    instant->any_area_light = false;
    for (uint32_t i = 0; i < lighting->count; i++) {
        const struct light *light = &lighting->lights[i];
        if (!light_is_on(light, quality)) {
            continue;
        }
        const double blur = light->type == LIGHT_SUN    ? SUN_BLUR
                            : light->type == LIGHT_AREA ? 0
                                                        : LAMP_BLUR;
        *lamp = (struct lamp){.type = light->type,
                              .casts_shadows = light_casts_shadows(light, quality),
                              .blur = (float)(blur * (light->softness - 1))};
        const struct affine pose = affine_looking_along(light->direction, light->position);
        for (int axis = 0; axis < 2; axis++) {
            vec3_store(lamp->sides[axis],
                       vec3_scale(affine_column(&pose, axis), light->size[axis]));
        }
        if (scene->snapshot->classic.on) {
            const struct classic_light *given = &scene->snapshot->classic.lights[i];
            lamp->classic = light->type == LIGHT_POINT ? given : NULL;
            lamp->casts_shadows = given->shadows && quality->shadows != SHADOWS_NONE;
        }
        instant->any_area_light |= light->type == LIGHT_AREA;
        lamp++;
    }
    instant->any_beyond = instant->any_area_light || instant->any_glowing || instant->any_portal ||
                          instant->any_glass || scene->panorama.present ||
                          luminance_of(lighting->ambient) > 0;
}

// What the camera may see, and around it what may shade or light that.
static void reach_outdoors(struct path_scene *scene, struct frame *frame,
                           const struct camera *camera)
{
    const struct snapshot *snapshot = scene->snapshot;
    region_list regions = {0};
    sightlines_add(&regions, scene->arena, snapshot, camera, true);
    for (uint32_t i = 0; i < snapshot->terrain_count; i++) {
        double height;
        ARRAY_PUSH(regions, region_of_box(outdoors_shaded(
                                frame, &snapshot_terrains(scene->arena, snapshot)[i],
                                affine_column(&camera->pose, 3), &height)));
    }
    ARRAY_EACH (regions, region) {
        outdoors_reach(frame, &scene->tiles, region);
    }
    free(regions.items);
}

// Returns its frame. `still` is an earlier instant's, if nothing in that moves.
static struct frame *set_instant(struct path_scene *scene, struct instant *instant,
                                 struct models *models, double delay, struct frame *still)
{
    const struct job *job = scene->job;
    const struct camera camera = frame_drifted_camera(&job->camera, &job->quality.blur, delay);
    frame_cache_begin_job(&instant->frames);
    struct frame *frame = still ? still
                                : frame_cache_get(&instant->frames, models, scene->snapshot, delay,
                                                  affine_column(&job->camera.pose, 3));
    if (!still && scene->snapshot->terrain_count > 0) {
        reach_outdoors(scene, frame, &job->camera);
    }
    instant->camera = camera;
    instant->camera.pose = affine_identity;
    affine_set_column(&instant->camera.pose, 3, affine_column(&camera.pose, 3));
    for (int i = 0; i < 3; i++) {
        vec3_store(instant->from_camera[i], affine_row(&camera.pose, i));
    }
    draw_list_fill(&instant->list, frame,
                   &(struct list_params){
                       .camera = &instant->camera, .purpose = PURPOSE_COLOR, .all_round = true});
    build_items(scene, instant);
    set_lamps(scene, instant);
    return frame;
}

static void set_instants(struct path_scene *scene, struct models *models)
{
    const struct motion_blur *blur = &scene->job->quality.blur;
    const int samples = scene->job->quality.photo.samples;
    const int count = scene->instant_count = blur->on ? MIN(blur->samples, samples) : 1;
    struct frame *frame = NULL;
    for (int i = 0; i < count; i++) {
        if (scene->instants.count <= (size_t)i) {
            ARRAY_PUSH(scene->instants, memory_zeroed(1, sizeof(struct instant)));
        }
        struct instant *instant = scene->instants.items[i];
        instant->first_sample = i * samples / count;
        instant->samples = (i + 1) * samples / count - instant->first_sample;
        const double middle = (instant->first_sample + instant->samples / 2.0) / samples;
        frame = set_instant(scene, instant, models, (middle - 0.5) * blur->shutter,
                            frame && !frame->moving ? frame : NULL);
    }
    scene->background = uniforms_for_background(frame, &scene->job->camera, false);
}

static float find_focus(const struct path_scene *scene)
{
    const struct camera *camera = &scene->job->camera;
    const struct instant *instant = scene->instants.items[scene->instant_count / 2];
    struct ray ray;
    rays_at(scene->rays, camera->width / 2, camera->height / 2, &ray);
    ray = (struct ray){affine_direction(&camera->pose, ray.origin),
                       affine_direction(&camera->pose, ray.direction)};
    return (float)cast_one(scene, instant, &ray, camera->near, camera->far);
}

// Well above what the lights give a white surface, and more so as the samples get more.
static float find_brightest(const struct path_scene *scene)
{
    const struct frame_uniforms *lighting = &scene->instants.items[0]->lighting;
    double light =
        luminance_of(lighting->ambient) + 2 * luminance_of(lighting->tint) * scene->panorama.mean;
    for (int i = 0; i < lighting->light_count; i++) {
        light += lighting->lights[i].kind.type == LIGHT_SUN
                     ? luminance_of(lighting->lights[i].color)
                     : 0;
    }
    return (float)(fmax(light, 2) * fmax(sqrt(scene->job->quality.photo.samples), 4));
}

static uint32_t find_seed(const struct path_scene *scene)
{
    uint64_t words[13], seed = 0;
    memcpy(words, scene->job->camera.pose.m, sizeof(double[12]));
    memcpy(&words[12], &scene->snapshot->time, sizeof(double));
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        seed = random_mix(seed + RANDOM_STEP + words[i]);
    }
    return (uint32_t)seed;
}

static bool check_drawable(const struct path_scene *scene, struct error *err)
{
    const struct snapshot *snapshot = scene->snapshot;
    const struct portal_row *rows = (const void *)(scene->arena + snapshot->portals);
    for (const struct portal_row *row = rows; row < rows + snapshot->portal_count; row++) {
        if (row->past && portal_is_open(row, scene->job->fixed_tiers)) {
            return error_fail(err, ERROR_INVALID_ARGUMENT,
                              "the preset 'photo' cannot draw the 'delay_frames' of '%s'",
                              row->name);
        }
    }
    return !(snapshot->classic.on && snapshot->classic.fog.on) ||
           error_fail(
               err, ERROR_INVALID_ARGUMENT,
               "the preset 'photo' cannot draw the 'fog' of classic shading; use the quality's");
}

static void drop_trees(struct path_scene *scene)
{
    ARRAY_EACH (scene->instants, each) {
        if ((*each)->tree) {
            embree.ReleaseScene((*each)->tree);
            (*each)->tree = NULL;
        }
        ARRAY_EACH ((*each)->stretched_sums, sums) {
            free(*sums);
        }
        ARRAY_FREE((*each)->stretched_sums);
    }
    scene->picture = 0;
}

bool path_scene_set(struct path_scene *scene, struct models *models, const struct job *job,
                    const struct rays *rays, struct error *err)
{
    scene->job = job;
    scene->rays = rays;
    if (scene->picture == job->film.picture) {
        return true;
    }
    drop_trees(scene);
    scene->session = job->film.session;
    scene->arena = models->arena;
    scene->snapshot = (const void *)(models->arena + job->snapshot);
    if (!check_drawable(scene, err)) {
        return false;
    }
    const struct classic *classic = &scene->snapshot->classic;
    scene->lighting =
        classic->on ? classic_lighting(classic, &job->camera) : scene->snapshot->lighting;
    scene->built += panorama_set(&scene->panorama, models, &scene->lighting, classic->on);
    tiles_begin_job(&scene->tiles, job->terrain_bytes);
    set_instants(scene, models);
    if (classic->on) {
        classic_set_background(scene);
    }
    if (!tiles_check(&scene->tiles, err)) {
        return false;
    }
    const struct quality *quality = &job->quality;
    scene->seed = find_seed(scene);
    scene->exact = quality->photo.denoise == DENOISE_NONE;
    scene->brightest = scene->exact ? 1e30f : find_brightest(scene);
    scene->focus = quality->defocus.on && quality->defocus.focus == 0
                       ? find_focus(scene)
                       : (float)quality->defocus.focus;
    scene->picture = job->film.picture;
    return true;
}

size_t path_scene_bytes(const struct path_scene *scene)
{
    size_t bytes = scene->tiles.bytes + panorama_bytes(&scene->panorama);
    ARRAY_EACH (scene->instants, each) {
        const struct instant *instant = *each;
        bytes += frame_cache_bytes(&instant->frames) + ARRAY_BYTES(instant->list.items) +
                 ARRAY_BYTES(instant->items) + (instant->tree ? instant->tree_bytes : 0);
    }
    return bytes;
}

void path_scene_release(struct path_scene *scene)
{
    drop_trees(scene);
    ARRAY_EACH (scene->instants, each) {
        struct instant *instant = *each;
        frame_cache_clear(&instant->frames);
        free(instant->list.items.items);
        free(instant->items.items);
        free(instant->emitters.items);
        free(instant->emitter_sums.items);
        free(instant);
    }
    free(scene->instants.items);
    tiles_clear(&scene->tiles);
    panorama_finish(&scene->panorama);
    *scene = (struct path_scene){0};
}
