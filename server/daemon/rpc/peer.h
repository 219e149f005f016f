// A session that speaks our own protocol.
#pragma once
#include "daemon/session/session.h"

// Takes the connection.
void rpc_peer_open(struct service *service, struct connection *connection, bool setting_up);
