// Commands about the server and the session.
#include <ctype.h>

#include "core/base/words.h"
#include "daemon/unrealcv/cameras.h"

#define VERSION "1.1.0" // The first that lists its commands.
#define VIEW_MODES                                                                             \
    "lit depth normal object_mask optical_flow unlit base_color debug wireframe vertex_color " \
    "no_transparency"

enum { LONGEST_BATCH = 1 << 14 }; // It has the loop to itself.

bool ucv_batch(struct ucv_call *call)
{
    long count = strtol(call->command->words[0], NULL, 10);
    if (count > LONGEST_BATCH) {
        return ucv_fail(call, "A vbatch holds at most %d commands", LONGEST_BATCH);
    }
    if (call->caller->in_batch) {
        return ucv_fail(call, "A vbatch cannot hold another");
    }
    call->caller->batch_left = (size_t)MAX(count, 0);
    return true;
}

static bool say(struct ucv_call *call, const char *text)
{
    ucv_say(call->reply, "%s", text);
    return true;
}

bool ucv_get_version(struct ucv_call *call)
{
    return say(call, VERSION);
}

bool ucv_list_commands(struct ucv_call *call)
{
    for (size_t i = 0; i < ucv_template_count; i++) {
        ucv_say(call->reply, "%s\n", ucv_templates[i].text);
        if (call->variant) {
            ucv_say(call->reply, "%s\n", ucv_templates[i].help);
        }
    }
    return true;
}

// There is no such file, but scripts look beside it for the pictures that they saved.
bool ucv_get_status(struct ucv_call *call)
{
    const char *folder = call->caller->port->folder.path;
    int port = call->caller->session->service->unrealcv_port;
    ucv_say(call->reply,
            "Is Listening\nClient Connected\n%d\nConfiguration\nConfig file: %s%s\nPort: %d\n"
            "Width: %d\nHeight: %d\nFOV: %d.0\nEnableInput: true\nEnableRightEye: false",
            port, folder ? folder : "none", folder ? "/unrealcv.ini" : "", port, UCV_WIDTH,
            UCV_HEIGHT, UCV_FOV_DEG);
    return true;
}

bool ucv_echo(struct ucv_call *call)
{
    return say(call, call->command->words[0]);
}

bool ucv_get_scene_name(struct ucv_call *call)
{
    return say(call, UCV_SCENE_NAME);
}

bool ucv_get_level_name(struct ucv_call *call)
{
    return say(call, UCV_WORLD_NAME);
}

bool ucv_get_view_mode(struct ucv_call *call)
{
    return say(call, words_at(VIEW_MODES, call->caller->port->view_mode).text);
}

bool ucv_set_view_mode(struct ucv_call *call)
{
    char mode[256];
    snprintf(mode, sizeof mode, "%s", call->command->words[0]);
    for (char *letter = mode; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    int place = words_find(VIEW_MODES, mode);
    if (place < 0) {
        return ucv_fail(call, "Can not set ViewMode to %s", mode);
    }
    call->caller->port->view_mode = place;
    return true;
}

bool ucv_set_paused(struct ucv_call *call)
{
    call->caller->port->paused = call->variant;
    return true;
}

bool ucv_get_paused(struct ucv_call *call)
{
    return say(call, call->caller->port->paused ? "true" : "false");
}
