// The inner loops are compiled twice, for AVX2 and for any processor, and chosen at run time.
#pragma once

// Names a function in a file that is compiled twice.
#ifdef WITH_AVX2
#define FOR_THIS_CPU(name) name##_avx2
#else
#define FOR_THIS_CPU(name) name##_portable
#endif

// WITH_AVX2_ONLY is for a call that has no portable twin, and is reached only if HAS_AVX2.
#ifdef __x86_64__
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define FASTEST(name) (HAS_AVX2 ? name##_avx2 : name##_portable)
#define WITH_AVX2_ONLY(call) call
#else
#define HAS_AVX2 0
#define FASTEST(name) name##_portable
#define WITH_AVX2_ONLY(call) (void)sizeof((call), 0)
#endif
