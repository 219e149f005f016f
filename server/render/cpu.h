// The inner loops are compiled twice, for AVX2 and for any processor, and chosen at run time.
#pragma once

// Names a function in a file that is compiled twice.
#ifdef WITH_AVX2
#define FOR_THIS_CPU(name) name##_avx2
#else
#define FOR_THIS_CPU(name) name##_portable
#endif

#ifdef __x86_64__
#define FASTEST(name)                                                              \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? name##_avx2 \
                                                                     : name##_portable)
#else
#define FASTEST(name) name##_portable
#endif
