#include "importer/formats/urdf/urdf.h"

#include <float.h>
#include <string.h>

#include "core/base/words.h"
#include "importer/bake/scan.h"
#include "proto/limits.h"

struct link {
    const char *name;
    const struct xml_element *element; // NULL if only a joint names it.
    const struct xml_element *joint;   // The one that it is the child of; NULL for the root.
    struct link *parent, *leader;
    uint32_t index; // In the model; MODEL_NONE until it has a place there.
    struct affine origin;
    struct model_link baked;
};

struct robot {
    struct import *import;
    ARRAY(struct link) links; // In the file's order.
    ARRAY(struct link *) placed;
    struct error stale; // Why the first link that only a joint names is not defined.
};

bool urdf_refuse_xacro(struct import *import)
{
    return import_fail(import, "this is a xacro file, whose macros must be expanded first: `xacro "
                               "robot.urdf.xacro > robot.urdf` (xacro comes with ROS, or from `pip "
                               "install xacro`)");
}

// The first element with one. Expanded files keep them in plugins' settings, which are no concern
// of ours, and in a texture's name one costs only that texture.
// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
static const struct xml_element *find_macro(const struct xml_element *element)
{
    if (words_find("gazebo ros2_control transmission texture", element->name) >= 0) {
        return NULL;
    }
    const struct xml_element *found = strncmp(element->name, "xacro:", 6) == 0 ? element : NULL;
    for (char **text = element->attributes; *text; text++) {
        found = strstr(*text, "${") || strstr(*text, "$(") ? element : found;
    }
    for (const struct xml_element *child = element->child; child && !found; child = child->next) {
        found = find_macro(child);
    }
    return found;
}

// As in ROS, so that the robot stands as it does there: quaternions came with version 1.1.
static bool read_quaternion(const struct xml_element *origin, struct builder *builder,
                            double xyzw[4], struct error *err)
{
    const struct xml_element *robot = origin;
    while (robot->parent) {
        robot = robot->parent;
    }
    const char *version = xml_attribute(robot, "version");
    if (!version || strcmp(version, "1.0") == 0) {
        builder_warn(builder,
                     "line %lu: 'quat_xyzw' is left out, as it needs <robot version=\"1.1\">",
                     origin->line);
        return true;
    }
    if (xml_attribute(origin, "rpy")) {
        return xml_fail(origin, err, "an <origin> takes 'rpy' or 'quat_xyzw', not both");
    }
    return xml_numbers(origin, "quat_xyzw", 4, LIMIT_COORDINATE, xyzw, err) &&
           (hypot(vec3_length(vec3_from_doubles(xyzw)), xyzw[3]) > 1e-9 ||
            xml_fail(origin, err, "the 'quat_xyzw' of <origin> is zero"));
}

bool urdf_origin(const struct xml_element *element, struct builder *builder, struct affine *pose,
                 struct error *err)
{
    const struct xml_element *origin = xml_child(element, "origin");
    double xyz[3] = {0}, rpy[3] = {0}, xyzw[4];
    if (!xml_numbers(origin, "xyz", 3, LIMIT_COORDINATE, xyz, err) ||
        !xml_numbers(origin, "rpy", 3, LIMIT_COORDINATE, rpy, err)) {
        return false;
    }
    quaternion_from_rpy(vec3_from_doubles(rpy), xyzw);
    if (origin && xml_attribute(origin, "quat_xyzw") &&
        !read_quaternion(origin, builder, xyzw, err)) {
        return false;
    }
    *pose = affine_from_parts(vec3_from_doubles(xyz), xyzw, (struct vec3){1, 1, 1});
    return true;
}

// NULL unless it is fit to be a name.
static const char *name_of(const struct xml_element *element, const char *attribute)
{
    const char *name = xml_attribute(element, attribute);
    bool ok = name && *name && strlen(name) <= LIMIT_NAME_BYTES;
    for (const char *at = name; ok && *at; at++) {
        ok = (uint8_t)*at >= ' ' && *at != 0x7f;
    }
    return ok ? name : NULL;
}

static bool check_name(const struct xml_element *element, struct error *err)
{
    return name_of(element, "name") ||
           xml_fail(element, err, "a <%s> needs a 'name' of 1 to %d printable bytes", element->name,
                    LIMIT_NAME_BYTES);
}

static struct link *find_link(const struct robot *robot, const char *name)
{
    ARRAY_EACH (robot->links, link) {
        if (strcmp(link->name, name) == 0) {
            return link;
        }
    }
    return NULL;
}

static struct link *find_joint(const struct robot *robot, const char *name)
{
    ARRAY_EACH (robot->links, link) {
        if (link->joint && strcmp(xml_attribute(link->joint, "name"), name) == 0) {
            return link;
        }
    }
    return NULL;
}

static bool add_link(struct robot *robot, const char *name, const struct xml_element *element)
{
    ARRAY_PUSH(robot->links, (struct link){.name = name,
                                           .element = element,
                                           .index = MODEL_NONE,
                                           .origin = affine_identity,
                                           .baked = {.axis = {1, 0, 0}, .multiplier = 1}});
    return robot->links.count <= LIMIT_LINKS ||
           error_fail(robot->import->err, ERROR_LIMIT_EXCEEDED, "a robot has at most %d links",
                      LIMIT_LINKS);
}

// A joint may name a link that was deleted, or a `world` that was never written. An empty one in
// its place changes no geometry, so long as the robot still holds together.
static bool check_end(struct robot *robot, const struct xml_element *joint, const char *end)
{
    const char *name = name_of(xml_child(joint, end), "link");
    if (!name) {
        return xml_fail(joint, robot->import->err, "joint '%s' needs a <%s> that names a link",
                        xml_attribute(joint, "name"), end);
    }
    if (find_link(robot, name)) {
        return true;
    }
    struct error stale;
    error_set(&stale, ERROR_BAD_MODEL,
              "line %lu: the %s of joint '%s', '%s', is not a link of the robot", joint->line, end,
              xml_attribute(joint, "name"), name);
    builder_warn(robot->import->builder, "%s, so an empty one is added", stale.message);
    robot->stale = *robot->stale.message ? robot->stale : stale;
    return add_link(robot, name, NULL);
}

static bool read_links(struct robot *robot, const struct xml_element *root)
{
    struct error *err = robot->import->err;
    XML_EACH (root, "link", element) {
        if (!check_name(element, err)) {
            return false;
        }
        const char *name = xml_attribute(element, "name");
        if (find_link(robot, name)) {
            return xml_fail(element, err, "there is a second link '%s'", name);
        }
        if (!add_link(robot, name, element)) {
            return false;
        }
    }
    if (robot->links.count == 0) {
        return xml_fail(root, err, "the robot has no <link>");
    }
    XML_EACH (root, "joint", joint) {
        if (!check_name(joint, err) || !check_end(robot, joint, "parent") ||
            !check_end(robot, joint, "child")) {
            return false;
        }
    }
    return true;
}

static bool read_motion(struct import *import, const struct xml_element *joint,
                        struct model_link *baked)
{
    const char *name = xml_attribute(joint, "name"), *type = xml_attribute(joint, "type");
    int kind = type ? words_find(MODEL_JOINT_NAMES, type) : -1;
    if (type && words_find("floating planar spherical", type) >= 0) {
        builder_warn(import->builder, "joint '%s' is %s, and is taken as fixed", name, type);
        kind = MODEL_JOINT_FIXED;
    }
    if (kind < 0) {
        return xml_fail(joint, import->err, "the 'type' of joint '%s' must be %s, not '%.40s'",
                        name, words_as_choice(MODEL_JOINT_NAMES).text, type ? type : "");
    }
    baked->type = (uint32_t)kind;
    if (kind == MODEL_JOINT_FIXED) {
        return true;
    }
    const struct xml_element *limit = xml_child(joint, "limit");
    double axis[3] = {1, 0, 0};
    baked->limited = kind != MODEL_JOINT_CONTINUOUS &&
                     (xml_attribute(limit, "lower") || xml_attribute(limit, "upper"));
    if (!xml_numbers(xml_child(joint, "axis"), "xyz", 3, LIMIT_COORDINATE, axis, import->err) ||
        (baked->limited &&
         !(xml_numbers(limit, "lower", 1, DBL_MAX, &baked->lower, import->err) &&
           xml_numbers(limit, "upper", 1, DBL_MAX, &baked->upper, import->err)))) {
        return false;
    }
    baked->axis = vec3_unit(vec3_from_doubles(axis));
    return vec3_length(vec3_from_doubles(axis)) > 1e-9 ||
           xml_fail(joint, import->err, "the axis of joint '%s' is zero", name);
}

static bool read_joints(struct robot *robot, const struct xml_element *root)
{
    struct error *err = robot->import->err;
    XML_EACH (root, "joint", joint) {
        const char *name = xml_attribute(joint, "name");
        struct link *parent = find_link(robot, xml_attribute(xml_child(joint, "parent"), "link"));
        struct link *child = find_link(robot, xml_attribute(xml_child(joint, "child"), "link"));
        if (find_joint(robot, name)) {
            return xml_fail(joint, err, "there is a second joint '%s'", name);
        }
        if (child->joint) {
            return xml_fail(joint, err, "link '%s' is the child of two joints, '%s' and '%s'",
                            child->name, xml_attribute(child->joint, "name"), name);
        }
        child->joint = joint;
        child->parent = parent;
        if (!urdf_origin(joint, robot->import->builder, &child->origin, err) ||
            !read_motion(robot->import, joint, &child->baked)) {
            return false;
        }
    }
    return true;
}

static bool read_mimic(struct robot *robot, struct link *link)
{
    struct error *err = robot->import->err;
    const struct xml_element *mimic = xml_child(link->joint, "mimic");
    if (!mimic || link->baked.type == MODEL_JOINT_FIXED) {
        return true;
    }
    const char *name = xml_attribute(mimic, "joint");
    link->leader = name ? find_joint(robot, name) : NULL;
    if (!link->leader) {
        builder_warn(robot->import->builder,
                     "line %lu: joint '%.150s' mimics '%.150s', which is not a joint of the robot, "
                     "so it moves on its own",
                     mimic->line, xml_attribute(link->joint, "name"), name ? name : "");
        return true;
    }
    return xml_numbers(mimic, "multiplier", 1, LIMIT_COORDINATE, &link->baked.multiplier, err) &&
           xml_numbers(mimic, "offset", 1, LIMIT_COORDINATE, &link->baked.offset, err);
}

// Makes each mimic joint follow the head of its chain directly.
static bool follow_heads(struct robot *robot)
{
    ARRAY_EACH (robot->links, link) {
        for (size_t steps = 0; link->leader && link->leader->leader; steps++) {
            if (steps == robot->links.count) {
                return xml_fail(link->joint, robot->import->err,
                                "joint '%s' mimics a ring of joints that mimic one another",
                                xml_attribute(link->joint, "name"));
            }
            link->baked.offset += link->baked.multiplier * link->leader->baked.offset;
            link->baked.multiplier *= link->leader->baked.multiplier;
            link->leader = link->leader->leader;
        }
    }
    return true;
}

// Keeps the file's order, except that a link comes after its parent.
static bool place_links(struct robot *robot)
{
    ARRAY_RESERVE(robot->placed, robot->links.count);
    ARRAY_EACH (robot->links, link) {
        size_t first = robot->placed.count, count = 0;
        for (struct link *up = link; up && up->index == MODEL_NONE; up = up->parent) {
            if (++count > robot->links.count) {
                return xml_fail(up->joint, robot->import->err,
                                "the joints form a loop through link '%s'", up->name);
            }
        }
        robot->placed.count += count;
        for (struct link *up = link; up && count > 0; up = up->parent) {
            up->index = (uint32_t)(first + --count);
            robot->placed.items[up->index] = up;
            if (!up->parent && up->index > 0 && *robot->stale.message) {
                *robot->import->err = robot->stale;
                return false;
            }
            if (!up->parent && up->index > 0) {
                return xml_fail(up->element, robot->import->err,
                                "no joint connects the links '%s' and '%s'",
                                robot->placed.items[0]->name, up->name);
            }
        }
    }
    return true;
}

static bool bake(struct robot *robot, const struct xml_element *root)
{
    const struct xml_element **elements = memory_zeroed(robot->placed.count, sizeof(void *));
    for (size_t i = 0; i < robot->placed.count; i++) {
        struct link *link = robot->placed.items[i];
        link->baked.leader = link->leader ? link->leader->index : MODEL_NONE;
        builder_add_link(robot->import->builder, link->name, xml_attribute(link->joint, "name"),
                         link->parent ? link->parent->index : MODEL_NONE, &link->origin,
                         &link->baked);
        elements[i] = link->element;
    }
    bool ok = urdf_add_visuals(robot->import, root, elements, robot->placed.count);
    free(elements);
    return ok;
}

static bool read_robot(struct robot *robot, const struct xml_element *root)
{
    const struct xml_element *macro = find_macro(root);
    if (macro) {
        urdf_refuse_xacro(robot->import);
        return error_fail_in(robot->import->err, "line %lu", macro->line);
    }
    if (strcmp(root->name, "robot") != 0) {
        return xml_fail(root, robot->import->err, "a URDF begins with <robot>, not <%.40s>",
                        root->name);
    }
    bool ok = read_links(robot, root) && read_joints(robot, root);
    ARRAY_EACH (robot->links, link) {
        ok = ok && read_mimic(robot, link);
    }
    return ok && follow_heads(robot) && place_links(robot) && bake(robot, root);
}

bool urdf_read(struct import *import)
{
    struct robot robot = {.import = import};
    struct xml_element *root = xml_parse(import->files.model.data, import->err);
    bool ok = root && read_robot(&robot, root);
    xml_destroy(root);
    free(robot.links.items);
    free(robot.placed.items);
    return ok;
}

// True if one of them may declare which way is up.
static bool list_meshes(const struct xml_element *root, const char *tag, enum reference_role role,
                        struct references *references)
{
    bool may_declare = false;
    XML_EACH (root, "link", link) {
        XML_EACH (link, tag, shape) {
            XML_EACH (xml_child(shape, "geometry"), "mesh", mesh) {
                const char *name = xml_attribute(mesh, "filename");
                references_add_resource(references, role, name, mesh->line);
                const char *dot = name ? strrchr(name, '.') : NULL;
                may_declare |=
                    dot && scan_is_any(scan_trim(scan_from(dot)),
                                       (const char *[]){".dae", ".fbx", ".gltf", ".glb", NULL});
            }
        }
    }
    return may_declare;
}

static void list_textures(const struct xml_element *holder, struct references *references)
{
    XML_EACH (holder, "material", material) {
        XML_EACH (material, "texture", texture) {
            references_add_resource(references, REFERENCE_IMAGE, xml_attribute(texture, "filename"),
                                    texture->line);
        }
    }
}

void urdf_list_resources(struct bytes file, struct references *references)
{
    struct xml_element *root = xml_parse(file, &(struct error){0});
    if (root && !find_macro(root) && strcmp(root->name, "robot") == 0) {
        const char *drawn_tag = "collision";
        XML_EACH (root, "link", link) {
            drawn_tag = xml_child(link, "visual") ? "visual" : drawn_tag;
        }
        if (list_meshes(root, drawn_tag, REFERENCE_MESH, references)) {
            list_meshes(root, "collision", REFERENCE_HINT, references);
        }
        list_textures(root, references);
        XML_EACH (root, "link", link) {
            for (const struct xml_element *child = link->child; child; child = child->next) {
                list_textures(child, references);
            }
        }
    }
    xml_destroy(root);
}
