// Starts from a few outermost corners and adds those that stick out furthest, round by round. What
// still sticks out at the end is taken in by enlarging the whole.
#include "daemon/arrange/hull.h"

enum { ENOUGH_CORNERS = 96, MOST_ROUNDS = 64 };
#define CLOSE_ENOUGH 0.002

struct outlier {
    double excess; // How far beyond a face, as a share of the face's height.
    struct vec3 corner;
};

// Fills in an outlier for each face, and returns the largest excess.
static double find_outliers(const struct hull *hull, const struct hull *full,
                            struct outlier *outliers)
{
    double worst = 0;
    for (size_t i = 0; i < hull->faces.count; i++) {
        const struct hull_face *face = &hull->faces.items[i];
        struct vec3 corner = hull_outermost(full, face->normal);
        double excess = vec3_dot(face->normal, vec3_sub(corner, hull->centre)) / face->height - 1;
        outliers[i] = (struct outlier){.excess = excess, .corner = corner};
        worst = fmax(worst, excess);
    }
    return worst;
}

bool hull_init_coarse(struct hull *hull, const struct hull *full, struct error *err)
{
    ARRAY(struct vec3) chosen = {0};
    ARRAY(struct outlier) outliers = {0};
    for (int i = 0; i < 8; i++) {
        struct vec3 diagonal = {i & 1 ? 1 : -1, i & 2 ? 1.1 : -1.1, i & 4 ? 1.3 : -1.3};
        ARRAY_PUSH(chosen, hull_outermost(full, diagonal));
    }
    bool ok;
    double worst = 0;
    for (int round = 0; (ok = hull_init(hull, chosen.items, chosen.count, full->centre, err));
         round++) {
        ARRAY_RESIZE(outliers, hull->faces.count);
        worst = find_outliers(hull, full, outliers.items);
        if (worst < CLOSE_ENOUGH || hull->corners.count >= ENOUGH_CORNERS || round == MOST_ROUNDS) {
            break;
        }
        ARRAY_EACH (outliers, outlier) {
            if (outlier->excess > 0.7 * worst) {
                ARRAY_PUSH(chosen, outlier->corner);
            }
        }
        hull_finish(hull);
    }
    ARRAY_EACH (hull->corners, corner) {
        *corner = vec3_add(*corner, vec3_scale(vec3_sub(*corner, hull->centre), worst));
    }
    free(chosen.items);
    free(outliers.items);
    return ok;
}
