// The request table, and the handlers in it. proto/README.md says what each does.
#pragma once
#include "daemon/rpc/request.h"

const struct method *methods_find(const char *name, struct error *err);

// session_methods.c
request_fn handle_hello, handle_ping, handle_share_memory, handle_setup_done;

// stats.c
request_fn handle_stats;

// model_methods.c
request_fn prepare_upload, handle_upload, prepare_references, handle_references;

// groom_methods.c
request_fn handle_groom;

// arrange_methods.c
request_fn handle_measure, handle_export, handle_place;

// world_methods.c
request_fn handle_world_open, handle_world_list, handle_world_delete;

// edit_methods.c
request_fn prepare_load, handle_load, prepare_configure, handle_configure, prepare_spawn,
    handle_spawn;
request_fn prepare_update, handle_update, handle_remove, handle_add_camera, handle_remove_camera;

// robot_methods.c
request_fn handle_robot_describe;

// query_methods.c
request_fn handle_objects, handle_cameras, handle_world_stats;

// export_methods.c
request_fn handle_world_export;

// states.c
request_fn handle_hold, handle_release;

// portal_methods.c
request_fn handle_portal_list, handle_portal_view, handle_portal_nearest;
request_fn handle_portal_initialise, handle_portal_capture_now;

// terrain_methods.c
request_fn handle_sculpt, handle_paint, handle_stroke, handle_terrain_sample,
    handle_terrain_describe;

// refresh_methods.c
request_fn handle_settle, handle_instances, handle_journal_read;
request_fn handle_refresh_configure, handle_refresh_tick, handle_refresh_feed;

// annotation_methods.c
request_fn handle_mode, handle_set_mode, handle_annotate, handle_deannotate, handle_set_color;
request_fn handle_color, handle_colors, handle_set_stand_in;

// capture_methods.c
request_fn handle_capture, prepare_step, handle_step, handle_step_many;

// pending.c
request_fn handle_cancel;

// stream_methods.c
request_fn handle_stream_open, handle_stream_update, handle_stream_ack, handle_stream_close;

// budget_methods.c
request_fn handle_budget_settings, handle_budget_configure, handle_subscribe;
