// Which worlds there are, and who may reach them.
#pragma once
#include "core/json/write.h"
#include "daemon/session/session.h"
#include "daemon/world/world.h"

// Another session's private world is reported just as one that does not exist.
struct world *worlds_find(const struct session *session, uint64_t number, struct error *err);

// The number of the shared world of that name, made if it is missing, or with NULL of a new private
// one. 0 on failure.
uint64_t worlds_open(struct session *session, const char *name, struct error *err);

// A hash of a found world's name, or of how many private worlds its session opened before it.
uint64_t worlds_identity(const struct session *session, uint64_t number);

// Counts a step of a world that the session has found, and returns how many it made there before.
uint64_t worlds_count_step(const struct session *session, uint64_t number);

size_t worlds_count(const struct service *service);
size_t worlds_count_portals(const struct service *service);
void worlds_put_shared_names(const struct service *service, struct json_writer *json);

// The world must exist.
void worlds_delete(struct service *service, uint64_t number);

// Deletes the private worlds of `owner` and forgets its steps, or with NULL the shared worlds.
void worlds_delete_all(struct service *service, struct session *owner);

// These find the asset, if the session may use it.
bool worlds_resolve(const struct session *session, struct asset_ref *ref, bool image,
                    struct error *err);
bool worlds_resolve_body(const struct session *session, struct body *body, struct error *err);
bool worlds_resolve_settings(const struct session *session, struct scene *scene, struct error *err);
