#include "daemon/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <utlist.h>

enum { CHUNK_BYTES = 256 << 10, CHUNK_OVERHEAD = 4 << 10 };

struct tls_context {
    SSL_CTX *ssl;
    BIO_METHOD *method;
};

struct message {
    struct message *prev, *next;
    void *tag;
    size_t count, done; // Buffers.
    uv_buf_t buffers[];
};

struct tls {
    SSL *ssl;
    // A peer that begins in plain text is told why it is refused in plain text.
    enum { STATE_NEW, STATE_OPEN, STATE_PLAIN, STATE_FAILED } state;
    bool input_ended;
    struct bytes *input; // Within tls_decrypt.
    ARRAY(uint8_t) output;
    struct message *queue;
};

static int read_input(BIO *bio, char *data, size_t size, size_t *taken)
{
    struct bytes *input = ((struct tls *)BIO_get_data(bio))->input;
    *taken = input ? MIN(size, input->size) : 0;
    BIO_clear_retry_flags(bio);
    if (*taken == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(data, input->data, *taken);
    *input = (struct bytes){input->data + *taken, input->size - *taken};
    return 1;
}

static int write_output(BIO *bio, const char *data, size_t size, size_t *written)
{
    struct tls *tls = BIO_get_data(bio);
    ARRAY_APPEND(tls->output, data, size);
    *written = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

// The first of OpenSSL's errors is the cause. Those after it say what that made fail.
static const char *take_cause(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_GET_LIB(code) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(code))
                                                          : ERR_reason_error_string(code);
    return reason ? reason : "no cause is known";
}

// Without this, OpenSSL would ask at the terminal.
static int refuse_passphrase(char *buffer, int size, int writing, void *asked)
{
    (void)writing;
    memset(buffer, 0, (size_t)size);
    *(bool *)asked = true;
    return -1;
}

static bool load_files(SSL_CTX *ssl, const char *certificate, const char *key, struct error *err)
{
    bool locked = false;
    SSL_CTX_set_default_passwd_cb(ssl, refuse_passphrase);
    SSL_CTX_set_default_passwd_cb_userdata(ssl, &locked);
    // In this order, a key that does not match is dropped, and is no fault of its file.
    bool has_key = SSL_CTX_use_PrivateKey_file(ssl, key, SSL_FILETYPE_PEM) == 1;
    bool has_both = has_key && SSL_CTX_use_certificate_chain_file(ssl, certificate) == 1;
    SSL_CTX_set_default_passwd_cb(ssl, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(ssl, NULL);
    if (!has_key) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "cannot read a private key in PEM form from --tls-key '%s': %s", key,
                          locked ? "it has a passphrase; `openssl pkey` writes a copy without one"
                                 : take_cause());
    }
    if (!has_both) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "cannot read a certificate in PEM form from --tls-cert '%s': %s",
                          certificate, take_cause());
    }
    return SSL_CTX_check_private_key(ssl) == 1 ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "--tls-key '%s' is not the key of the first certificate in '%s'", key,
                      certificate);
}

struct tls_context *tls_context_create(const char *certificate, const char *key, struct error *err)
{
    struct tls_context *context = memory_zeroed(1, sizeof *context);
    context->ssl = SSL_CTX_new(TLS_server_method());
    context->method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "connection");
    bool made = context->ssl && context->method;
    if (!(made ? load_files(context->ssl, certificate, key, err)
               : error_fail(err, ERROR_INTERNAL, "cannot start OpenSSL: %s", take_cause()))) {
        tls_context_destroy(context);
        return NULL;
    }
    BIO_meth_set_read_ex(context->method, read_input);
    BIO_meth_set_write_ex(context->method, write_output);
    BIO_meth_set_ctrl(context->method, control);
    SSL_CTX_set_min_proto_version(context->ssl, TLS1_3_VERSION);
    SSL_CTX_set_num_tickets(context->ssl, 0);
    SSL_CTX_set_mode(context->ssl, SSL_MODE_RELEASE_BUFFERS); // An idle connection costs little.
    return context;
}

void tls_context_destroy(struct tls_context *context)
{
    if (context) {
        SSL_CTX_free(context->ssl);
        BIO_meth_free(context->method);
        free(context);
    }
}

struct tls *tls_create(struct tls_context *context)
{
    SSL *ssl = SSL_new(context->ssl);
    BIO *bio = ssl ? BIO_new(context->method) : NULL;
    if (!bio) {
        SSL_free(ssl);
        return NULL;
    }
    struct tls *tls = memory_zeroed(1, sizeof *tls);
    tls->ssl = ssl;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    SSL_set_accept_state(ssl);
    return tls;
}

static void *dequeue(struct tls *tls)
{
    struct message *message = tls->queue;
    void *tag = message->tag;
    DL_DELETE(tls->queue, message);
    free(message);
    return tag;
}

void tls_destroy(struct tls *tls, void (*drop)(void *tag))
{
    if (tls) {
        while (tls->queue) {
            drop(dequeue(tls));
        }
        SSL_free(tls->ssl);
        ARRAY_FREE(tls->output);
        free(tls);
    }
}

enum tls_status tls_decrypt(struct tls *tls, struct bytes *input, struct bytes *plain,
                            struct error *err)
{
    if (tls->input_ended) {
        return TLS_WANTS_INPUT;
    }
    if (tls->state == STATE_NEW && input->size > 0) {
        tls->state = input->data[0] == SSL3_RT_HANDSHAKE ? STATE_OPEN : STATE_PLAIN;
    }
    if (tls->state == STATE_PLAIN) {
        tls->input_ended = true;
        error_set(err, ERROR_UNAUTHORIZED,
                  "this port speaks TLS, and the client does not; give the client the server's "
                  "certificate, as tls=FILE, --tls FILE or $LENSCAST_TLS");
        return TLS_FAILED;
    }
    static uint8_t record[SSL3_RT_MAX_PLAIN_LENGTH];
    *plain = (struct bytes){record, 0};
    tls->input = input;
    int status =
        SSL_get_error(tls->ssl, SSL_read_ex(tls->ssl, record, sizeof record, &plain->size));
    tls->input = NULL;
    if (status == SSL_ERROR_NONE || status == SSL_ERROR_WANT_READ) {
        return status == SSL_ERROR_NONE ? TLS_DECRYPTED : TLS_WANTS_INPUT;
    }
    tls->input_ended = true;
    if (status == SSL_ERROR_ZERO_RETURN) {
        return TLS_CLOSED;
    }
    tls->state = STATE_FAILED;
    error_set(err, ERROR_BAD_FRAME, "TLS failed: %s", take_cause());
    return TLS_FAILED;
}

void tls_queue(struct tls *tls, const uv_buf_t *buffers, size_t count, void *tag)
{
    struct message *message = memory_zeroed(1, sizeof *message + count * sizeof *buffers);
    message->tag = tag;
    message->count = count;
    memcpy(message->buffers, buffers, count * sizeof *buffers);
    DL_APPEND(tls->queue, message);
}

bool tls_has_queued(const struct tls *tls)
{
    return tls->queue != NULL;
}

// Returns the first message's tag if that is the last of it.
static void *encrypt_some(struct tls *tls)
{
    struct message *message = tls->queue;
    for (size_t room = CHUNK_BYTES; room > 0 && message->done < message->count;) {
        uv_buf_t *buffer = &message->buffers[message->done];
        size_t size = MIN(buffer->len, room), written;
        if (size > 0) {
            ARRAY_RESERVE(tls->output, tls->output.count + size + CHUNK_OVERHEAD);
            if (tls->state == STATE_PLAIN) {
                ARRAY_APPEND(tls->output, buffer->base, size);
            } else if (tls->state == STATE_OPEN &&
                       SSL_write_ex(tls->ssl, buffer->base, size, &written) != 1) {
                ERR_clear_error();
                tls->state = STATE_FAILED;
            }
            *buffer = (uv_buf_t){buffer->base + size, buffer->len - size};
            room -= size;
        }
        message->done += buffer->len == 0;
    }
    return message->done == message->count ? dequeue(tls) : NULL;
}

bool tls_encrypt(struct tls *tls, struct tls_chunk *chunk)
{
    bool settled = tls->state > STATE_OPEN || SSL_is_init_finished(tls->ssl);
    bool any = tls->queue && settled;
    void *tag = any ? encrypt_some(tls) : NULL;
    if (!any && tls->output.count == 0) {
        return false;
    }
    *chunk = (struct tls_chunk){tls->output.items, tls->output.count, tag};
    memset(&tls->output, 0, sizeof tls->output);
    return true;
}
