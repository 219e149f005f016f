// Where a scatter's instances stand. Each square of a lattice, a site, has one candidate, whose
// place depends on the seed and the site alone. The ground there decides whether it grows.
#pragma once
#include "common/terrain/ground.h"

enum scatter_kind { SCATTER_RUNTIME, SCATTER_PARTITIONED, SCATTER_WHOLE, SCATTER_KINDS };
#define SCATTER_KIND_NAMES "runtime partitioned whole"

// The keys of docs/outdoors.md. Each pair is the least and the most.
struct scatter_rule {
    uint32_t seed, layers; // The second has a bit for each.
    double density, spacing, grid[2], jitter;
    bool has_region;
    struct rect region;
    double slope_deg[2], height[2], scale[2], yaw_deg[2];
    double cell_size, radius; // 0 if not given.
};

struct scatter_lattice {
    struct scatter_rule rule; // With its region set.
    double pitch[2], stray[2];
    double upright[2]; // The z of the normals that it allows.
    int sites[2], per_cell[2], cells[2];
};

static inline enum scatter_kind scatter_kind(const struct scatter_rule *rule)
{
    return rule->radius > 0      ? SCATTER_RUNTIME
           : rule->cell_size > 0 ? SCATTER_PARTITIONED
                                 : SCATTER_WHOLE;
}

// Returns how many candidates it has. The result is usable only if they fit 32 bits.
double lattice_plan(struct scatter_lattice *lattice, const struct scatter_rule *rule,
                    const struct grid *grid);

static inline uint32_t lattice_per_cell(const struct scatter_lattice *lattice)
{
    return (uint32_t)lattice->per_cell[0] * (uint32_t)lattice->per_cell[1];
}

static inline uint32_t lattice_cell_count(const struct scatter_lattice *lattice)
{
    return (uint32_t)lattice->cells[0] * (uint32_t)lattice->cells[1];
}

// Candidates are numbered by cell, and then within it. A cell at the rim has some with no site.
uint32_t lattice_number(const struct scatter_lattice *lattice, int x, int y);
void scatter_site(const struct scatter_lattice *lattice, uint32_t number, int site[2]);

struct patch lattice_sites_under(const struct scatter_lattice *lattice, struct rect rect);
struct patch lattice_cells_under(const struct scatter_lattice *lattice, struct rect rect);
struct patch lattice_sites_of(const struct scatter_lattice *lattice, struct patch cells);
struct rect lattice_rect(const struct scatter_lattice *lattice, struct patch sites);

struct candidate {
    struct vec3 position; // Its z is for the caller to set.
    double yaw_deg, scale;
};

struct candidate lattice_candidate(const struct scatter_lattice *lattice, int x, int y);

// The height above the grid's corner at which it stands, or NaN if it does not grow.
float lattice_height(const struct scatter_lattice *lattice, const struct ground *ground,
                     const struct candidate *candidate);

// Writes that for each candidate of a cell.
void lattice_fill_cell(const struct scatter_lattice *lattice, const struct ground *ground,
                       uint32_t cell, float *heights);
