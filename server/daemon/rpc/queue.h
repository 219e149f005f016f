// A client's requests that have yet to be answered.
#pragma once
#include "daemon/rpc/request.h"

void queue_push(struct client *client, struct request *request);
void queue_remove(struct client *client, struct request *request);

// Answers one that has not had its turn with an error.
void queue_fail(struct request *request, enum error_code code, const char *why);

// Fails a capture that has not had its turn. False if there is none of this id.
bool queue_cancel(struct client *client, uint64_t id);

// The captures that have not had their turn. 0 for a session of another protocol.
size_t queue_count_captures(const struct session *session);
