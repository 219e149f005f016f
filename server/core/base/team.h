// Divides a loop among this process's threads, as far as there are cores to spare. What a step does
// must not depend on which thread takes it.
#pragma once
#include <stdatomic.h>

enum { TEAM_MOST = 16 };

// `member` is below TEAM_MOST, and no two steps have the same one at once.
typedef void team_step(void *context, int step, int member);

// Takes steps 0 to count - 1, and returns when all are done. A step's own loops are not divided.
void team_run(int count, team_step *step, void *context);

// Up to `most` further threads may help from now on, each only while `*spare` has a core for it.
void team_allow(int most, const atomic_int *spare);
