// Sensor noise from its keys; see docs/labels.md. Safe on any thread.
#pragma once
#include "common/scene/noise.h"
#include "core/json/read.h"

// Reads the key "noise" of `params`. Whatever is not given is as in `noise_defaults`.
bool read_noise(const cJSON *params, struct noise *noise, struct error *err);
