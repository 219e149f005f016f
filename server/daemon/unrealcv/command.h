// Matches the bytes of a command against UnrealCV's templates. Pure, and safe on any bytes.
#pragma once
#include "daemon/unrealcv/wire.h"

struct ucv_template {
    const char *text, *help;
};

// The rows of commands.def.
extern const struct ucv_template ucv_templates[];
extern const size_t ucv_template_count;

enum ucv_match { UCV_MATCHED, UCV_UNKNOWN, UCV_UNREAL_ONLY, UCV_TOO_LONG };

// It points into itself, so it is not to be copied.
struct ucv_command {
    char text[UCV_COMMAND_BYTES + 1]; // One line of UTF-8, whatever the outcome.
    size_t row;                       // Among the templates.
    const char *words[2];             // Those of [str] in order, and then NULL.
    double numbers[7];                // Those of [uint] and [float]. One may be infinite.
    int word_count, number_count;
    char storage[UCV_COMMAND_BYTES + 2];
};

enum ucv_match ucv_command_parse(struct bytes bytes, struct ucv_command *command);
