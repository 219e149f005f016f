// Whether a server on this machine may have the token and the models; see docs/limits.md.
#pragma once
#include "wire.h"

enum { DEFAULT_PORT = 7700 };

// Any user can listen on a free port, so this comes before `hello`. `token` is empty for none.
bool trust_check(struct wire *wire, const char *token, double deadline, struct lenscast_error *err);
