// The server's life: starting, letting clients in, and stopping.
#pragma once
#include "daemon/session/service.h"

// Returns when the server has stopped: true if it was asked to.
bool server_run(const struct options *options, const char *worker_program, struct error *err);
