// The files that end in .h are written in what GLSL and C share. This gives their words to GLSL, and
// server/worker/frame/shading.h gives them to C, where a `real` is a vector of floats.
#define FN
#define real float
#define real3 vec3
#define word uint
#define to_word(value) uint(int(value))
#define from_word float
#define to_float float
#define select(condition, yes, no) ((condition) ? (yes) : (no))
#define mad(a, b, c) ((a) * (b) + (c))
#define splat3(value) vec3(value)
#define add3(a, b) ((a) + (b))
#define sub3(a, b) ((a) - (b))
#define mul3(a, b) ((a) * (b))
#define div3(a, b) ((a) / (b))
#define scale3(a, factor) ((a) * (factor))
#define mad3(a, b, c) ((a) * (b) + (c))
#define fma3(a, b, c) ((a) * (b) + (c))
#define max3 max
#define mix3 mix
#define dot3 dot
#define cross3 cross
#define normalize3 normalize
#define saturate(value) clamp(value, 0.0, 1.0)
