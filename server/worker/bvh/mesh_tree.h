// Finds the few triangles of a mesh that a ray may meet, in single precision.
#pragma once
#include "worker/bvh/bvh.h"

// Four triangles. Spare lanes repeat the first.
struct mesh_leaf {
    lanes corners[3][3]; // By corner, then axis.
    uint32_t triangles[4];
};

// Zero is empty. The `first` of a leaf is a place in `leaves`.
struct mesh_tree {
    struct bvh bvh;
    ARRAY(struct mesh_leaf) leaves;
    float reach; // No vertex has a larger coordinate.
};

void mesh_tree_build(struct mesh_tree *tree, const float *positions, const uint32_t *triangles,
                     size_t count);
void mesh_tree_finish(struct mesh_tree *tree);

struct mesh_nearest {
    double distance, barycentrics[3];
    uint32_t triangle;
};

// Replaces `nearest`, and returns true, if the transformed mesh comes nearer to the point than
// that.
bool mesh_tree_nearest(const struct mesh_tree *tree, const struct affine *transform,
                       struct vec3 point, struct mesh_nearest *nearest);

// Shears space so that a ray is the line (0, 0, z).
struct mesh_sieve {
    int axes[3];
    float origin[3], slopes[2], stretch, error;
};

static inline struct mesh_sieve mesh_sieve_for(const struct mesh_tree *tree,
                                               const struct bvh_walk *walk, const struct ray *ray)
{
    const float origin[] = {(float)ray->origin.x, (float)ray->origin.y, (float)ray->origin.z};
    const float along[] = {(float)ray->direction.x, (float)ray->direction.y,
                           (float)ray->direction.z};
    int z = fabsf(along[0]) > MAX(fabsf(along[1]), fabsf(along[2])) ? 0
            : fabsf(along[1]) > fabsf(along[2])                     ? 1
                                                                    : 2;
    int x = z == 0 ? 1 : 0, y = z == 2 ? 1 : 2;
    float size =
        tree->reach + fabsf(walk->stretch) + fabsf(origin[0]) + fabsf(origin[1]) + fabsf(origin[2]);
    return (struct mesh_sieve){{x, y, z},
                               {origin[x], origin[y], origin[z]},
                               {along[x] * walk->inverse[z], along[y] * walk->inverse[z]},
                               walk->stretch,
                               2e-6f * size};
}

// A bit for each triangle that is not surely missed.
static inline unsigned mesh_sieve_leaf(const struct mesh_sieve *sieve, const struct mesh_leaf *leaf)
{
    lanes x[3], y[3], spread = {0};
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        lanes own[3];
        for (int k = 0; k < 3; k++) {
            own[k] = leaf->corners[i][sieve->axes[k]];
            if (sieve->stretch != 0 && sieve->axes[k] == 2) {
                own[k] = lanes_stretched(own[k], sieve->stretch);
            }
            own[k] -= sieve->origin[k];
        }
        x[i] = own[0] - own[2] * sieve->slopes[0];
        y[i] = own[1] - own[2] * sieve->slopes[1];
        spread += lanes_abs(x[i]) + lanes_abs(y[i]);
    }
    lanes a = x[0] * y[1] - y[0] * x[1], b = x[1] * y[2] - y[1] * x[2],
          c = x[2] * y[0] - y[2] * x[0];
    lanes doubt = (spread + sieve->error) * sieve->error;
    return 15 ^ lanes_bits((lanes_min(a, lanes_min(b, c)) < -doubt) &
                           (lanes_max(a, lanes_max(b, c)) > doubt));
}
