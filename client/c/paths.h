// Absolute paths, in buffers of PATH_MAX bytes.
#pragma once
#include <limits.h>
#include <stdbool.h>

// False if it is too long. `out` may be `folder`.
bool path_join(char *out, const char *folder, const char *name);

// Unlike realpath, this keeps the name of a link to a file, whose extension says what it is.
bool path_absolute(const char *path, char *out);

const char *path_name(const char *path);

// Takes off the last name. False at the root.
bool path_up(char *path);

// What follows `folder` in the path, with no leading slash; NULL if it lies elsewhere.
const char *path_within(const char *path, const char *folder);

// Whether the path's first name is one of these words, in any letter case.
bool path_starts_with_any(const char *path, const char *words);

// Goes on along `place`, forgiving letter case and accents that are spelt in Latin-1.
bool path_walk(char *path, const char *place);

bool path_is_file(const char *path);
bool path_is_folder(const char *path);
