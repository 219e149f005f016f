// Memory that a session shares with a client on this machine. Workers draw into it, and a block is
// on loan from its reply until the client has read it. Whatever finds no room takes the socket.
//
// No descriptor is handed over: the client opens ours through /proc, which only those may do who
// can already inspect this process.
#pragma once
#include "core/json/write.h"
#include "daemon/session/service.h"

struct loans;

// False if workers could not reach such memory, or there is too much of it already.
bool loans_are_possible(const struct service *service);

// Writes what the client needs in order to map it. NULL on failure.
struct loans *loans_create(struct service *service, uint64_t session, struct json_writer *offer,
                           struct error *err);

// What is on loan stays readable for the client. Accepts NULL, as do the next two.
void loans_destroy(struct loans *loans);

// Takes back what the client has read, and frees idle pages. Call about once a second.
void loans_tend(struct loans *loans);

// A block's offset, and what tells a worker where that is. 0 if there is no room.
uint64_t loans_take(struct loans *loans, size_t bytes, struct job_memory *memory);

// Each block goes to one of these two. The first returns the number of the loan.
uint64_t loans_lend(struct loans *loans, uint64_t block, size_t bytes);
void loans_give(struct loans *loans, uint64_t block, size_t bytes);
