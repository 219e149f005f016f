#include "worker/labels/objects.h"

#include "common/portal/screen_area.h"
#include "worker/labels/landmarks.h"

struct subject {
    uint32_t id;
    size_t first_item, item_count, first_run, run_count;
};

typedef ARRAY(struct mask_run) mask_runs;

struct survey {
    const struct object_query *query;
    struct object_truth *truth;
    ARRAY(struct draw_item *) items; // By object, its body first.
    ARRAY(struct subject) subjects;
    mask_runs visible, amodal; // The first by subject; the second of the latest alone.
    uint16_t *depth_counts;    // For each row and column: the pixels above it that have a depth.
    keypoint_list keypoints;
    size_t next_keypoint;
    mask_bytes text;
    mask_ring ring;
};

static int compare_items(const void *left, const void *right)
{
    const struct record *a = (*(const struct draw_item *const *)left)->record,
                        *b = (*(const struct draw_item *const *)right)->record;
    return a->id != b->id ? ORDER_OF(a->id, b->id) : ORDER_OF(a->hair_part, b->hair_part);
}

static int compare_to_id(const void *id, const void *subject)
{
    return ORDER_OF(*(const uint32_t *)id, ((const struct subject *)subject)->id);
}

static void find_subjects(struct survey *survey)
{
    ARRAY_EACH (survey->query->visibility->tracer->list.items, item) {
        bool listed = tracer_label(survey->query->visibility->tracer, item) != 0 ||
                      item->instance->portal || !survey->query->job->format.only_labelled;
        if (listed && !item->instance->reflection_only) {
            ARRAY_PUSH(survey->items, item);
        }
    }
    ARRAY_SORT(survey->items, compare_items);
    for (size_t i = 0; i < survey->items.count; i++) {
        uint32_t id = survey->items.items[i]->record->id;
        if (i == 0 || id != survey->items.items[i - 1]->record->id) {
            ARRAY_PUSH(survey->subjects, (struct subject){.id = id, .first_item = i});
        }
        survey->subjects.items[survey->subjects.count - 1].item_count++;
    }
}

// A counting sort, which keeps the order within each column.
static void sort_by_column(owned_runs *runs)
{
    size_t left = UINT16_MAX, right = 0;
    ARRAY_EACH (*runs, owned) {
        left = MIN(left, (size_t)owned->run.column);
        right = MAX(right, (size_t)owned->run.column);
    }
    if (left >= right) {
        return;
    }
    size_t *starts = memory_zeroed(right - left + 2, sizeof *starts);
    ARRAY_EACH (*runs, owned) {
        starts[owned->run.column - left + 1]++;
    }
    for (size_t i = 0; i < right - left; i++) {
        starts[i + 1] += starts[i];
    }
    owned_runs sorted = {0};
    ARRAY_RESIZE(sorted, runs->count);
    ARRAY_EACH (*runs, owned) {
        sorted.items[starts[owned->run.column - left]++] = *owned;
    }
    free(starts);
    free(runs->items);
    *runs = sorted;
}

// One sweep of the picture finds the runs of all objects.
static void find_visible(struct survey *survey)
{
    const struct shown *shown = &survey->query->shown;
    const struct pixel_box image = raster_whole_image(survey->query->visibility->camera);
    struct subject *subjects = survey->subjects.items;
    if (!subjects) {
        return;
    }
    owned_runs runs = {0};
    FASTEST(coverage_find_runs)(shown->ids, (size_t)shown->width, image, false, &runs);
    sort_by_column(&runs);
    size_t listed = 0;
    ARRAY_EACH (runs, owned) {
        struct subject *subject = bsearch(&owned->owner, subjects, survey->subjects.count,
                                          sizeof *subjects, compare_to_id);
        if (subject) {
            subject->run_count++;
            runs.items[listed++] = (struct owned_run){(uint32_t)(subject - subjects), owned->run};
        }
    }
    runs.count = listed;
    size_t total = 0;
    ARRAY_EACH (survey->subjects, subject) {
        subject->first_run = total;
        total += subject->run_count;
        subject->run_count = 0;
    }
    ARRAY_RESERVE(survey->visible, total + 1);
    ARRAY_EACH (runs, owned) {
        struct subject *subject = &subjects[owned->owner];
        survey->visible.items[subject->first_run + subject->run_count++] = owned->run;
    }
    free(runs.items);
}

static bool precedes(const struct mask_run *a, const struct mask_run *b)
{
    return a->column != b->column ? a->column < b->column : a->top < b->top;
}

// The visible runs, merged with the hidden ones.
static void find_amodal(struct survey *survey, const struct silhouette *silhouette,
                        const struct mask *visible)
{
    owned_runs hidden = {0};
    silhouette_find_hidden(silhouette, &survey->query->shown, survey->query->rounded, &hidden);
    sort_by_column(&hidden);
    survey->amodal.count = 0;
    for (size_t i = 0, k = 0; i < visible->count || k < hidden.count;) {
        bool seen = k == hidden.count ||
                    (i < visible->count && precedes(&visible->runs[i], &hidden.items[k].run));
        struct mask_run run = seen ? visible->runs[i++] : hidden.items[k++].run;
        struct mask_run *last =
            survey->amodal.count > 0 ? &survey->amodal.items[survey->amodal.count - 1] : NULL;
        if (last && last->column == run.column && last->top + last->length == run.top) {
            last->length += run.length;
        } else {
            ARRAY_PUSH(survey->amodal, run);
        }
    }
    free(hidden.items);
}

static void put_box(struct json_writer *json, const char *key, const int box[4])
{
    json_put_numbers(json, key, (double[]){box[0], box[1], box[2], box[3]}, 4);
}

// `keys` are those of its count, box, RLE and file.
static bool describe_mask(struct survey *survey, const struct mask *mask, const char *const keys[4],
                          struct error *err)
{
    struct json_writer *json = &survey->truth->json;
    mask_bytes *files = &survey->truth->files;
    int box[4];
    mask_box(mask, box);
    mask_rle(mask, &survey->text);
    json_put_number(json, keys[0], (double)mask_pixels(mask));
    put_box(json, keys[1], box);
    json_put_text(json, keys[2], survey->text.items);
    if (survey->query->job->format.mask_forms & MASK_PNG) {
        size_t start = files->count;
        if (!mask_png(mask, files, err)) {
            return false;
        }
        json_put_numbers(json, keys[3], (double[]){(double)start, (double)(files->count - start)},
                         2);
    }
    return true;
}

static void describe_outline(struct survey *survey, const struct mask *mask)
{
    struct json_writer *json = &survey->truth->json;
    mask_outline(mask, &survey->ring);
    json_open_list(json, "polygon");
    ARRAY_EACH (survey->ring, value) {
        json_put_number(json, NULL, *value);
    }
    json_close_list(json);
}

static bool describe_visible(struct survey *survey, const struct mask *mask, struct error *err)
{
    if (survey->query->job->format.mask_forms & MASK_POLYGON) {
        describe_outline(survey, mask);
    }
    return describe_mask(survey, mask, (const char *[]){"pixels", "box", "rle", "png"}, err);
}

static int compare_runs(const void *left, const void *right)
{
    const struct owned_run *a = left, *b = right;
    return a->owner != b->owner             ? ORDER_OF(a->owner, b->owner)
           : a->run.column != b->run.column ? ORDER_OF(a->run.column, b->run.column)
                                            : ORDER_OF(a->run.top, b->run.top);
}

static owned_runs find_reflections(const struct object_query *query, const struct mask *glass)
{
    const struct seen_images *seen = &query->seen;
    owned_runs runs = {0};
    for (const struct mask_run *run = glass->runs; run < glass->runs + glass->count; run++) {
        uint32_t last = 0;
        for (uint16_t row = run->top; row < run->top + run->length; row++) {
            size_t pixel = (size_t)row * (size_t)glass->width + run->column;
            bool listed = seen->bounces[pixel] > 0 &&
                          (seen->labels[pixel] != 0 || !query->job->format.only_labelled);
            uint32_t id = listed ? seen->instance[pixel] : 0;
            if (runs.count > 0 && id != 0 && id == last) {
                runs.items[runs.count - 1].run.length++;
            } else if (id != 0) {
                ARRAY_PUSH(runs, (struct owned_run){id, {run->column, row, 1}});
            }
            last = id;
        }
    }
    ARRAY_SORT(runs, compare_runs);
    return runs;
}

static bool describe_glass(struct survey *survey, const struct portal_row *row,
                           const struct mask *glass, struct error *err)
{
    const struct object_query *query = survey->query;
    struct json_writer *json = &survey->truth->json;
    struct half_space behind = screen_area_behind(query->visibility->camera, &row->frame);
    json_put_numbers(
        json, "plane",
        (double[]){-behind.normal.x, -behind.normal.y, -behind.normal.z, behind.offset}, 4);
    json_open_list(json, "reflections");
    owned_runs runs = find_reflections(query, glass);
    mask_runs own = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < runs.count; i++) {
        const struct owned_run *owned = &runs.items[i];
        ARRAY_PUSH(own, owned->run);
        if (i + 1 == runs.count || owned[1].owner != owned->owner) {
            json_open_object(json, NULL);
            json_put_number(json, "id", owned->owner);
            json_put_number(json, "label",
                            query->seen.labels[(size_t)owned->run.top * (size_t)glass->width +
                                               owned->run.column]);
            ok = describe_visible(survey,
                                  &(struct mask){.width = glass->width,
                                                 .height = glass->height,
                                                 .runs = own.items,
                                                 .count = own.count},
                                  err);
            json_close_object(json);
            own.count = 0;
        }
    }
    json_close_list(json);
    free(runs.items);
    free(own.items);
    return ok;
}

// NULL if every pixel that shows something has a depth.
static uint16_t *count_depths_down(const struct object_query *query)
{
    const struct camera *camera = query->visibility->camera;
    const size_t width = (size_t)camera->width, pixels = width * (size_t)camera->height;
    const float *depths = query->depths;
    const double unit = query->depth_unit;
    if (depths == query->shown.depths && unit == 0) {
        return NULL;
    }
    uint16_t *counts = memory_zeroed(pixels + width, sizeof *counts);
    for (size_t i = 0; i < pixels; i++) {
        bool has = unit > 0 ? pass_length_steps(depths[i], unit) > 0 : depths[i] != 0;
        counts[i + width] = counts[i] + has;
    }
    return counts;
}

static double count_depths(const uint16_t *counts, const struct mask *mask)
{
    const size_t width = (size_t)mask->width;
    size_t count = 0;
    for (const struct mask_run *run = mask->runs; run < mask->runs + mask->count; run++) {
        size_t top = run->top * width + run->column;
        count += counts ? (size_t)(counts[top + run->length * width] - counts[top]) : run->length;
    }
    return (double)count;
}

static void describe_overflow(struct json_writer *json, const struct silhouette *silhouette,
                              const struct mask *amodal)
{
    // Only those of a terrain's tiles that are in view are at hand.
    bool whole = !silhouette->items[0]->instance->terrain;
    if (!whole || !lens_is_linear(silhouette->rays->camera)) {
        json_put_number(json, "truncation", whole ? silhouette_truncation(silhouette) : NAN);
        json_put_null(json, "canvas_pixels");
        json_put_null(json, "canvas_box");
        return;
    }
    struct overflow overflow = silhouette_overflow(silhouette);
    double inside = (double)mask_pixels(amodal);
    int box[4];
    mask_box(amodal, box);
    struct pixel_box all = {box[0], box[1], box[0] + box[2] - 1, box[1] + box[3] - 1};
    all = overflow.canvas.pixels > 0 ? pixel_box_union(all, overflow.canvas.box) : all;
    json_put_number(json, "truncation", overflow.pixels / (overflow.pixels + inside));
    json_put_number(json, "canvas_pixels", inside + (double)overflow.canvas.pixels);
    put_box(json, "canvas_box",
            (int[]){all.left, all.top, all.right - all.left + 1, all.bottom - all.top + 1});
}

static bool describe_subject(struct survey *survey, const struct subject *subject,
                             struct error *err)
{
    const struct object_query *query = survey->query;
    const struct camera *camera = query->visibility->camera;
    struct draw_item *const *items = &survey->items.items[subject->first_item];
    struct json_writer *json = &survey->truth->json;
    bool wants_amodal = query->job->format.object_info == OBJECTS_AMODAL;
    struct mask visible = {.width = camera->width,
                           .height = camera->height,
                           .runs = survey->visible.items + subject->first_run,
                           .count = subject->run_count};
    struct silhouette silhouette = {0};
    if (wants_amodal) {
        silhouette =
            silhouette_of(query->rasteriser, &query->visibility->rays, items, subject->item_count);
        find_amodal(survey, &silhouette, &visible);
    }
    struct mask amodal = {.width = camera->width,
                          .height = camera->height,
                          .runs = survey->amodal.items,
                          .count = survey->amodal.count};
    if (visible.count + amodal.count == 0) {
        return true;
    }
    json_open_object(json, NULL);
    json_put_number(json, "id", subject->id);
    json_put_number(json, "label", tracer_label(query->visibility->tracer, items[0]));
    landmarks_describe(json, query->visibility->tracer, items, subject->item_count,
                       &survey->keypoints, &survey->next_keypoint);
    const struct portal_row *row = items[0]->instance->portal;
    bool ok = describe_visible(survey, &visible, err) &&
              (!row || row->fill == 0 || describe_glass(survey, row, &visible, err));
    if (ok && wants_amodal && amodal.count > 0) {
        ok = describe_mask(
            survey, &amodal,
            (const char *[]){"amodal_pixels", "amodal_box", "amodal_rle", "amodal_png"}, err);
        json_put_number(json, "visible_fraction",
                        (double)mask_pixels(&visible) / (double)mask_pixels(&amodal));
        json_put_number(json, "depth_pixels", count_depths(survey->depth_counts, &amodal));
        describe_overflow(json, &silhouette, &amodal);
    }
    json_close_object(json);
    return ok;
}

bool objects_describe(const struct object_query *query, struct object_truth *truth,
                      struct error *err)
{
    struct survey survey = {.query = query,
                            .truth = truth,
                            .keypoints =
                                landmarks_gather(query->visibility->tracer->frame->snapshot,
                                                 query->visibility->tracer->frame->arena)};
    find_subjects(&survey);
    find_visible(&survey);
    if (query->job->format.object_info == OBJECTS_AMODAL) {
        survey.depth_counts = count_depths_down(query);
    }
    bool ok = true;
    json_open_list(&truth->json, NULL);
    for (size_t i = 0; ok && i < survey.subjects.count; i++) {
        ok = describe_subject(&survey, &survey.subjects.items[i], err) &&
             (truth->json.text.count + truth->files.count < query->job->most_truth_bytes ||
              error_fail(
                  err, ERROR_LIMIT_EXCEEDED,
                  "the objects of one camera take more than %.1f MB to describe (--capture-mb)",
                  (double)query->job->most_truth_bytes / (1 << 20)));
    }
    json_close_list(&truth->json);
    void *arrays[] = {survey.items.items,  survey.subjects.items,  survey.visible.items,
                      survey.amodal.items, survey.keypoints.items, survey.text.items,
                      survey.ring.items,   survey.depth_counts};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        free(arrays[i]);
    }
    return ok;
}
