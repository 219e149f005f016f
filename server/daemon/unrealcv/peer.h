// A session that speaks UnrealCV's protocol.
#pragma once
#include "daemon/unrealcv/port.h"

// Takes the connection. The port must outlive the loop.
void ucv_peer_open(struct ucv_port *port, struct service *service, struct connection *connection);
