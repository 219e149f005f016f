#include "daemon/arrange/export.h"

#include <png.h>
#include <stdio.h>

#include "core/base/srgb.h"
#include "daemon/arrange/atlas.h"
#include "daemon/arrange/hull.h"
#include "daemon/arrange/remesh.h"

static bool has_vertex_colors(const struct soup *soup)
{
    for (size_t part = 0; !soup->paint && part < soup->model->parts.count; part++) {
        if (soup_mesh(soup, part)->colors.count > 0) {
            return true;
        }
    }
    return false;
}

// The material's colour goes in only where no texture has it.
static void write_color(FILE *file, const struct soup *soup, const struct model_mesh *mesh,
                        size_t vertex, bool textured)
{
    const float *colors = model_items(soup->model, mesh->colors);
    for (size_t channel = 0; channel < 3; channel++) {
        double light = textured ? 1 : soup_material(soup, mesh)->color[channel];
        light *= mesh->colors.count > 0 && !soup->paint ? colors[4 * vertex + channel] : 1;
        fprintf(file, " %ld", lround(255 * srgb_from_linear(fmin(fmax(light, 0), 1))));
    }
}

// Without an atlas it holds only the shape.
static void write_ply(FILE *file, const struct soup *soup, const struct atlas *atlas,
                      const char *texture_name)
{
    bool textured = atlas && atlas->width > 0;
    bool colored = atlas && (!textured || has_vertex_colors(soup));
    fputs("ply\nformat ascii 1.0\n", file);
    if (textured) {
        fprintf(file, "comment TextureFile %s\n", texture_name);
    }
    fprintf(file,
            "element vertex %zu\nproperty float x\nproperty float y\nproperty float z\n"
            "property float nx\nproperty float ny\nproperty float nz\n%s%s"
            "element face %zu\nproperty list uchar int vertex_indices\nend_header\n",
            soup->points.count,
            colored ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "",
            textured ? "property float texture_u\nproperty float texture_v\n" : "",
            soup->triangles.count);
    for (size_t part = 0, index = 0; index < soup->points.count; part++) {
        const struct model_mesh *mesh = atlas ? soup_mesh(soup, part) : NULL;
        size_t count = mesh ? mesh->positions.count : soup->points.count;
        for (size_t vertex = 0; vertex < count; vertex++, index++) {
            struct vec3 p = vec3_scale(soup->points.items[index], 1000);
            struct vec3 n = soup->normals.items[index];
            fprintf(file, "%.8g %.8g %.8g %.5f %.5f %.5f", p.x, p.y, p.z, n.x, n.y, n.z);
            if (mesh && colored) {
                write_color(file, soup, mesh, vertex, textured);
            }
            if (mesh && textured) {
                double uv[2];
                atlas_locate(atlas, mesh, vertex, uv);
                fprintf(file, " %.7f %.7f", uv[0], 1 - uv[1]);
            }
            fputc('\n', file);
        }
    }
    ARRAY_EACH (soup->triangles, triangle) {
        const uint32_t *corners = triangle->corners;
        fprintf(file, "3 %u %u %u\n", corners[0], corners[1], corners[2]);
    }
}

// It keeps the vertices that decide the bounds and the diameter, so those are the model's.
static bool make_even(const struct soup *soup, struct soup *even, struct error *err)
{
    static const struct vec3 sides[] = {{1, 0, 0},  {-1, 0, 0}, {0, 1, 0},
                                        {0, -1, 0}, {0, 0, 1},  {0, 0, -1}};
    struct hull hull;
    bool ok = hull_init(&hull, soup->points.items, soup->points.count, soup_centre(soup), err);
    if (ok) {
        struct vec3 kept[2 + COUNT_OF(sides)] = {0};
        hull_diameter(&hull, kept);
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            kept[2 + i] = hull_outermost(&hull, sides[i]);
        }
        remesh(soup, kept, COUNT_OF(kept), even);
    }
    hull_finish(&hull);
    return ok;
}

// Drops the atlas's alpha, in place, unless it is needed.
static bool write_png(FILE *file, struct atlas *atlas)
{
    size_t count = (size_t)atlas->width * atlas->height;
    uint8_t *pixels = atlas->pixels;
    for (size_t i = 0; !atlas->has_alpha && i < 3 * count; i++) {
        pixels[i] = pixels[i + i / 3];
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = atlas->width,
                       .height = atlas->height,
                       .format = atlas->has_alpha ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    return png_image_write_to_stdio(&image, file, 0, pixels, 0, NULL);
}

bool export_model(const struct soup *soup, const char *texture_name, struct exported *out,
                  struct error *err)
{
    *out = (struct exported){0};
    struct atlas atlas;
    struct soup even;
    if (!atlas_init(&atlas, soup, err) || !make_even(soup, &even, err)) {
        atlas_finish(&atlas);
        return false;
    }
    if (atlas.reduced) {
        out->warnings[0] = "its textures were shrunk to fit the one that a PLY file can name";
    }
    if (atlas.width > 0 && has_vertex_colors(soup)) {
        out->warnings[1] = "it has both a texture and vertex colours, whose product is its colour; "
                           "the PLY file holds both, but most readers show only the texture";
    }
    char *files = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&files, &size);
    bool ok = file != NULL;
    if (ok) {
        write_ply(file, soup, &atlas, texture_name);
        out->ply_size = (size_t)ftell(file);
        write_ply(file, &even, NULL, NULL);
        out->eval_size = (size_t)ftell(file) - out->ply_size;
        ok = (atlas.width == 0 || write_png(file, &atlas)) && !ferror(file);
        ok &= fclose(file) == 0;
    }
    out->files = (uint8_t *)files;
    out->png_size = size - out->ply_size - out->eval_size;
    soup_finish(&even);
    atlas_finish(&atlas);
    return ok ||
           error_fail(err, ERROR_LIMIT_EXCEEDED, "there is no memory left to export the model");
}
