#include "worker/frame/simplify.h"

#include <meshoptimizer.h>
#include <string.h>

enum { FEWEST_TRIANGLES = 256 };

// At level n, vertices merge within the cells of a grid that is 2 << n cells across. A vertex so
// moves by a cell's diagonal at most, which merging by edges would not promise. That also stops at
// the seams of a texture, which leaves a scan with thousands of triangles.
static struct mesh *make_level(struct mesh *mesh, int level)
{
    const struct mesh_shape *shape = &mesh->shape;
    uint32_t *triangles = memory_resize(NULL, shape->triangle_count, sizeof(uint32_t[3]));
    size_t count = meshopt_simplifySloppy(triangles, shape->triangles, 3 * shape->triangle_count,
                                          shape->positions, shape->vertex_count, sizeof(float[3]),
#if MESHOPTIMIZER_VERSION >= 250
                                          NULL, // No vertex is locked.
#endif
                                          0, 1 / (float)((2 << level) + 1.5), NULL) /
                   3;
    if (count == 0 || count > shape->triangle_count / 2) {
        free(triangles);
        return mesh;
    }
    struct mesh *coarse = memory_zeroed(1, sizeof *coarse);
    *coarse = (struct mesh){.shape = *shape, .material = mesh->material, .half = mesh->half};
    memcpy(coarse->centre, mesh->centre, sizeof coarse->centre);
    coarse->shape.triangles = coarse->own_triangles =
        memory_resize(triangles, 3 * count + 1, sizeof *triangles);
    coarse->shape.triangle_count = count;
    return coarse;
}

struct mesh *simplify_mesh(struct mesh *mesh, double error)
{
    double diagonal = 2 * sqrt(3) * fmax(mesh->half.x, fmax(mesh->half.y, mesh->half.z));
    double level = fmax(ceil(log2(diagonal / error)) - 1, 0);
    if (mesh->shape.triangle_count < FEWEST_TRIANGLES || !(level < MESH_LEVELS)) {
        return mesh;
    }
    struct mesh **coarse = &mesh->levels[(int)level];
    return *coarse = *coarse ? *coarse : make_level(mesh, (int)level);
}
