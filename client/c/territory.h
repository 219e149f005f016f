// Where a model's side files may lie: the rules of docs/models.md#side-files, which Python has in
// territory.py. Neither the model nor the server that reads it is trusted to keep to them.
#pragma once
#include "paths.h"

enum role { ROLE_LIBRARY, ROLE_BUFFER, ROLE_IMAGE, ROLE_MESH, ROLE_HINT, ROLES };

bool role_suits(enum role role, const char *path);

struct territory {
    char folders[2][PATH_MAX];  // Its own, which differ if the model is a link.
    char packages[2][PATH_MAX]; // Of each, or empty.
    char owned[PATH_MAX];       // One more folder, or empty.
    bool is_link;
    const struct territory *robot; // Of which the model is a mesh, or NULL.
};

void territory_init(struct territory *territory, const char *model, const struct territory *robot);

// Whether it is a readable file of this role, once links are followed. `target` is where they lead.
bool territory_resolve(const struct territory *territory, const char *file, enum role role,
                       char *target);

bool territory_holds(const struct territory *territory, const char *target, enum role role);

// As path_up, but from the home folder on no folder belongs to a model.
bool territory_up(char *folder);

bool territory_is_package(const char *folder);
