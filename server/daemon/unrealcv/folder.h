// The one folder in which UnrealCV clients may have files written.
#pragma once
#include "core/base/error.h"
#include "core/base/memory.h"

// Zero is no folder.
struct ucv_folder {
    char *path;  // Absolute, with links resolved.
    char *given; // As the operator wrote it.
    int fd;
    unsigned long next_number; // Past those of the numbered files in it.
};

// Makes it if it is missing.
bool ucv_folder_open(struct ucv_folder *folder, const char *path, struct error *err);
void ucv_folder_close(struct ucv_folder *folder);

// A client's file name as a path within the folder, for the caller to free(), or NULL. It does not
// look at the disk.
char *ucv_folder_place(const struct ucv_folder *folder, const char *name, struct error *err);

// Blocks; safe on any thread. It makes subfolders, follows no link, leaves no partial file, and
// replaces none but a picture of its own.
bool ucv_folder_write(const struct ucv_folder *folder, const char *place, struct bytes contents,
                      struct error *err);
