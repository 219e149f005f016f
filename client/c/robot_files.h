// The files that a URDF names: docs/robots.md#where-meshes-are-found.
#pragma once
#include "territory.h"

void robot_territory_init(struct territory *territory, const char *urdf);

// `package` may be empty. Fills `file`.
bool robot_find_file(const struct territory *robot, const char *package, const char *place,
                     enum role role, char *file);

// Whether it lies under a folder that ROS's variables list, whose links may lead anywhere.
bool robot_is_installed(const char *file);
