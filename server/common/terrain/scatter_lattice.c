#include "common/terrain/scatter_lattice.h"

#include "core/base/random.h"

enum { DEFAULT_PER_CELL = 16 };

double sowing_plan(struct sowing *sowing, const struct sowing_rule *rule, const struct grid *grid)
{
    const double slack = 1e-12; // Ground at exactly a limit is within it.
    *sowing = (struct sowing){*rule, .upright = {cos(rule->slope_deg[1] * M_PI / 180) - slack,
                                                 cos(rule->slope_deg[0] * M_PI / 180) + slack}};
    struct rect *region = &sowing->rule.region;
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
        sowing->pitch[axis] = pitch;
        sowing->stray[axis] = rule->density > 0 ? pitch - rule->spacing : pitch * rule->jitter;
        sowing->sites[axis] = (int)sites;
        sowing->per_cell[axis] = (int)per_cell;
        sowing->cells[axis] = (int)cells;
    }
    return candidates;
}

uint32_t sowing_number(const struct sowing *sowing, int x, int y)
{
    const int *per = sowing->per_cell;
    uint32_t cell = (uint32_t)(y / per[1]) * (uint32_t)sowing->cells[0] + (uint32_t)(x / per[0]);
    return cell * sowing_per_cell(sowing) + (uint32_t)(y % per[1]) * (uint32_t)per[0] +
           (uint32_t)(x % per[0]);
}

void sowing_site(const struct sowing *sowing, uint32_t number, int site[2])
{
    uint32_t cell = number / sowing_per_cell(sowing), within = number % sowing_per_cell(sowing);
    uint32_t across = (uint32_t)sowing->per_cell[0], cells = (uint32_t)sowing->cells[0];
    site[0] = (int)(cell % cells * across + within % across);
    site[1] = (int)(cell / cells * (uint32_t)sowing->per_cell[1] + within / across);
}

struct patch sowing_sites_under(const struct sowing *sowing, struct rect rect)
{
    return patch_under(rect, sowing->rule.region.low, sowing->pitch, sowing->sites);
}

struct patch sowing_cells_under(const struct sowing *sowing, struct rect rect)
{
    const double step[] = {sowing->pitch[0] * sowing->per_cell[0],
                           sowing->pitch[1] * sowing->per_cell[1]};
    return patch_under(rect, sowing->rule.region.low, step, sowing->cells);
}

struct patch sowing_sites_of(const struct sowing *sowing, struct patch cells)
{
    for (int axis = 0; axis < 2; axis++) {
        cells.low[axis] *= sowing->per_cell[axis];
        cells.high[axis] =
            MIN((cells.high[axis] + 1) * sowing->per_cell[axis], sowing->sites[axis]) - 1;
    }
    return cells;
}

struct rect sowing_rect(const struct sowing *sowing, struct patch sites)
{
    struct rect rect;
    for (int axis = 0; axis < 2; axis++) {
        rect.low[axis] = sowing->rule.region.low[axis] + sites.low[axis] * sowing->pitch[axis];
        rect.high[axis] =
            sowing->rule.region.low[axis] + (sites.high[axis] + 1.0) * sowing->pitch[axis];
    }
    return rect;
}

static double draw_between(const double range[2], uint64_t *stream)
{
    return range[0] + (range[1] - range[0]) * random_next(stream);
}

struct candidate sowing_candidate(const struct sowing *sowing, int x, int y)
{
    const struct sowing_rule *rule = &sowing->rule;
    uint64_t stream =
        random_stream(rule->seed, (uint32_t)y * (uint32_t)sowing->sites[0] + (uint32_t)x);
    struct candidate candidate = {0};
    candidate.position.x = rule->region.low[0] + (x + 0.5) * sowing->pitch[0] +
                           (random_next(&stream) - 0.5) * sowing->stray[0];
    candidate.position.y = rule->region.low[1] + (y + 0.5) * sowing->pitch[1] +
                           (random_next(&stream) - 0.5) * sowing->stray[1];
    candidate.yaw_deg = draw_between(rule->yaw_deg, &stream);
    candidate.scale = draw_between(rule->scale, &stream);
    return candidate;
}

float sowing_height(const struct sowing *sowing, const struct ground *ground,
                    const struct candidate *candidate)
{
    const struct sowing_rule *rule = &sowing->rule;
    struct vec3 at = candidate->position;
    struct ground_point point;
    if (at.x > rule->region.high[0] || at.y > rule->region.high[1] ||
        !ground_at(ground, at.x, at.y, &point)) {
        return NAN;
    }
    double height = ground->grid.corner.z + point.height;
    bool grows = (rule->layers >> point.layer & 1) && height >= rule->height[0] &&
                 height <= rule->height[1] && point.normal.z >= sowing->upright[0] &&
                 point.normal.z <= sowing->upright[1];
    return grows ? (float)point.height : NAN;
}

void sowing_fill_cell(const struct sowing *sowing, const struct ground *ground, uint32_t cell,
                      float *heights)
{
    int first[2];
    sowing_site(sowing, cell * sowing_per_cell(sowing), first);
    struct patch sites = {{first[0], first[1]},
                          {first[0] + sowing->per_cell[0] - 1, first[1] + sowing->per_cell[1] - 1}};
    PATCH_EACH (sites, x, y) {
        struct candidate candidate = sowing_candidate(sowing, x, y);
        *heights++ = x < sowing->sites[0] && y < sowing->sites[1]
                         ? sowing_height(sowing, ground, &candidate)
                         : NAN;
    }
}
