#include "common/terrain/scatter_lattice.h"

#include "core/base/random.h"

enum { DEFAULT_PER_CELL = 16 };

double lattice_plan(struct scatter_lattice *lattice, const struct scatter_rule *rule,
                    const struct grid *grid)
{
    const double slack = 1e-12; // Ground at exactly a limit is within it.
    *lattice = (struct scatter_lattice){.rule = *rule,
                                        .upright = {cos(rule->slope_deg[1] * M_PI / 180) - slack,
                                                    cos(rule->slope_deg[0] * M_PI / 180) + slack}};
    struct rect *region = &lattice->rule.region;
    *region = rule->has_region ? rule->region : grid_rect(grid, grid_samples(grid));
    double candidates = 1;
    for (int axis = 0; axis < 2; axis++) {
        double pitch =
            rule->density > 0 ? fmax(1 / sqrt(rule->density), rule->spacing) : rule->grid[axis];
        double sites = fmax(ceil((region->high[axis] - region->low[axis]) / pitch - 1e-9), 1);
        double per_cell =
            fmin(rule->cell_size > 0 ? fmax(round(rule->cell_size / pitch), 1) : DEFAULT_PER_CELL,
                 sites);
        double cells = ceil(sites / per_cell);
        candidates *= cells * per_cell;
        if (cells * per_cell > INT32_MAX) {
            return INFINITY;
        }
        lattice->pitch[axis] = pitch;
        lattice->stray[axis] = rule->density > 0 ? pitch - rule->spacing : pitch * rule->jitter;
        lattice->sites[axis] = (int)sites;
        lattice->per_cell[axis] = (int)per_cell;
        lattice->cells[axis] = (int)cells;
    }
    return candidates;
}

uint32_t lattice_number(const struct scatter_lattice *lattice, int x, int y)
{
    const int *per = lattice->per_cell;
    uint32_t cell = (uint32_t)(y / per[1]) * (uint32_t)lattice->cells[0] + (uint32_t)(x / per[0]);
    return cell * lattice_per_cell(lattice) + (uint32_t)(y % per[1]) * (uint32_t)per[0] +
           (uint32_t)(x % per[0]);
}

void scatter_site(const struct scatter_lattice *lattice, uint32_t number, int site[2])
{
    uint32_t cell = number / lattice_per_cell(lattice), within = number % lattice_per_cell(lattice);
    uint32_t across = (uint32_t)lattice->per_cell[0], cells = (uint32_t)lattice->cells[0];
    site[0] = (int)(cell % cells * across + within % across);
    site[1] = (int)(cell / cells * (uint32_t)lattice->per_cell[1] + within / across);
}

struct patch lattice_sites_under(const struct scatter_lattice *lattice, struct rect rect)
{
    return patch_under(rect, lattice->rule.region.low, lattice->pitch, lattice->sites);
}

struct patch lattice_cells_under(const struct scatter_lattice *lattice, struct rect rect)
{
    const double step[] = {lattice->pitch[0] * lattice->per_cell[0],
                           lattice->pitch[1] * lattice->per_cell[1]};
    return patch_under(rect, lattice->rule.region.low, step, lattice->cells);
}

struct patch lattice_sites_of(const struct scatter_lattice *lattice, struct patch cells)
{
    for (int axis = 0; axis < 2; axis++) {
        cells.low[axis] *= lattice->per_cell[axis];
        cells.high[axis] =
            MIN((cells.high[axis] + 1) * lattice->per_cell[axis], lattice->sites[axis]) - 1;
    }
    return cells;
}

struct rect lattice_rect(const struct scatter_lattice *lattice, struct patch sites)
{
    struct rect rect;
    for (int axis = 0; axis < 2; axis++) {
        rect.low[axis] = lattice->rule.region.low[axis] + sites.low[axis] * lattice->pitch[axis];
        rect.high[axis] =
            lattice->rule.region.low[axis] + (sites.high[axis] + 1.0) * lattice->pitch[axis];
    }
    return rect;
}

static double draw_between(const double range[2], uint64_t *stream)
{
    return range[0] + (range[1] - range[0]) * random_next(stream);
}

struct candidate lattice_candidate(const struct scatter_lattice *lattice, int x, int y)
{
    const struct scatter_rule *rule = &lattice->rule;
    uint64_t stream =
        random_stream(rule->seed, (uint32_t)y * (uint32_t)lattice->sites[0] + (uint32_t)x);
    struct candidate candidate = {0};
    candidate.position.x = rule->region.low[0] + (x + 0.5) * lattice->pitch[0] +
                           (random_next(&stream) - 0.5) * lattice->stray[0];
    candidate.position.y = rule->region.low[1] + (y + 0.5) * lattice->pitch[1] +
                           (random_next(&stream) - 0.5) * lattice->stray[1];
    candidate.yaw_deg = draw_between(rule->yaw_deg, &stream);
    candidate.scale = draw_between(rule->scale, &stream);
    return candidate;
}

float lattice_height(const struct scatter_lattice *lattice, const struct ground *ground,
                     const struct candidate *candidate)
{
    const struct scatter_rule *rule = &lattice->rule;
    struct vec3 at = candidate->position;
    struct ground_point point;
    if (at.x > rule->region.high[0] || at.y > rule->region.high[1] ||
        !ground_at(ground, at.x, at.y, &point)) {
        return NAN;
    }
    double height = ground->grid.corner.z + point.height;
    bool grows = (rule->layers >> point.layer & 1) && height >= rule->height[0] &&
                 height <= rule->height[1] && point.normal.z >= lattice->upright[0] &&
                 point.normal.z <= lattice->upright[1];
    return grows ? (float)point.height : NAN;
}

void lattice_fill_cell(const struct scatter_lattice *lattice, const struct ground *ground,
                       uint32_t cell, float *heights)
{
    int first[2];
    scatter_site(lattice, cell * lattice_per_cell(lattice), first);
    struct patch sites = {
        {first[0], first[1]},
        {first[0] + lattice->per_cell[0] - 1, first[1] + lattice->per_cell[1] - 1}};
    PATCH_EACH (sites, x, y) {
        struct candidate candidate = lattice_candidate(lattice, x, y);
        *heights++ = x < lattice->sites[0] && y < lattice->sites[1]
                         ? lattice_height(lattice, ground, &candidate)
                         : NAN;
    }
}
