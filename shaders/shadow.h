// Where a point is in a shadow map. Positions and normals are in the frame of the map's camera, and
// `zoom` is the texture coordinate of a slope of 1. GLSL and C share it; see real.glsl.

// Positive if the map holds the point, with a rim of `margin`.
FN real shadow_holds(real3 position, real zoom, real margin)
{
    return (0.5f - margin) * position.z - max(abs(position.x), abs(position.y)) * zoom;
}

// The six maps of a point light look along +X, -X, +Y, -Y, +Z and -Z of the first one's frame.
FN real shadow_face(real3 position)
{
    real x = abs(position.x), y = abs(position.y), z = abs(position.z);
    return select(x >= max(y, z), select(position.x < 0.0f, 1.0f, 0.0f),
                  select(y >= z, select(position.y < 0.0f, 3.0f, 2.0f),
                         select(position.z < 0.0f, 5.0f, 4.0f)));
}

FN real3 on_shadow_face(real3 v, real face)
{
    real turn = 1.0f - 2.0f * (face - 2.0f * floor(0.5f * face));
    return real3(select(face < 2.0f, v.y, select(face < 4.0f, v.z, v.x)),
                 select(face < 2.0f, v.z, select(face < 4.0f, v.x, v.y)) * turn,
                 select(face < 2.0f, v.x, select(face < 4.0f, v.y, v.z)) * turn);
}

// The normal offset, of a texel and a half.
FN real3 shadow_lifted(real3 position, real3 normal, real zoom, real texel)
{
    return add3(position, scale3(normal, position.z * (1.5f * texel / zoom)));
}

// Texture coordinates, and the near / z to compare.
FN real3 shadow_place(real3 lifted, real zoom, real near, real texel)
{
    real inverse = 1.0f / max(lifted.z, near);
    return real3(lifted.x * inverse * zoom + 0.5f, lifted.y * inverse * zoom + 0.5f,
                 near * inverse * (1.0f + texel / zoom + 1e-6f));
}

// How that last changes with the first two. Each tap is compared with the surface's own plane
// there, which is what keeps it free of acne.
FN real3 shadow_slope(real3 lifted, real3 normal, real zoom, real near)
{
    return scale3(normal, near / (zoom * min(dot3(normal, lifted), -0.15f * lifted.z)));
}
