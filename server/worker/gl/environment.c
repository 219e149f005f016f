#include "worker/gl/environment.h"

#include <GLES3/gl31.h>

const struct light *lighting_sun(const struct lighting *lighting)
{
    for (uint32_t i = 0; i < lighting->count; i++) {
        if (lighting->lights[i].type == LIGHT_SUN) {
            return &lighting->lights[i];
        }
    }
    return NULL;
}

static struct prepared_surround describe(const struct lighting *lighting)
{
    const struct surround *surround = &lighting->surround;
    const struct light *sun = lighting_sun(lighting);
    struct prepared_surround wanted = {.image = surround->image};
    if (surround->kind == SURROUND_SKY) {
        wanted.sky.towards_sun = sun ? vec3_scale(sun->direction, -1) : (struct vec3){0, 0, 1};
        wanted.sky.haze = surround->haze;
        memcpy(wanted.sky.ground, surround->ground, sizeof wanted.sky.ground);
    }
    return wanted;
}

static bool is_same(const struct prepared_surround *a, const struct prepared_surround *b)
{
    return a->image == b->image && a->sky.haze == b->sky.haze &&
           vec3_length(vec3_sub(a->sky.towards_sun, b->sky.towards_sun)) == 0 &&
           vec3_length(
               vec3_sub(vec3_from_floats(a->sky.ground), vec3_from_floats(b->sky.ground))) == 0;
}

static void prepare(struct prepared_surround *prepared, struct models *models)
{
    struct surroundings surroundings;
    if (prepared->image) {
        const struct model *model = models_get(models, prepared->image)->model;
        surroundings_from_image(&surroundings, model, model_items(model, model->images));
    } else {
        surroundings_from_sky(&surroundings, &prepared->sky);
    }
    memcpy(prepared->matt, surroundings.matt, sizeof prepared->matt);
    glGenTextures(1, &prepared->texture);
    glBindTexture(GL_TEXTURE_CUBE_MAP, prepared->texture);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, SURROUNDINGS_LEVELS, GL_RGB16F, SURROUNDINGS_SIDE,
                   SURROUNDINGS_SIDE);
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    for (int level = 0; level < SURROUNDINGS_LEVELS; level++) {
        int side = SURROUNDINGS_SIDE >> level;
        for (int face = 0; face < 6; face++) {
            glTexSubImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + (GLenum)face, level, 0, 0, side, side,
                            GL_RGB, GL_FLOAT, surroundings.levels[level] + 3 * side * side * face);
        }
    }
    surroundings_finish(&surroundings);
}

static void drop(struct prepared_surround *prepared)
{
    glDeleteTextures(1, &prepared->texture);
    prepared->texture = 0;
}

const struct prepared_surround *surrounds_bind(struct surrounds *surrounds, struct models *models,
                                               const struct lighting *lighting)
{
    struct prepared_surround *recent = surrounds->recent, wanted = describe(lighting);
    size_t place = 0;
    while (place < MOST_SURROUNDS && !(recent[place].texture && is_same(&recent[place], &wanted))) {
        place++;
    }
    glActiveTexture(GL_TEXTURE0 + SURROUND_UNIT);
    if (place == MOST_SURROUNDS) {
        drop(&recent[--place]);
        prepare(&wanted, models);
        surrounds->prepared++;
    } else {
        wanted = recent[place];
    }
    memmove(recent + 1, recent, place * sizeof *recent);
    recent[0] = wanted;
    glBindTexture(GL_TEXTURE_CUBE_MAP, wanted.texture);
    return recent;
}

void surrounds_forget(struct surrounds *surrounds, uint64_t image)
{
    for (int i = 0; i < MOST_SURROUNDS; i++) {
        if (surrounds->recent[i].image == image) {
            drop(&surrounds->recent[i]);
        }
    }
}

void surrounds_finish(struct surrounds *surrounds)
{
    for (int i = 0; i < MOST_SURROUNDS; i++) {
        drop(&surrounds->recent[i]);
    }
}
