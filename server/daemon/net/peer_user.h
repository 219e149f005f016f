// Which user is at the other end of a TCP connection within this machine.
#pragma once
#include "core/base/error.h"

// False for any other user, root included, and where the kernel cannot tell; `why` says which.
bool peer_user_is_ours(int socket, struct error *why);
