#include "daemon/arrange/hull.h"

#include <libqhull_r/qhull_ra.h>

#define THICKNESS 1e-5 // Of the slab around flat points, as a share of their size.

// Qhull's input: each point, or a tiny tetrahedron around each, about the centre and of size 1.
struct cloud {
    const struct vec3 *points;
    size_t count, copies;
    double size;
    struct vec3 *scaled;
};

static double solid_angle(struct vec3 a, struct vec3 b, struct vec3 c)
{
    return 2 * atan2(fabs(vec3_dot(a, vec3_cross(b, c))),
                     1 + vec3_dot(a, b) + vec3_dot(b, c) + vec3_dot(c, a));
}

static double face_share(qhT *qh, facetT *facet)
{
    setT *ring = qh_facet3vertex(qh, facet);
    struct vec3 first = {0}, last = {0};
    double angle = 0;
    for (int i = 0, count = qh_setsize(qh, ring); i < count; i++) {
        struct vec3 corner = vec3_unit(vec3_from_doubles(SETelemt_(ring, i, vertexT)->point));
        angle += i >= 2 ? solid_angle(first, last, corner) : 0;
        first = i == 0 ? corner : first;
        last = corner;
    }
    qh_settempfree(qh, &ring);
    return angle / (4 * M_PI);
}

// False if the centre is not well inside.
static bool copy_out(qhT *qh, const struct cloud *cloud, struct hull *hull)
{
    facetT *facet, *neighbor, **neighborp;
    vertexT *vertex;
    unsigned number = 0;
    FORALLfacets
    {
        facet->visitid = number++;
        if (!(-facet->offset > THICKNESS / 100)) {
            return false;
        }
    }
    FORALLfacets
    {
        size_t first = hull->neighbours.count;
        FOREACHneighbor_(facet)
        {
            ARRAY_PUSH(hull->neighbours, neighbor->visitid);
        }
        ARRAY_PUSH(hull->faces,
                   (struct hull_face){.normal = vec3_from_doubles(facet->normal),
                                      .height = -facet->offset * cloud->size,
                                      .share = face_share(qh, facet),
                                      .first_neighbour = first,
                                      .neighbour_count = hull->neighbours.count - first});
    }
    FORALLvertices
    {
        size_t index = (size_t)qh_pointid(qh, vertex->point) / cloud->copies;
        ARRAY_PUSH(hull->corners, cloud->points[index]);
    }
    return true;
}

// Qhull reports its faults by jumping here.
static bool copy_out_guarded(qhT *qh, const struct cloud *cloud, struct hull *hull)
{
    if (setjmp(qh->errexit)) {
        hull->corners.count = hull->faces.count = hull->neighbours.count = 0;
        return false;
    }
    qh->NOerrexit = False;
    return copy_out(qh, cloud, hull);
}

static bool attempt(struct hull *hull, struct cloud cloud, bool thicken)
{
    static const struct vec3 tetrahedron[] = {{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
    cloud.copies = thicken ? COUNT_OF(tetrahedron) : 1;
    size_t count = cloud.count * cloud.copies;
    cloud.scaled = memory_zeroed(count, sizeof *cloud.scaled);
    for (size_t i = 0; i < count; i++) {
        struct vec3 point = vec3_sub(cloud.points[i / cloud.copies], hull->centre);
        cloud.scaled[i] = vec3_add(vec3_scale(point, 1 / cloud.size),
                                   vec3_scale(tetrahedron[i % 4], thicken ? THICKNESS : 0));
    }
    char exact[] = "qhull Pp", joggled[] = "qhull Pp QJ"; // The joggle is always the same.
    char *options = thicken ? joggled : exact, *log = NULL;
    size_t log_size;
    FILE *complaints = open_memstream(&log, &log_size);
    qhT *qh = memory_zeroed(1, sizeof *qh);
    qh_zero(qh, complaints);
    bool ok =
        qh_new_qhull(qh, 3, (int)count, &cloud.scaled->x, False, options, NULL, complaints) == 0 &&
        copy_out_guarded(qh, &cloud, hull);
    qh->NOerrexit = True;
    int left, left_bytes;
    qh_freeqhull(qh, !qh_ALL);
    qh_memfreeshort(qh, &left, &left_bytes);
    if (complaints) {
        fclose(complaints);
    }
    free(log);
    free(qh);
    free(cloud.scaled);
    return ok;
}

bool hull_init(struct hull *hull, const struct vec3 *points, size_t count, struct vec3 centre,
               struct error *err)
{
    *hull = (struct hull){.centre = centre};
    struct cloud cloud = {.points = points, .count = count};
    struct vec3 sum = {0};
    for (size_t i = 0; i < count; i++) {
        cloud.size = fmax(cloud.size, vec3_length(vec3_sub(points[i], points[0])));
        sum = vec3_add(sum, points[i]);
    }
    if (!(cloud.size > 1e-30)) {
        return error_fail(err, ERROR_BAD_MODEL, "the model has no size: it is all at one point");
    }
    if (attempt(hull, cloud, false) || attempt(hull, cloud, true)) {
        return true;
    }
    hull->centre = vec3_scale(sum, 1.0 / (double)count);
    return attempt(hull, cloud, true) ||
           error_fail(err, ERROR_BAD_MODEL, "Qhull finds no convex hull for the model");
}

struct vec3 hull_outermost(const struct hull *hull, struct vec3 direction)
{
    struct vec3 best = hull->corners.items[0];
    ARRAY_EACH (hull->corners, corner) {
        best = vec3_dot(vec3_sub(*corner, best), direction) > 0 ? *corner : best;
    }
    return best;
}

void hull_finish(struct hull *hull)
{
    free(hull->corners.items);
    free(hull->faces.items);
    free(hull->neighbours.items);
    *hull = (struct hull){0};
}
