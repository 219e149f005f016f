// Memory that a session shares with a client on this machine. Workers draw into it, and a block is
// on loan from its reply until the client is done with it. Whatever finds no room takes the socket.
//
// No descriptor is handed over: the client opens ours through /proc, which only those may do who
// can already inspect this process.
#pragma once
#include "core/json/write.h"
#include "daemon/session/service.h"

struct shared_buffers;

// False if workers could not reach such memory, or there is too much of it already.
bool shared_buffers_are_possible(const struct service *service);

// Whether clients may keep their loans, which could otherwise leave no room for the others'.
bool shared_buffers_are_plentiful(const struct service *service);

// Writes what the client needs in order to map it. NULL on failure.
struct shared_buffers *shared_buffers_create(struct service *service, uint64_t session,
                                             struct json_writer *offer, struct error *err);

// What is on loan stays readable for the client. Accepts NULL, as do the next two.
void shared_buffers_destroy(struct shared_buffers *buffers);

// Takes back what the client has read, and frees idle pages. Call about once a second.
void shared_buffers_tend(struct shared_buffers *buffers);

// A block's offset, and what tells a worker where that is. 0 if there is no room.
uint64_t shared_buffers_take(struct shared_buffers *buffers, size_t bytes,
                             struct job_memory *memory);

// Each block goes to one of these two. The first returns the number of the loan.
uint64_t shared_buffers_lend(struct shared_buffers *buffers, uint64_t block, size_t bytes);
void shared_buffers_give(struct shared_buffers *buffers, uint64_t block, size_t bytes);
