// assimp is loaded on first use: linking it costs every import more time than a cache hit takes.
#pragma once
#include <assimp/cimport.h>
#include <assimp/material.h>
#include <assimp/version.h>

#include "core/base/error.h"

#define ASSIMP_FUNCTIONS(each)                                                                  \
    each(aiCreatePropertyStore) each(aiGetErrorString) each(aiGetMaterialFloatArray)            \
        each(aiGetMaterialString) each(aiGetMaterialTexture) each(aiImportFileExWithProperties) \
            each(aiReleaseImport) each(aiReleasePropertyStore) each(aiSetImportPropertyInteger) \
                each(aiDecomposeMatrix) each(aiQuaternionMultiply) each(aiGetVersionMajor)      \
                    each(aiGetVersionMinor)

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define ASSIMP_POINTER(name) __typeof__(name) *name;

struct assimp_library {
    ASSIMP_FUNCTIONS(ASSIMP_POINTER)
};

// Usable once assimp_library_load has succeeded.
extern struct assimp_library assimp_library;

bool assimp_library_load(struct error *err);

// Whether the assimp that this was built with is installed in that very folder.
bool assimp_library_lies_in(const char *folder);
