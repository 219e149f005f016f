// Sensor noise from its keys. Safe on any thread.
#pragma once
#include "common/scene/noise.h"
#include "daemon/schema/types.h"

extern const struct keys noise_keys;

// Reads the key "noise" of `params`. Whatever is not given takes its default.
bool read_noise(const cJSON *params, struct noise *noise, struct error *err);
