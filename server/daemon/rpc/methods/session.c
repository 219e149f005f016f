// The handshake, and other requests about the session itself.
#include <sodium.h>

#include "core/base/log.h"
#include "daemon/rpc/methods.h"
#include "daemon/schema/describe.h"
#include "daemon/session/sessions.h"
#include "daemon/session/shared_buffers.h"

enum { PROTOCOL_VERSION = 1 };

static bool authenticate(const struct client *client, const cJSON *params, struct error *err)
{
    struct session *session = client->session;
    const struct service *service = session->service;
    const cJSON *given = json_get(params, "token");
    if (given && !cJSON_IsString(given)) {
        return json_invalid(err, "'token' must be text");
    }
    const char *token = given ? given->valuestring : NULL;
    bool is_operator = token_matches(&service->operator_token, token) || client->setting_up;
    if (!token_matches(&service->token, token) && service->token.set && !is_operator) {
        return error_fail(err, ERROR_UNAUTHORIZED,
                          token ? "the token is wrong"
                                : "this server needs a token; pass one, or set LENSCAST_TOKEN");
    }
    if (!service->token.set && !is_operator && !service->options->allow_unauthenticated &&
        !session_require_own_user(session, "--token-file FILE, or --allow-unauthenticated", err)) {
        return false;
    }
    session->is_operator = is_operator || !service->operator_token.set;
    return true;
}

// A proof lets its holder test guesses at the token, so other machines get none.
bool handle_prove(struct request *request)
{
    const struct session *session = request->session;
    const struct token *tokens[] = {&session->service->token, &session->service->operator_token};
    const char *nonce = NULL;
    if (!json_name(request->params, "nonce", &nonce, &request->error)) {
        return false;
    }
    struct endpoint own;
    bool local =
        connection_is_local(session->connection) && connection_own_end(session->connection, &own);
    json_open_list(request->result, "proofs");
    for (size_t i = 0; local && i < COUNT_OF(tokens); i++) {
        if (tokens[i]->set) {
            json_put_text(request->result, NULL, proof_make(tokens[i]->hash, &own, nonce).text);
        }
    }
    json_close_list(request->result);
    return true;
}

// By this a client that reconnects knows whether its world numbers still hold.
static const char *instance(void)
{
    static char text[33];
    if (!text[0]) {
        uint8_t noise[16];
        randombytes_buf(noise, sizeof noise);
        sodium_bin2hex(text, sizeof text, noise, sizeof noise);
    }
    return text;
}

static bool can_share(const struct session *session)
{
    return connection_is_local(session->connection) &&
           shared_buffers_are_possible(session->service);
}

bool handle_hello(struct request *request)
{
    struct session *session = request->session;
    struct service *service = session->service;
    const cJSON *params = request->params;
    struct error *err = &request->error;
    if (session->greeted) {
        return json_invalid(err, "this session has said hello already");
    }
    // First, since a later version may have keys that this one does not know.
    if (cJSON_GetNumberValue(json_get(params, "protocol")) != PROTOCOL_VERSION) {
        return error_fail(err, ERROR_UNSUPPORTED_VERSION,
                          "this server (Lenscast " LENSCAST_VERSION ") speaks protocol %d only",
                          PROTOCOL_VERSION);
    }
    const char *name = NULL;
    if (!json_keys(params, "protocol token weight name", err) ||
        !authenticate(request->client, params, err) ||
        !json_number(params, "weight", 0.01, 100, &session->account.flow.weight, err) ||
        !json_name(params, "name", &name, err)) {
        return false;
    }
    session->name = memory_copy_text(name);
    session->greeted = true;
    uv_timer_stop(&session->timer);
    connection_set_limit(session->connection, LIMIT_FRAME_BYTES);
    log_line(LOG_INFO, "session %s joined%s%s", session->label, name ? " as " : "",
             name ? name : "");
    // With company, a short capture may soon be behind a long one.
    struct pool *pool = &service->scheduler.pool;
    if (service->session_count > 1) {
        pool_want_lanes(pool, MAX(pool->lanes_wanted, 1));
    }

    struct json_writer *result = request->result;
    json_put_number(result, "protocol", PROTOCOL_VERSION);
    json_put_text(result, "version", LENSCAST_VERSION);
    json_put_text(result, "instance", instance());
    json_put_number(result, "session", (double)session->number);
    json_put_bool(result, "operator", session->is_operator);
    json_put_number(result, "workers", pool->general);
    json_put_number(result, "queue_length", service->options->queue_length);
    json_put_bool(result, "shared_memory", can_share(session));
    describe_device(result, "device", &pool->device);
    return true;
}

bool handle_share_memory(struct request *request)
{
    struct session *session = request->session;
    if (session->shared_buffers) {
        return json_invalid(&request->error, "this session shares memory already");
    }
    if (!can_share(session)) {
        return error_fail(&request->error, ERROR_LIMIT_EXCEEDED,
                          "there is no shared memory for this session");
    }
    session->shared_buffers =
        shared_buffers_create(session->service, session->number, request->result, &request->error);
    return session->shared_buffers != NULL;
}

bool handle_ping(struct request *request)
{
    (void)request;
    return true;
}

bool handle_setup_done(struct request *request)
{
    struct session *session = request->session;
    if (!request->client->setting_up) {
        return error_fail(&request->error, ERROR_FORBIDDEN, "only the set-up session may end it");
    }
    request->client->setting_up = false;
    session->service->events->set_up(session->service->context, true);
    return true;
}
