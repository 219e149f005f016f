// Opening, listing and deleting worlds.
#include "daemon/rpc/methods.h"
#include "daemon/session/worlds.h"

bool handle_world_open(struct request *request)
{
    const char *name = NULL;
    if (!json_name(request->params, "name", &name, &request->error)) {
        return false;
    }
    uint64_t number = worlds_open(request->session, name, &request->error);
    json_put_number(request->result, "world", (double)number);
    return number > 0;
}

bool handle_world_list(struct request *request)
{
    json_open_list(request->result, "worlds");
    worlds_put_shared_names(request->session->service, request->result);
    json_close_list(request->result);
    return true;
}

bool handle_world_delete(struct request *request)
{
    worlds_delete(request->session->service, request->world_number);
    return true;
}
