#include "core/base/dispatch.h"

enum instruction_set dispatch_instructions;

#ifdef __x86_64__
// The features are those that server/meson.build turns on.
__attribute__((constructor)) static void find_instructions(void)
{
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        dispatch_instructions = __builtin_cpu_supports("avx512bw") &&
                                        __builtin_cpu_supports("avx512dq") &&
                                        __builtin_cpu_supports("avx512vl")
                                    ? INSTRUCTIONS_AVX512
                                    : INSTRUCTIONS_AVX2;
    }
}
#endif
