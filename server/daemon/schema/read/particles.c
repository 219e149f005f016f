#include "daemon/schema/read.h"

#define TYPE_NAMES "rain snow dust"
#define BY_TYPE "depends on `type`"

static const struct particles types[] = {
    {{.velocity = {0, 0, -7}, .width = 0.003f, .length = 0.12f},
     .color = {0.7f, 0.75f, 0.8f},
     .opacity = 0.4f},
    {{.velocity = {0, 0, -1}, .width = 0.012f, .length = 0.012f, .sway = 0.1f},
     .color = {1, 1, 1},
     .opacity = 1},
    {{.velocity = {0.05f, 0, 0}, .width = 0.004f, .length = 0.004f, .sway = 0.2f},
     .color = {0.6f, 0.5f, 0.35f},
     .opacity = 0.6f},
};

static const struct key rows[] = {
    {"type", KEY_CHOICE(particles, type, TYPE_NAMES), .flags = KEY_REQUIRED,
     .doc = "The kind of particles, which sets the defaults of other keys."},
    {"count", KEY_NUMBER(particles, emitter.count, 1, LIMIT_PARTICLES), .initial = {5000},
     .doc = "The number of particles."},
    {"seed", KEY_NUMBER(particles, emitter.seed, 0, INT32_MAX),
     .doc = "The random seed for their positions."},
    {"size", KEY_NUMBER(particles, emitter.size, 1e-6, 1e6), .initial = {4, 4, 4},
     .doc = "The size of the box that holds them, in metres."},
    {"velocity", KEY_NUMBER(particles, emitter.velocity, -1e6, 1e6), .fallback = BY_TYPE,
     .doc = "Their velocity in metres per second, in the object's axes. Individual speeds vary by "
            "up to 15%."},
    {"width", KEY_NUMBER(particles, emitter.width, 1e-6, 1e6), .fallback = BY_TYPE,
     .doc = "A particle's width, in metres."},
    {"length", KEY_NUMBER(particles, emitter.length, 1e-6, 1e6), .fallback = BY_TYPE,
     .doc = "A particle's length in the direction of its velocity, in metres."},
    {"sway", KEY_NUMBER(particles, emitter.sway, 0, 1e6), .fallback = BY_TYPE,
     .doc = "How far a particle sways from its straight path, in metres."},
    {"labelled", KEY_BOOL(particles, labelled),
     .doc = "True labels the particles with the object's id. With false, the label passes ignore "
            "them."},
};
const struct keys particle_keys = {KEYS("particles", particles, rows)};

bool read_particles(const cJSON *json, struct particles *particles, struct error *err)
{
    int type = 0;
    bool ok = keys_check(&particle_keys, "", json, err) &&
              json_choice(json, "type", TYPE_NAMES, &type, err);
    *particles = types[type];
    keys_default(&particle_keys, particles);
    if (!ok || !keys_read(&particle_keys, json, particles, err)) {
        return error_fail_in(err, "particles");
    }
    return true;
}
