// Exact captures that a client is waiting for: their replies, deadlines and cancellation.
#pragma once
#include "daemon/capture/capture.h"
#include "daemon/rpc/request.h"

struct pending_terms {
    double deadline_s;
    bool with_name_table;
    struct name_table_mark name_table;
};

// Reads `deadline_s` and `roster`, and fails if the deadline has passed.
bool pending_read_terms(struct request *request, struct pending_terms *terms);

// Starts a capture that has passed capture_check. It answers the request when it is done.
void pending_start(struct request *request, struct capture_params *params,
                   const struct pending_terms *terms);

void pending_drop_all(struct client *client);
