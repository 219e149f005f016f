// A model's files on this disk, found by following the references that the importer reports.
#pragma once
#include "draft.h"
#include "proto/limits.h"
#include "territory.h"

struct bundle_file {
    char *name, *path;
    struct lenscast_bytes content;
    enum role role;    // The model's own is ROLE_MESH.
    size_t owner;      // The model or mesh in whose territory its references are followed.
    uint64_t kept;     // The server's number for the request that brought it, or 0.
    size_t attachment; // In that request.
};

struct bundle {
    struct bundle_file files[LIMIT_ATTACHMENTS]; // The model is first.
    size_t count, bytes;
    char **given; // The files that the caller named, and those in the folders that it named.
    size_t given_count;
    struct territory territory; // The model's.
};

// `paths` are absolute: the model, then files and folders. Returns NULL on failure.
struct bundle *bundle_create(char *const *paths, size_t count, struct lenscast_error *err);
void bundle_destroy(struct bundle *bundle);

// Whether the importer is to be asked what this file names.
bool bundle_may_refer(const struct bundle *bundle, size_t index);

// Adds the file that an entry of the importer's answer means, if it is found and may be sent.
bool bundle_follow(struct bundle *bundle, size_t referrer, const cJSON *reference,
                   struct lenscast_error *err);

// Fills `err` from errno, and returns false.
bool bundle_unreadable(const char *path, struct lenscast_error *err);
