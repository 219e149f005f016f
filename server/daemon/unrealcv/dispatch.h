// Hands a command to its handler.
#pragma once
#include "daemon/unrealcv/call.h"

// The reply is then ready to be settled, or waits for work.
void ucv_dispatch(struct ucv_caller *caller, struct bytes text, struct ucv_reply *reply);
