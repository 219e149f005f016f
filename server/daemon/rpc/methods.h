// The request table, and the handlers in it. docs/protocol.md says what each does.
#pragma once
#include "daemon/rpc/request.h"

const struct method *methods_find(const char *name, struct error *err);

// methods/session.c
request_fn handle_prove, handle_hello, handle_ping, handle_share_memory, handle_setup_done;

// stats.c
request_fn handle_stats;

// methods/model.c
request_fn prepare_upload, handle_upload, prepare_references, handle_references;

// methods/groom.c
request_fn handle_groom;

// methods/arrange.c
request_fn handle_measure, handle_export;

// methods/place.c
request_fn handle_place, handle_place_scene;

// methods/make.c
request_fn handle_make_model, handle_make_material;

// methods/world.c
request_fn handle_world_open, handle_world_list, handle_world_delete;

// methods/edit.c
request_fn prepare_load, handle_load, prepare_configure, handle_configure, prepare_spawn,
    handle_spawn;
request_fn prepare_update, handle_update, handle_remove, handle_add_camera, handle_remove_camera;

// methods/robot.c
request_fn handle_robot_describe;

// methods/query.c
request_fn handle_objects, handle_cameras, handle_world_stats;

// methods/export.c
request_fn handle_world_export;

// states.c
request_fn handle_hold, handle_release;

// methods/portal.c
request_fn handle_portal_list, handle_portal_view, handle_portal_nearest;
request_fn handle_portal_initialise, handle_portal_capture_now;

// methods/terrain.c
request_fn handle_sculpt, handle_paint, handle_stroke, handle_terrain_sample,
    handle_terrain_describe;

// methods/refresh.c
request_fn handle_settle, handle_instances, handle_journal_read;
request_fn handle_refresh_configure, handle_refresh_tick, handle_refresh_feed;

// methods/annotation.c
request_fn handle_mode, handle_set_mode, handle_annotate, handle_deannotate, handle_set_color;
request_fn handle_color, handle_colors, handle_set_stand_in;

// methods/capture.c
request_fn handle_capture, prepare_step, handle_step, handle_step_many;

// pending.c
request_fn handle_cancel;

// methods/stream.c
request_fn handle_stream_open, handle_stream_update, handle_stream_ack, handle_stream_close;

// methods/budget.c
request_fn handle_budget_settings, handle_budget_configure, handle_subscribe;
