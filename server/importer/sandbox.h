// What the importer gives up before it reads a model, so that a reader's bug stays harmless.
#pragma once

// Afterwards the process can read only the system's libraries, and write only in `cache_folder`,
// a descriptor or -1. It has no environment, opens no socket, starts no program or thread, and
// reaches no other process. Each part holds as far as the kernel has Landlock and seccomp.
void sandbox_enter(int cache_folder);
