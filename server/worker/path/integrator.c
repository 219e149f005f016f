// One step of a wave's paths: what they meet, the light there, and where they go next.
#include "worker/path/wave.h"
#include "worker/plan/view_light.h"

enum { BUCKETS = 128 };
#define BLURRED_ROUGHNESS 0.3f // Of what is met after a rough surface, where that may be traded.

// Fog lies between the camera and what it sees, in glass and mirrors too. It dims no light.
static void cross_fog(struct wave *wave, struct path *path, real range, vint lanes)
{
    const struct frame_uniforms *frame = &wave->instant->lighting;
    const struct ray_lanes *ray = &path->ray;
    const vint seen = has_flag(ray->flags, RAY_SEEN);
    const real start = only_where(ray->flags >> RAY_PORTAL != 0, ray->from);
    const real end = vselect(seen, range, vmin(range, vsplat((float)wave->scene->job->camera.far)));
    const real clear = fog_along(frame, mad3(ray->direction, start, ray->origin),
                                 scale3(ray->direction, end - start));
    lanes &= ~has_flag(ray->flags, RAY_ROUGH);
    wave_add(wave, sum_place(SUM_PLAIN, path->slot), lanes,
             scale3(mul3(load3(frame->fog_color), path->throughput), 1 - clear));
    path->throughput = select3(lanes, scale3(path->throughput, clear), path->throughput);
}

static void add_light(struct wave *wave, const struct path *path, vint lanes, real3 light)
{
    light = wave_limit(wave, path->ray.flags, mul3(light, path->throughput));
    wave_add(wave, wave_place_of_light(path), lanes & (peak_of(light) > 0), light);
}

static void add_guides(struct wave *wave, const struct path *path, vint lanes, real3 albedo,
                       real3 normal)
{
    albedo = mul3(albedo, path->throughput);
    wave_add_channels(
        wave, sum_place(SUM_ALBEDO, path->slot), lanes,
        (real[]){albedo.x, albedo.y, albedo.z, normal.x, normal.y, normal.z, vsplat(1)}, 7);
}

// The index beyond a surface, over that before it. The back of a solid that a path is not in is no
// boundary, as where a liquid overlaps its glass.
SIMD_INLINE real relative_index(const struct wave *wave, const struct path *path, vint items,
                                vint lanes, const struct surface *surface)
{
    real before = vsplat(1);
    EACH_ITEM (medium, own, path->medium, lanes & (path->medium >= 0)) {
        before = vselect(own, vsplat(wave->instant->items.items[medium[0]].ior), before);
    }
    const real leaving =
        vselect((path->medium < 0) | (path->medium == items), 1 / surface->ior, vsplat(1));
    return vselect(surface->solid, vselect(surface->back, leaving, surface->ior / before),
                   surface->ior);
}

// `blurred` lanes are no smoother than BLURRED_ROUGHNESS, but for their glass. Where the camera has
// `seen` it, a faint reflection is drawn more often than it deserves, as it may show a bright
// thing.
SIMD_INLINE void set_bsdf(const struct surface *surface, real3 view, vint lanes, vint blurred,
                          vint seen, real eta, struct bsdf *bsdf)
{
    const real least = only_where(blurred, vsplat(BLURRED_ROUGHNESS));
    const real3 base = classic_clipped(surface->base);
    const real metal = only_where(surface->glossy, saturate(surface->metalness));
    const real glass = (1 - metal) * surface->transmission, matt = 1 - metal - glass;
    const real roughness = vmax(saturate(surface->roughness), only_where(glass == 0, least));
    bsdf->view = view;
    bsdf->base = microfacets_of(surface->normal, view, roughness);
    bsdf->any_gloss = vbits(lanes & surface->glossy);
    bsdf->any_glass = vbits(lanes & (glass > 0));
    bsdf->any_coat = vbits(lanes & (surface->coat > 0));
    bsdf->coat = bsdf->any_coat ? microfacets_of(surface->coat_normal, view,
                                                 vmax(surface->coat_roughness, least))
                                : bsdf->base;
    bsdf->coating = surface->coat;
    const real coated = surface->coat *
                        gloss_albedo(vsplat(0.04f), surface->coat_roughness, bsdf->coat.n_dot_v),
               below = 1 - coated;

    const real root = (surface->ior - 1) / (surface->ior + 1), f0 = root * root;
    const real sheen = only_where(surface->glossy, gloss_albedo(f0, roughness, bsdf->base.n_dot_v));
    bsdf->diffuse = scale3(base, below * matt * (1 - sheen));
    bsdf->f0 = scale3(mad3(base, metal, splat3(matt * f0)), 1 / vmax(1 - glass, vsplat(1e-6f)));
    bsdf->gloss = only_where(surface->glossy, below * (1 - glass));
    bsdf->dielectric = 1 - metal;
    bsdf->glass = below * glass;
    bsdf->tint = bsdf->any_glass ? glass_tint(surface) : base;
    bsdf->eta = eta;
    bsdf->refracts = surface->solid & (vabs(eta - 1) > 0.01f);

    bsdf->least_reflection = only_where(seen & (surface->ior > 1), vsplat(0.25f));
    const real boost = only_where(seen, vsplat(2)), coat = coated * (1 + boost);
    const real diffuse = peak_of(bsdf->diffuse);
    const real gloss =
        below * vfma(metal, peak_of(base) + 0.05f, matt * sheen * (1 + boost * (1 - roughness)));
    const real per_total = 1 / vmax(diffuse + gloss + bsdf->glass + coat, vsplat(1e-20f));
    bsdf->diffuse_chance =
        vselect(gloss + bsdf->glass + coated > 0, diffuse * per_total, vsplat(1));
    bsdf->gloss_chance = gloss * per_total;
    bsdf->glass_chance = bsdf->glass * per_total;
    bsdf->coat_chance = coat * per_total;
}

SIMD_INLINE void scatter(struct wave *wave, const struct vertex *vertex,
                         const struct contact *contact)
{
    const struct path_scene *scene = wave->scene;
    const struct path *path = vertex->path;
    const struct surface *surface = vertex->surface;
    const vint flags = path->ray.flags, bounces = flags >> RAY_BOUNCES & 127;
    real choices[2], random[2];
    wave_random(wave, vertex->point, USE_CHOICE, choices);
    wave_random(wave, vertex->point, USE_DIRECTION, random);
    const struct bsdf_sample sample = bsdf_sample(vertex->bsdf, choices[0], random);
    const struct scattering scattering = sample.scattering;
    const real3 throughput = scale3(mul3(path->throughput, scattering.value), 1 / scattering.pdf);

    // Russian roulette.
    const real survival = vselect(has_flag(flags, RAY_GUIDED),
                                  vsqrt(vmin(peak_of(throughput), vsplat(1))), vsplat(1));
    vint lanes = vertex->lanes & sample.valid & (peak_of(throughput) > 0) & (scattering.pdf > 0) &
                 (choices[1] < survival);
    if (!wave->instant->any_beyond) {
        lanes &= bounces + 1 < scene->job->quality.photo.bounces;
    }

    if (vertex->bsdf->any_gloss || vertex->bsdf->any_coat) {
        wave_add(wave, sum_place(SUM_SHEEN_SHARE, path->slot),
                 lanes & ~has_flag(flags, RAY_GUIDED) & (vertex->guides | sample.faint),
                 select3(vertex->guides, sheen_share(&scattering), splat3(1.0f)));
    }

    // A shading normal may send it to the wrong side of the face. Folding it back keeps its light.
    const real lean = dot3(surface->plane, sample.direction);
    const real3 direction =
        mad3(surface->plane, only_where((lean < 0) ^ sample.through, -2 * lean), sample.direction);
    const vint smooth = sample.alpha < PATH_SMOOTH * PATH_SMOOTH, clear = sample.by_glass & smooth;
    const vint within = sample.through | (surface->solid & surface->back);
    const vint leaves = surface->back & (path->medium == contact->items);
    const vint passes = clear & sample.through & has_flag(flags, RAY_ROUGH);
    const vint kept = RAY_ROUGH | RAY_GUIDED | (clear & within & RAY_BACKDROP) |
                      (((1 << RAY_PORTAL) - 1) & -(1 << RAY_BOUNCES));
    const struct path next = {
        .ray = {.origin = surface_exit(surface, sample.through),
                .direction = normalize3(direction),
                .to = vsplat(1e16f),
                .flags = ((flags & kept) + (1 << RAY_BOUNCES)) | (~smooth & RAY_ROUGH) |
                         ((vertex->guides | sample.faint) & RAY_GUIDED),
                .chance = vertex->chance},
        .throughput = scale3(throughput, 1 / survival),
        // Where shadow rays have gone straight through, it still competes with them.
        .pdf = vselect(passes & (scene->exact ? 0 : -1), path->pdf,
                       only_where(sample.alpha > 0, scattering.pdf)),
        .passed = only_where(passes, path->passed + contact->range),
        .width = vfma(path->spread, contact->range, path->width),
        .spread = vmad(sample.alpha, 0.25f / sqrtf((float)scene->job->quality.photo.samples),
                       path->spread),
        .slot = path->slot,
        .medium =
            viselect(sample.through & surface->solid,
                     viselect(surface->back, path->medium | leaves, contact->items), path->medium)};
    planes_append(wave->next, &wave->next_count, &next, sizeof next, lanes);
}

SIMD_INLINE void shade_surface(struct wave *wave, const struct path *path,
                               const struct contact *contact, vint lanes)
{
    const struct path_scene *scene = wave->scene;
    const vint flags = path->ray.flags,
               spent = (flags >> RAY_BOUNCES & 127) >= scene->job->quality.photo.bounces;
    lanes &= wave->instant->any_glowing ? lanes : ~spent;
    if (!vbits(lanes)) {
        return;
    }
    struct surface surface;
    surface_at(wave, contact, lanes, path->ray.direction,
               vfma(path->spread, contact->range, path->width), !vbits(lanes & ~spent), &surface);
    if (wave->instant->any_glowing) {
        const real range = wave_range_to_light(wave, path, contact->range);
        const real density =
            surface.density * range * range / vabs(dot3(surface.plane, path->ray.direction));
        add_light(wave, path, lanes & ~(surface.back & surface.one_sided),
                  scale3(surface.emitted, power_heuristic(path->pdf, density)));
    }
    const vint unguided = ~has_flag(flags, RAY_GUIDED), seen = has_flag(flags, RAY_SEEN);
    add_guides(wave, path, lanes & ~spent & ~surface.lit & unguided & ~seen, splat3(1.0f),
               surface.normal);
    lanes &= ~spent & surface.lit;
    if (!vbits(lanes)) {
        return;
    }
    wave_add_channels(wave, sum_place(SUM_NEARNESS, path->slot), lanes & seen,
                      (real[]){1 / contact->range, vsplat(1)}, 2);

    struct bsdf bsdf;
    set_bsdf(&surface, scale3(path->ray.direction, -1.0f), lanes,
             scene->exact ? visplat(0) : has_flag(flags, RAY_ROUGH), seen,
             relative_index(wave, path, contact->items, lanes, &surface), &bsdf);
    // What a mirror or a glass shows guides the denoiser better than its own surface.
    const vint smooth = surface.roughness < PATH_SMOOTH;
    const vint guides =
        unguided & (~smooth | (bsdf.diffuse_chance > 0.3f) |
                    (peak_of(bsdf.diffuse) + bsdf.glass + surface.metalness < 0.5f) |
                    has_flag(flags, RAY_ROUGH));
    if (vbits(lanes & guides)) {
        const real3 albedo =
            mad3(surface.base, bsdf.glass + bsdf.gloss * (1 - bsdf.dielectric), bsdf.diffuse);
        add_guides(wave, path, lanes & guides, add3(albedo, splat3(0.01f)), surface.normal);
    }
    const struct sobol point = wave_sobol(wave, path->slot);
    const struct vertex vertex = {.path = path,
                                  .surface = &surface,
                                  .bsdf = &bsdf,
                                  .point = point,
                                  .lanes = lanes,
                                  .guides = guides,
                                  .chance = wave_chance(wave, point),
                                  .clear = smooth & (bsdf.glass > 0)};
    lights_draw(wave, &vertex);
    scatter(wave, &vertex, contact);
}

// All that happens on the way to a surface, or out of the scene.
static void travel(struct wave *wave, struct path *path, vint items, real range, vint lanes)
{
    const struct ray_lanes *ray = &path->ray;
    const vint missed = lanes & (items < 0), inside = lanes & ~missed & (path->medium >= 0);
    if (vbits(inside)) {
        path->throughput =
            mul3(path->throughput, medium_transmittance(wave, path->medium | ~inside, range));
    }
    if (wave->instant->any_area_light) {
        add_light(wave, path, lanes, lights_met(wave, path, range));
    }
    if (wave->scene->job->quality.fog.on) {
        cross_fog(wave, path, range, lanes);
    }
    if (vbits(missed)) {
        add_light(wave, path, missed, lights_beyond(wave, path, missed));
        add_guides(wave, path, missed & ((ray->flags & (RAY_SEEN | RAY_GUIDED)) == 0), splat3(1.0f),
                   scale3(ray->direction, -1.0f));
    }
}

// Lists those that meet something in `order`, and returns how many they are.
static int travel_all(struct wave *wave, ray_plane *paths, int count)
{
    const struct instant *instant = wave->instant;
    const bool eventful =
        instant->any_area_light || instant->any_glass || wave->scene->job->quality.fog.on;
    int met = 0;
    for (int first = 0; first < count; first += SIMD_LANES) {
        const vint places = first + vlanes(),
                   items = *(const any_vector *)&wave->hits[HIT_ITEM][first];
        const unsigned bits = vbits((places < count) & (items >= 0));
        vcompress(wave->order + met, places, bits);
        met += __builtin_popcount(bits);
        if (eventful || (bits != SIMD_ALL && (instant->any_beyond || wave->step == 1))) {
            struct path path;
            planes_load(paths, first, &path, sizeof path);
            travel(wave, &path, items, vload(&wave->hits[HIT_RANGE][first]), places < count);
            vstore(&paths[RAY_PLANES][first], path.throughput.x);
            vstore(&paths[RAY_PLANES + 1][first], path.throughput.y);
            vstore(&paths[RAY_PLANES + 2][first], path.throughput.z);
        }
    }
    return met;
}

// By counting, which keeps neighbours together.
static void sort_by_item(struct wave *wave, int count)
{
    int32_t places[WAVE], buckets[WAVE + SIMD_LANES];
    vint differing = {0};
    vistore(wave->order + count, visplat(wave->order[0]));
    for (int i = 0; i < count; i += SIMD_LANES) {
        vistore(buckets + i,
                vgather(wave->hits[HIT_ITEM], viload(wave->order + i)) & (BUCKETS - 1));
        differing |= viload(buckets + i) != buckets[0];
    }
    if (!vbits(differing)) {
        return;
    }
    int starts[BUCKETS + 1] = {0};
    memcpy(places, wave->order, (size_t)count * sizeof *places);
    for (int i = 0; i < count; i++) {
        starts[buckets[i] + 1]++;
    }
    for (int i = 1; i < BUCKETS; i++) {
        starts[i] += starts[i - 1];
    }
    for (int i = 0; i < count; i++) {
        wave->order[starts[buckets[i]]++] = places[i];
    }
}

SIMD_INLINE void planes_gather(ray_plane *planes, vint places, void *values, size_t size)
{
    if (!vbits(places != places[0] + vlanes())) {
        planes_load(planes, places[0], values, size);
        return;
    }
    for (size_t i = 0; i < size / sizeof(real); i++) {
        ((any_vector *)values)[i] = vgather(planes[i], places);
    }
}

void wave_trace(struct wave *wave)
{
    while (wave->next_count > 0) {
        ray_plane *paths = wave->next;
        const int cast = wave->next_count;
        wave->next = wave->paths[paths == wave->paths[0]];
        wave->next_count = 0;
        cast_nearest(wave->scene, wave->instant, paths, cast, wave->step++ == 0, wave->hits);
        const int count = travel_all(wave, paths, cast);
        sort_by_item(wave, count);
        for (int first = 0; first < count; first += SIMD_LANES) {
            const vint places = viload(wave->order + first);
            struct path path;
            struct contact contact;
            planes_gather(paths, places, &path, sizeof path);
            planes_gather(wave->hits, places, &contact, sizeof contact);
            const vint lanes = first + vlanes() < count;
            shade_surface(wave, &path, &contact,
                          wave->instant->any_portal
                              ? lanes & ~portals_cross(wave, &path, &contact, lanes)
                              : lanes);
        }
        shadows_trace(wave);
    }
}
