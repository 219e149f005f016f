#include "daemon/schedule/cost_model.h"

#include <math.h>

#define FIRST_GUESS_S 0.001
#define FIRST_GUESS_PIXEL_S 20e-9

static int class_of(double pixels)
{
    return (int)fmin(log2(pixels) / 2, COST_CLASSES - 1);
}

double cost_estimate(const struct cost_model *model, double pixels)
{
    int class = class_of(pixels);
    if (model->classes[class].pixels == 0) {
        return FIRST_GUESS_S + pixels * FIRST_GUESS_PIXEL_S;
    }
    return model->classes[class].seconds * pixels / model->classes[class].pixels;
}

void cost_record(struct cost_model *model, double pixels, double seconds)
{
    int class = class_of(pixels);
    // One slow frame, as when a shader is compiled, must not cost a client the short lane.
    model->classes[class].seconds = fmin(seconds, 2 * cost_estimate(model, pixels));
    model->classes[class].pixels = pixels;
}
