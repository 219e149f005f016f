// Files that came with a `model.references`, kept so that the upload need not bring them again.
// They are a cache: a client whose files have gone sends them once more.
#pragma once
#include "daemon/rpc/request.h"

// The number that the request's attachments will be kept under, or 0 if there is no room.
uint64_t kept_files_number(struct request *request);

// Takes the frame of a request that is ending, with its charge on the session's memory.
void kept_files_add(struct request *request, uint64_t number);

// Reads {"kept", "attachment"}. The frame moves to `taken`, so it lasts until that is released.
bool kept_files_take(struct request *request, const cJSON *json, struct kept_files **taken,
                     struct bytes *data);

void kept_files_release(struct session *session, struct kept_files **list);
