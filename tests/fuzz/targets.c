#include "targets.h"

#include <stdio.h>
#include <string.h>

fuzz_target *targets_find(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        {"model_files", fuzz_model_files}, {"urdf", fuzz_urdf},    {"requests", fuzz_requests},
        {"scenes", fuzz_scenes},           {"saved", fuzz_scenes}, {"baked", fuzz_baked},
        {"unrealcv", fuzz_unrealcv},       {"3mf", fuzz_3mf},
    };
    for (size_t i = 0; name && i < COUNT_OF(targets); i++) {
        if (strcmp(targets[i].name, name) == 0) {
            return targets[i].run;
        }
    }
    fputs("$FUZZ_TARGET must name a target; see tests/fuzz/README.md\n", stderr);
    exit(EXIT_FAILURE);
}
