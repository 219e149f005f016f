// The states of worlds that a session holds.
#pragma once
#include "daemon/rpc/request.h"
#include "daemon/world/revisions/state.h"

// The held state of the request's world that `key` names, or without that key the present.
bool states_read(struct request *request, const char *key, struct state *state);

void states_release_all(struct client *client);
