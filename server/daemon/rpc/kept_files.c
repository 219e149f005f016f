#include "daemon/rpc/kept_files.h"

#include <utlist.h>

#include "proto/limits.h"

enum { MOST_KEPT = 64 }; // Requests; the oldest goes first.

struct kept_files {
    uint64_t number;
    struct wire_frame frame;
    struct kept_files *prev, *next;
};

static void release(struct session *session, struct kept_files **list, struct kept_files *kept)
{
    DL_DELETE(*list, kept);
    ledger_refund(&session->memory, kept->frame.size);
    wire_frame_finish(&kept->frame);
    free(kept);
}

uint64_t kept_files_number(struct request *request)
{
    struct client *client = request->client;
    size_t count = 0, bytes = request->frame.size;
    struct kept_files *kept;
    DL_FOREACH (client->kept_files, kept) {
        count++;
        bytes += kept->frame.size;
    }
    if (count == MOST_KEPT) {
        release(request->session, &client->kept_files, client->kept_files);
    }
    // They take at most half of the memory that would be free without them.
    bool fits = bytes <= LIMIT_FRAME_BYTES && ledger_fits(&request->session->memory, bytes);
    return fits ? ++client->last_kept : 0;
}

void kept_files_add(struct request *request, uint64_t number)
{
    struct kept_files *kept = memory_zeroed(1, sizeof *kept);
    *kept = (struct kept_files){.number = number, .frame = request->frame};
    request->frame = (struct wire_frame){0};
    DL_APPEND(request->client->kept_files, kept);
}

bool kept_files_take(struct request *request, const cJSON *json, struct kept_files **taken,
                     struct bytes *data)
{
    uint64_t number = 0;
    if (!json_serial(json, "kept", &number, &request->error)) {
        return false;
    }
    struct kept_files *kept;
    DL_SEARCH_SCALAR(request->client->kept_files, kept, number, number);
    if (kept) {
        DL_DELETE(request->client->kept_files, kept);
        DL_APPEND(*taken, kept);
    }
    DL_SEARCH_SCALAR(*taken, kept, number, number);
    return kept ? attachment_read(&kept->frame, json, data, &request->error)
                : error_fail(&request->error, ERROR_UNKNOWN_MODEL,
                             "no files are kept as %llu; attach them to the upload",
                             (unsigned long long)number);
}

void kept_files_release(struct session *session, struct kept_files **list)
{
    while (*list) {
        release(session, list, *list);
    }
}
