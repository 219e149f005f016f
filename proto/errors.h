// The error codes of the wire protocol, which docs/protocol.md explains. No name changes meaning.
#pragma once

#define PROTO_ERRORS(X)                             \
    X(BAD_FRAME, "bad_frame")                       \
    X(BAD_JSON, "bad_json")                         \
    X(UNSUPPORTED_VERSION, "unsupported_version")   \
    X(UNAUTHORIZED, "unauthorized")                 \
    X(FORBIDDEN, "forbidden")                       \
    X(UNKNOWN_METHOD, "unknown_method")             \
    X(INVALID_ARGUMENT, "invalid_argument")         \
    X(NOT_FOUND, "not_found")                       \
    X(NAME_TAKEN, "name_taken")                     \
    X(WRONG_MODE, "wrong_mode")                     \
    X(UNKNOWN_MODEL, "unknown_model")               \
    X(BAD_MODEL, "bad_model")                       \
    X(LIMIT_EXCEEDED, "limit_exceeded")             \
    X(BUDGET_EXCEEDED, "budget_exceeded")           \
    X(INVALID_SURFACE_MESH, "invalid_surface_mesh") \
    X(DEADLINE_EXCEEDED, "deadline_exceeded")       \
    X(CANCELLED, "cancelled")                       \
    X(RENDER_FAILED, "render_failed")               \
    X(SHUTTING_DOWN, "shutting_down")               \
    X(INTERNAL, "internal")

enum error_code {
    ERROR_NONE,
#define X(symbol, name) ERROR_##symbol,
    PROTO_ERRORS(X)
#undef X
        ERROR_CODE_COUNT
};
