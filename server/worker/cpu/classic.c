// Draws one view of a classic world: its shadow maps, and then each band with its reflection.
#include "worker/cpu/classic.h"

static void draw_maps(struct cpu_renderer *cpu, struct classic_renderer *classic)
{
    struct rasteriser *second = &classic->second;
    const struct classic_pass *pass = &classic->view.direct;
    for (int i = pass->unshadowed; i < pass->lights; i++) {
        struct camera camera;
        if (!classic_shadow_plan(&classic->view, i, &camera, &second->list)) {
            continue;
        }
        cpu->shadows.drawn++;
        ARRAY_REPLACE(classic->maps[i], (size_t)camera.width * (size_t)camera.height);
        raster_view_set(&second->view,
                        &(struct raster_params){.rays.camera = &camera,
                                                .window = raster_whole_image(&camera),
                                                .centres = true,
                                                .shadow = true,
                                                .exhaustive = cpu->rasteriser.exhaustive},
                        &second->list);
        shadow_maps_fill(second, classic->maps[i].items);
    }
}

static uint32_t place_of_texture(struct classic_renderer *classic,
                                 const struct classic_surface *surface)
{
    enum { RECENT = 32 }; // A texture that is listed twice is only slower.
    const size_t count = classic->textures.count;
    for (size_t i = count; i > 0 && count - i < RECENT; i--) {
        const struct classic_surface *other = classic->textures.items[i - 1];
        if (other->texture == surface->texture &&
            other->sampling.nearest == surface->sampling.nearest &&
            other->sampling.wrap_u == surface->sampling.wrap_u &&
            other->sampling.wrap_v == surface->sampling.wrap_v) {
            return (uint32_t)i;
        }
    }
    ARRAY_PUSH(classic->textures, surface);
    return (uint32_t)count + 1;
}

static void set_layer(const struct picture *picture, struct classic_layer *layer,
                      const struct classic_pass *pass, struct rasteriser *rasteriser)
{
    const struct list_params *listed = &rasteriser->list.params;
    layer->pass = pass;
    layer->rasteriser = rasteriser;
    layer->quads = QUAD_SHADOWED + 3 * (pass->lights - pass->unshadowed);
    layer->textures.count = 0;
    ARRAY_EACH (pass->surfaces, surface) {
        ARRAY_PUSH(layer->textures,
                   surface->texture ? place_of_texture(picture->cpu->classic, surface) : 0);
    }
    raster_view_set(&rasteriser->view,
                    &(struct raster_params){.rays = picture->rays,
                                            .window = raster_whole_image(picture->camera),
                                            .bounds = listed->bounds,
                                            .multisampled = listed->multisampled,
                                            .centres = !listed->multisampled,
                                            .upwards = true,
                                            .exhaustive = picture->cpu->rasteriser.exhaustive},
                    &rasteriser->list);
}

struct drawing {
    const struct picture *picture;
    uint32_t reflector;    // Its place among the view's items, from 1; 0 if it reflects nothing.
    struct pixel_box area; // That mirror images can cover.
};

struct reflector_stencil {
    struct raster_stencil stencil;
    const struct raster_band *band;
    uint32_t first, last; // The reflector's primitives are among these.
};

static void mask_mirrored(const struct raster_stencil *stencil, struct raster_band *mirrored)
{
    const struct reflector_stencil *own = (const struct reflector_stencil *)stencil;
    FASTEST(classic_mask)(own->band, own->first, own->last, mirrored);
}

static bool list_fragments(struct raster_band *band, const struct raster_view *view)
{
    return view->solid_count == view->items.count || raster_blend(band, view);
}

static void shade(const struct classic_band *band)
{
    FASTEST(classic_light_triangles)(band);
    FASTEST(classic_shade)(band);
}

// Sets the band's `reflection`, if it has any. False if it must be drawn as two.
static bool reflect(const struct drawing *drawing, struct classic_band *direct, int member)
{
    struct classic_renderer *classic = drawing->picture->cpu->classic;
    const struct raster_band *band = direct->band;
    struct reflector_stencil stencil = {{mask_mirrored}, band, 0, 0};
    if (!drawing->reflector || band->top > drawing->area.bottom ||
        band->top + band->rows <= drawing->area.top) {
        return true;
    }
    for (uint32_t last = (uint32_t)band->items.count - 1; last > 0;
         last = band->firsts.items[last] - 1) {
        if (band->items.items[last] == drawing->reflector) {
            stencil.first = band->firsts.items[last];
            stencil.last = MAX(stencil.last, last);
        }
    }
    if (stencil.first == 0) {
        return true;
    }
    struct raster_view view = classic->second.view;
    view.params.stencil = &stencil.stencil;
    struct classic_band mirrored = *direct;
    mirrored.layer = &classic->mirrored;
    mirrored.band = &classic->second.bands[member];
    raster_draw(mirrored.band, &view, band->top, band->top + band->rows);
    if (!list_fragments(mirrored.band, &view)) {
        return false;
    }
    if (mirrored.band->items.count > 1) {
        shade(&mirrored);
        direct->reflection = mirrored.band->primitives.items;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): each half has fewer rows.
static void shade_band(void *context, struct raster_band *band, int member)
{
    const struct drawing *drawing = context;
    struct cpu_renderer *cpu = drawing->picture->cpu;
    const struct raster_view *view = &cpu->rasteriser.view;
    struct classic_band direct = {.picture = drawing->picture,
                                  .layer = &cpu->classic->direct,
                                  .band = band,
                                  .scratch = &cpu->classic->scratch[member],
                                  .physical = &cpu->scratch[member]};
    if (list_fragments(band, view) && reflect(drawing, &direct, member)) {
        shade(&direct);
        FASTEST(classic_deliver)(&direct);
        return;
    }
    const int rows[] = {band->top, band->top + band->rows / 2, band->top + band->rows};
    for (int i = 0; i < 2; i++) {
        raster_draw(band, view, rows[i], rows[i + 1]);
        shade_band(context, band, member);
    }
}

static void plan_reflection(struct classic_renderer *classic, struct drawing *drawing)
{
    const struct picture *picture = drawing->picture;
    const struct raster_view *view = &picture->cpu->rasteriser.view;
    struct draw_list *list = &classic->second.list;
    uint32_t number = 0;
    for (uint32_t i = 0; i < view->solid_count; i++) {
        number = view->items.items[i]->instance == classic->view.reflector ? i + 1 : number;
    }
    if (number == 0 || !classic_view_list_mirrored(&classic->view, list)) {
        return;
    }
    drawing->reflector = number;
    drawing->area =
        picture->rays.directions ? raster_whole_image(picture->camera) : list->items.items->pixels;
    ARRAY_EACH (list->items, item) {
        drawing->area = pixel_box_union(drawing->area, item->pixels);
    }
    set_layer(picture, &classic->mirrored, &classic->view.mirrored, &classic->second);
}

void classic_draw(struct picture *picture, struct frame *frame)
{
    struct cpu_renderer *cpu = picture->cpu;
    const struct view *view = picture->view;
    cpu->classic = cpu->classic ? cpu->classic : memory_zeroed(1, sizeof *cpu->classic);
    struct classic_renderer *classic = cpu->classic;
    picture->rays = view->rays ? *view->rays : (struct rays){0};
    picture->rays.camera = view->camera;
    uniforms_for_frame(&(struct lighting_params){.camera = view->camera,
                                                 .bounds = view->bounds,
                                                 .lighting = &(struct lighting){.count = 0},
                                                 .quality = picture->quality},
                       &picture->lighting);

    classic->textures.count = classic->view.setups = 0;
    classic_view_begin(&classic->view, cpu->evaluator, frame, view);
    draw_maps(cpu, classic);
    classic_view_list(&classic->view, &cpu->rasteriser.list);
    set_layer(picture, &classic->direct, &classic->view.direct, &cpu->rasteriser);
    struct drawing drawing = {.picture = picture};
    plan_reflection(classic, &drawing);
    rasteriser_run(&cpu->rasteriser, shade_band, &drawing);
    cpu->setups += classic->view.setups + classic->second.view.trees_built;
    classic->second.view.trees_built = 0;
}

size_t classic_bytes(const struct classic_renderer *classic)
{
    size_t bytes = classic ? sizeof *classic + rasteriser_bytes(&classic->second) : 0;
    for (int i = 0; classic && i < LIMIT_CLASSIC_LIGHTS; i++) {
        bytes += ARRAY_BYTES(classic->maps[i]);
    }
    for (int i = 0; classic && i < TEAM_MOST; i++) {
        const struct classic_scratch *scratch = &classic->scratch[i];
        bytes += ARRAY_BYTES(scratch->seen) + ARRAY_BYTES(scratch->places) +
                 ARRAY_BYTES(scratch->waiting) + ARRAY_BYTES(scratch->records) +
                 ARRAY_BYTES(scratch->blended);
    }
    return bytes;
}

void classic_destroy(struct classic_renderer *classic)
{
    if (!classic) {
        return;
    }
    for (int i = 0; i < LIMIT_CLASSIC_LIGHTS; i++) {
        free(classic->maps[i].items);
    }
    for (struct classic_scratch *scratch = classic->scratch; scratch < classic->scratch + TEAM_MOST;
         scratch++) {
        free(scratch->seen.items);
        free(scratch->places.items);
        free(scratch->waiting.items);
        free(scratch->records.items);
        free(scratch->blended.items);
    }
    classic_view_release(&classic->view);
    rasteriser_release(&classic->second);
    free(classic->direct.textures.items);
    free(classic->mirrored.textures.items);
    free(classic->textures.items);
    free(classic);
}
