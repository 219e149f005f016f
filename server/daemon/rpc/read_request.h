// Makes a request of a frame: parses it, finds its method and checks its keys.
#pragma once
#include "daemon/rpc/request.h"

// Takes the frame, and its charge on the session's memory. A large request starts out busy.
struct request *request_read(struct client *client, struct wire_frame frame);
