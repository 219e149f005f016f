#include "daemon/schema/read_particles.h"

#include "daemon/schema/read_look.h"

static const struct {
    struct emitter emitter;
    float color[3], opacity;
} types[] = {
    {{.velocity = {0, 0, -7}, .width = 0.003f, .length = 0.12f}, {0.7f, 0.75f, 0.8f}, 0.4f},
    {{.velocity = {0, 0, -1}, .width = 0.012f, .length = 0.012f, .sway = 0.1f}, {1, 1, 1}, 1},
    {{.velocity = {0.05f, 0, 0}, .width = 0.004f, .length = 0.004f, .sway = 0.2f},
     {0.6f, 0.5f, 0.35f},
     0.6f},
};

bool read_particles(const cJSON *json, struct object_spec *spec, struct error *err)
{
    const double most = 1e6, least = 1e-6;
    int type = 0, count = 5000, seed = 0;
    bool ok = json_keys(json, "type count seed size velocity width length sway labelled", err) &&
              json_require(json, "type", err) &&
              json_choice(json, "type", PARTICLE_NAMES, &type, err);
    struct particles *particles = &spec->body.particles;
    struct emitter *emitter = &particles->emitter;
    *emitter = types[type].emitter;
    emitter->size[0] = emitter->size[1] = emitter->size[2] = 4;
    memcpy(particles->color, types[type].color, sizeof particles->color);
    particles->type = type;
    particles->opacity = types[type].opacity;
    ok = ok && json_int(json, "count", 1, LIMIT_PARTICLES, &count, err) &&
         json_int(json, "seed", 0, INT32_MAX, &seed, err) &&
         read_floats(json, "size", 3, least, most, emitter->size, err) &&
         read_floats(json, "velocity", 3, -most, most, emitter->velocity, err) &&
         read_floats(json, "width", 1, least, most, &emitter->width, err) &&
         read_floats(json, "length", 1, least, most, &emitter->length, err) &&
         read_floats(json, "sway", 1, 0, most, &emitter->sway, err) &&
         json_bool(json, "labelled", &particles->labelled, err);
    emitter->count = (uint32_t)count;
    emitter->seed = (uint32_t)seed;
    if (!ok) {
        error_prefix(err, "particles");
    }
    return ok;
}
