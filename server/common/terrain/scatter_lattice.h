// Where a scatter's instances stand. Each square of a lattice, a site, has one candidate, whose
// place depends on the seed and the site alone. The ground there decides whether it grows.
#pragma once
#include "common/terrain/ground.h"

enum sowing_kind { SOWING_RUNTIME, SOWING_PARTITIONED, SOWING_WHOLE, SOWING_KINDS };
#define SOWING_KIND_NAMES "runtime partitioned whole"

// The keys of docs/outdoors.md. Each pair is the least and the most.
struct sowing_rule {
    uint32_t seed, layers; // The second has a bit for each.
    double density, spacing, grid[2], jitter;
    bool has_region;
    struct rect region;
    double slope_deg[2], height[2], scale[2], yaw_deg[2];
    double cell_size, radius; // 0 if not given.
};

struct sowing {
    struct sowing_rule rule; // With its region set.
    double pitch[2], stray[2];
    double upright[2]; // The z of the normals that it allows.
    int sites[2], per_cell[2], cells[2];
};

static inline enum sowing_kind sowing_kind(const struct sowing_rule *rule)
{
    return rule->radius > 0      ? SOWING_RUNTIME
           : rule->cell_size > 0 ? SOWING_PARTITIONED
                                 : SOWING_WHOLE;
}

// Returns how many candidates it has. The result is usable only if they fit 32 bits.
double sowing_plan(struct sowing *sowing, const struct sowing_rule *rule, const struct grid *grid);

static inline uint32_t sowing_per_cell(const struct sowing *sowing)
{
    return (uint32_t)sowing->per_cell[0] * (uint32_t)sowing->per_cell[1];
}

static inline uint32_t sowing_cell_count(const struct sowing *sowing)
{
    return (uint32_t)sowing->cells[0] * (uint32_t)sowing->cells[1];
}

// Candidates are numbered by cell, and then within it. A cell at the rim has some with no site.
uint32_t sowing_number(const struct sowing *sowing, int x, int y);
void sowing_site(const struct sowing *sowing, uint32_t number, int site[2]);

struct patch sowing_sites_under(const struct sowing *sowing, struct rect rect);
struct patch sowing_cells_under(const struct sowing *sowing, struct rect rect);
struct patch sowing_sites_of(const struct sowing *sowing, struct patch cells);
struct rect sowing_rect(const struct sowing *sowing, struct patch sites);

struct candidate {
    struct vec3 position; // Its z is for the caller to set.
    double yaw_deg, scale;
};

struct candidate sowing_candidate(const struct sowing *sowing, int x, int y);

// The height above the grid's corner at which it stands, or NaN if it does not grow.
float sowing_height(const struct sowing *sowing, const struct ground *ground,
                    const struct candidate *candidate);

// Writes that for each candidate of a cell.
void sowing_fill_cell(const struct sowing *sowing, const struct ground *ground, uint32_t cell,
                      float *heights);
