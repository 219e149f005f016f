// How sessions join the service and leave it.
#pragma once
#include "daemon/session/session.h"

// Takes the connection and `state`. The protocol begins the connection itself, and closes a session
// that is not admitted.
struct session *session_open(struct service *service, struct connection *connection,
                             const struct protocol *protocol, void *state);
bool session_admit(const struct session *session, struct error *err);

// Fails unless the client runs as the server's user. `sharing` has the flags that let others in.
bool session_require_own_user(const struct session *session, const char *sharing,
                              struct error *err);

// With a `reason`, earlier replies still arrive, and the client is told if its protocol has a way.
void session_close(struct session *session, const struct error *reason);

// Closes those that have vanished or hold others up. Call about once a second.
void sessions_tend(struct service *service, double now);
