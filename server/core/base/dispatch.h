// The inner loops are compiled once for each instruction set, and chosen at run time.
#pragma once

enum instruction_set { INSTRUCTIONS_PORTABLE, INSTRUCTIONS_AVX2, INSTRUCTIONS_AVX512 };

// That FASTEST takes. It starts as the widest that this processor has, and may only be lowered.
extern enum instruction_set dispatch_instructions;

// Declares the variants of a function, given its type.
#define KERNEL(type, name) type name##_portable, name##_avx2, name##_avx512

// Names a function's variant in a file that is one of its library's `kernels`.
#if defined(WITH_AVX512)
#define FOR_THIS_CPU(name) name##_avx512
#elif defined(WITH_AVX2)
#define FOR_THIS_CPU(name) name##_avx2
#else
#define FOR_THIS_CPU(name) name##_portable
#endif

#ifdef __x86_64__
#define FASTEST(name)                                             \
    (dispatch_instructions == INSTRUCTIONS_AVX512 ? name##_avx512 \
     : dispatch_instructions == INSTRUCTIONS_AVX2 ? name##_avx2   \
                                                  : name##_portable)
#else
#define FASTEST(name) name##_portable
#endif
