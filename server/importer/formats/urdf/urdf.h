// Robots in URDF. urdf.c reads the links and joints, shape.c the geometry of a link's visuals
// and collisions, and axis.c decides which way up their files are; visual.c adds what is
// drawn.
#pragma once
#include "common/model/shapes.h"
#include "importer/bake/import.h"
#include "importer/formats/urdf/xml.h"

bool urdf_read(struct import *import);
bool urdf_refuse_xacro(struct import *import);
void urdf_list_resources(struct bytes file, struct references *references);

// The pose that the element's <origin> gives.
bool urdf_origin(const struct xml_element *element, struct builder *builder, struct affine *pose,
                 struct error *err);

// A mesh file or a primitive, baked once however many shapes use it.
struct urdf_source {
    const struct bundle_file *file; // NULL for a primitive.
    enum shape shape;
    double stretch; // How much longer than the built-in one each half of a capsule is.
    struct model *model;
    enum model_axis up_axis; // The one that is turned to the link's Z.
    uint32_t first_material; // MODEL_NONE until it is drawn.
};

// A <visual> or a <collision>.
struct urdf_shape {
    const struct xml_element *element;
    uint32_t link;
    struct urdf_source *source;
    struct affine placing; // Its origin and scale.
};

struct urdf_geometry {
    struct import *import;
    const struct xml_element *const *links; // An element is NULL if the link is only named.
    size_t link_count;
    const char *drawn_tag;          // "visual", or "collision" in a robot that has no visuals.
    ARRAY(struct urdf_shape) drawn; // In order of link.
    ARRAY(struct urdf_source *) sources;
    const char *own_package; // The only one whose name a file may lack, or NULL.
};

// Fills `drawn`.
bool urdf_read_drawn(struct urdf_geometry *geometry);
void urdf_geometry_finish(struct urdf_geometry *geometry);

// Gives no source for a shape of no size.
bool urdf_read_shape(struct urdf_geometry *geometry, const struct xml_element *element,
                     struct urdf_shape *shape, struct error *err);

// The file that a `filename` means, or NULL.
const struct bundle_file *urdf_find_file(const struct urdf_geometry *geometry,
                                         const char *reference);

// From the source's frame to the link's.
struct affine urdf_shape_transform(const struct urdf_shape *shape, enum model_axis up_axis);

// Sets the `up_axis` of the sources that are drawn.
void urdf_choose_axes(struct urdf_geometry *geometry);

// Adds the parts of the links, which are the builder's first nodes.
bool urdf_add_visuals(struct import *import, const struct xml_element *robot,
                      const struct xml_element *const *links, size_t count);
