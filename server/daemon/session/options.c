#include "daemon/session/options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/machine.h"
#include "core/base/words.h"
#include "daemon/schedule/pool.h"
#include "daemon/schedule/tiers.h"

enum flag_kind { FLAG_SWITCH, FLAG_TEXT, FLAG_CHOICE, FLAG_WHOLE, FLAG_NUMBER };

struct flag {
    const char *name;
    size_t offset;
    enum flag_kind kind;
    const char *value; // What the help calls it, or the choices.
    double low, high;
    const char *help;
    const char *fallback; // The default in words, where it depends on the machine or is unset.
    const char *heading;  // Begins a group in the help.
};

enum { MOST_MB = 1 << 22, MOST_S = 30000, MOST_FD = 1 << 20 };

#define AT(field) offsetof(struct options, field)

// schemas/flags.py makes the manual's tables from the help that is printed of these.
static const struct flag flags[] = {
    {"host", AT(host), FLAG_TEXT, "ADDRESS", .heading = "General",
     .help = "The address to listen on. Any but a loopback address needs --token-file or "
             "--allow-unauthenticated."},
    {"port", AT(port), FLAG_WHOLE, "N", 0, 65535,
     .help = "The TCP port to listen on. With 0, the server takes a free port."},
    {"device", AT(device), FLAG_TEXT, "DEVICES",
     .help = "The device to render on: `auto`, `auto:N`, `cpu`, `all`, `cpu-as-gpu`, or a "
             "comma-separated list of GPUs, each given as an index or as `cuda:N`."},
    {"list-devices", AT(list_devices), FLAG_SWITCH, .help = "Print the devices and exit."},
    {"workers", AT(workers), FLAG_WHOLE, "N", 1, POOL_MAX_GENERAL,
     .fallback = "one per core, or one per GPU",
     .help = "The number of render processes. One more starts if short captures would otherwise "
             "wait behind long ones."},
    {"culling", AT(culling), FLAG_CHOICE, CULLING_NAMES,
     .help = "Which optimisations the CPU renderer uses. They do not change the images, and this "
             "flag lets you check that."},
    {"cache-dir", AT(cache_dir), FLAG_TEXT, "DIR", .fallback = "~/.cache/lenscast",
     .help = "The folder in which imported models are cached. The default follows "
             "$XDG_CACHE_HOME, and `none` turns the cache off."},
    {"log-level", AT(log_level), FLAG_CHOICE, LOG_LEVEL_NAMES,
     .help = "The lowest level of message that is written to standard error."},
    {"preset", AT(preset), FLAG_CHOICE, TIER_PRESET_NAMES,
     .help = "Sets how many adaptive streams may have each quality tier."},
    {"version", AT(version), FLAG_SWITCH, .help = "Print the version and exit."},
    {"help", AT(help), FLAG_SWITCH, .help = "Print the flags and exit."},

    {"token-file", AT(token_file), FLAG_TEXT, "FILE", .heading = "Access",
     .help = "Accept only clients that present the token in this file, whichever user runs them. "
             "The file holds one line of UTF-8."},
    {"operator-token-file", AT(operator_token_file), FLAG_TEXT, "FILE",
     .help = "Let only clients that present the token in this file change the budget of streams "
             "or see other sessions. Without this flag, every client may."},
    {"allow-unauthenticated", AT(allow_unauthenticated), FLAG_SWITCH,
     .help = "Accept other users and other machines without a token."},
    {"tls-cert", AT(tls_cert), FLAG_TEXT, "FILE",
     .help = "Encrypt connections with TLS, using this PEM certificate. It needs --tls-key."},
    {"tls-key", AT(tls_key), FLAG_TEXT, "FILE",
     .help = "The private key of the certificate in --tls-cert."},

    {"unrealcv-port", AT(unrealcv_port), FLAG_WHOLE, "N", 0, 65535, .heading = "UnrealCV",
     .help = "Also serve the shared world `default` to UnrealCV clients, on this port. With 0, "
             "the server takes a free port."},
    {"unrealcv-host", AT(unrealcv_host), FLAG_TEXT, "ADDRESS", .fallback = "127.0.0.1",
     .help = "The address of the UnrealCV port, which does not follow --host. On any but a "
             "loopback address, everyone who can reach the port is accepted."},
    {"unrealcv-all-users", AT(unrealcv_all_users), FLAG_SWITCH,
     .help = "Accept every user of this machine on the UnrealCV port."},
    {"unrealcv-dir", AT(unrealcv_dir), FLAG_TEXT, "DIR",
     .help = "The only folder in which UnrealCV clients may save images. It is created if it is "
             "missing."},

    {"max-connections", AT(max_connections), FLAG_WHOLE, "N", 1, 1 << 20, .heading = "Limits",
     .help = "The number of clients that may be connected at once. Further ones are refused."},
    {"handshake-s", AT(handshake_s), FLAG_NUMBER, "S", 0.01, MOST_S,
     .help = "The seconds that a new connection has to send `hello` before it is closed."},
    {"keepalive-s", AT(keepalive_s), FLAG_WHOLE, "S", 1, MOST_S,
     .help = "About how many seconds pass before the server disconnects a client that has become "
             "unreachable."},
    {"queue-length", AT(queue_length), FLAG_WHOLE, "N", 1, 4096,
     .help = "The number of unanswered captures that one session may have. At the limit, the "
             "server pauses reading that session's requests."},
    {"memory-mb", AT(memory_mb), FLAG_WHOLE, "MB", 1, MOST_MB,
     .fallback = "half of the machine's memory",
     .help = "The memory for worlds, models and the workers' caches. At the limit, unused models "
             "are evicted first, then the workers free their caches, and then requests fail."},
    {"session-memory-mb", AT(session_memory_mb), FLAG_WHOLE, "MB", 1, MOST_MB,
     .help = "The memory for the worlds and models of one session. A request that needs more "
             "fails."},
    {"model-cache-mb", AT(model_cache_mb), FLAG_WHOLE, "MB", 0, MOST_MB,
     .help = "The memory for models that no object uses. Beyond it, the oldest are evicted."},
    {"reply-mb", AT(reply_mb), FLAG_WHOLE, "MB", 1, MOST_MB, .fallback = "2048",
     .help = "The memory for captures in progress and unsent replies. At the limit, further "
             "captures wait."},
    {"session-reply-mb", AT(session_reply_mb), FLAG_WHOLE, "MB", 1, MOST_MB,
     .help = "The part of --reply-mb that one session may use. A session can always have one "
             "capture in progress."},
    {"capture-mb", AT(capture_mb), FLAG_WHOLE, "MB", 1, MOST_MB, .fallback = "1024",
     .help = "The size of all passes of one capture together. A larger capture is refused."},
    {"terrain-mb", AT(terrain_mb), FLAG_WHOLE, "MB", 1, MOST_MB, .fallback = "1024",
     .help = "The memory for terrain tiles and scattered instances in each worker. The oldest are "
             "evicted, and an image that alone needs more fails."},
    {"pool-mb", AT(pool_mb), FLAG_NUMBER, "MB", 0, MOST_MB,
     .help = "The memory that adaptive streams are rendered into. At the limit, streams are "
             "demoted to a lower tier or refused."},
    {"import-mb", AT(import_mb), FLAG_WHOLE, "MB", 64, MOST_MB, .fallback = "4096",
     .help = "The memory for importing one model. An import that needs more fails."},
    {"import-s", AT(import_s), FLAG_NUMBER, "S", 0.01, MOST_S,
     .help = "The seconds that importing one model may take before it fails."},
    {"render-s", AT(render_s), FLAG_NUMBER, "S", 0.01, MOST_S,
     .help = "The seconds that a worker may spend on one image, or on one part of a path-traced "
             "image, before it is replaced. If that happens twice, the capture fails."},
    {"drain-s", AT(drain_s), FLAG_NUMBER, "S", 0, MOST_S,
     .help = "The seconds that a stopping server spends on finishing the requests that it has "
             "accepted."},

    {"ready-fd", AT(ready_fd), FLAG_WHOLE, "FD", 0, MOST_FD, .heading = "Supervision",
     .help = "When clients can connect, write one line of JSON to this file descriptor. It has "
             "`host`, `port`, `pid` and, if there is one, `unrealcv_port`."},
    {"parent-fd", AT(parent_fd), FLAG_WHOLE, "FD", 0, MOST_FD,
     .help = "Stop when the other end of this pipe is closed."},
    {"setup-fd", AT(setup_fd), FLAG_WHOLE, "FD", 0, MOST_FD,
     .help = "Serve this connected socket as an operator's session, and accept other clients only "
             "once it has sent `setup.done`. If it closes before that, the server exits with "
             "status 1."},
};

// The arenas reserve more addresses than they fill, and so do the driver and the allocator.
static size_t usable_addresses(void)
{
    return machine_address_space() / 4;
}

static struct options default_options(void)
{
    size_t machine_mb = MIN(machine_memory() >> 20, (size_t)MOST_MB);
    size_t mappable_mb = MIN(machine_mb, usable_addresses() >> 20);
    return (struct options){
        .host = "127.0.0.1",
        .port = 7700,
        .unrealcv_port = -1,
        .device = "auto",
        .log_level = LOG_INFO,
        .preset = PRESET_MID_RANGE,
        .max_connections = 1024,
        .handshake_s = 10,
        .keepalive_s = 60,
        .queue_length = 64,
        .memory_mb = (int)(mappable_mb / 2),
        .session_memory_mb = 4096,
        .model_cache_mb = 512,
        .reply_mb = (int)MIN(2048, mappable_mb / 4),
        .session_reply_mb = 256,
        .capture_mb = (int)MIN(1024, mappable_mb / 4),
        .pool_mb = (double)(tier_defaults.pool_bytes >> 20),
        .terrain_mb = (int)MIN(1024, machine_mb / 4),
        .import_mb = (int)MIN(4096, machine_mb * 3 / 4),
        .import_s = 120,
        .render_s = 600,
        .drain_s = 30,
        .ready_fd = -1,
        .parent_fd = -1,
        .setup_fd = -1,
    };
}

static const struct flag *find_flag(const char *argument, struct error *err)
{
    char name[64], names[1024];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    size_t used = 0;
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if ((start == argument + 2 && strcmp(flag->name, name) == 0) ||
            (strcmp(argument, "-h") == 0 && flag->offset == AT(help))) {
            return flag;
        }
        used += (size_t)snprintf(names + used, sizeof names - used, "%s ", flag->name);
    }
    error_set(err, ERROR_INVALID_ARGUMENT, "unknown flag '%s'; the nearest known one is '--%s'",
              argument, words_nearest(names, name).text);
    return NULL;
}

static bool set_value(const struct flag *flag, void *field, const char *value, struct error *err)
{
    if (flag->kind == FLAG_TEXT) {
        *(const char **)field = value;
        return true;
    }
    if (flag->kind == FLAG_CHOICE) {
        *(int *)field = words_find(flag->value, value);
        return *(int *)field >= 0 ||
               error_fail(err, ERROR_INVALID_ARGUMENT, "--%s must be %s, not '%s'", flag->name,
                          words_as_choice(flag->value).text, value);
    }
    char *end;
    double number = strtod(value, &end);
    bool whole = flag->kind == FLAG_WHOLE;
    if (end == value || *end || !(number >= flag->low && number <= flag->high) ||
        (whole && number != floor(number))) {
        return error_fail(err, ERROR_INVALID_ARGUMENT,
                          "--%s must be a %snumber from %.10g to %.10g, not '%s'", flag->name,
                          whole ? "whole " : "", flag->low, flag->high, value);
    }
    if (whole) {
        *(int *)field = (int)number;
    } else {
        *(double *)field = number;
    }
    return true;
}

// An arena is a file, of up to four times the limit that it serves.
static size_t fitting_mb(void)
{
    return machine_file_size() / 4 >> 20;
}

static void fit_limit(int *mb, int default_mb, const char *flag, struct limit_name *name)
{
    const char *cause = "";
    if ((size_t)*mb > fitting_mb()) {
        *mb = (int)fitting_mb();
        cause = ", lowered to fit ulimit -f";
    } else if (*mb == default_mb && usable_addresses() < machine_memory()) {
        cause = ", whose default follows ulimit -v";
    }
    snprintf(name->text, sizeof name->text, "%s%s", flag, cause);
}

bool options_parse(struct options *options, int count, char **arguments, struct error *err)
{
    const struct options defaults = *options = default_options();
    for (int i = 1; i < count; i++) {
        const struct flag *flag = find_flag(arguments[i], err);
        if (!flag) {
            return false;
        }
        void *field = (char *)options + flag->offset;
        const char *joined = strchr(arguments[i], '=');
        if (flag->kind == FLAG_SWITCH ? joined != NULL : !joined && i + 1 == count) {
            return error_fail(err, ERROR_INVALID_ARGUMENT, "--%s takes %s value", flag->name,
                              joined ? "no" : "a");
        }
        if (flag->kind == FLAG_SWITCH) {
            *(bool *)field = true;
        } else if (!set_value(flag, field, joined ? joined + 1 : arguments[++i], err)) {
            return false;
        }
    }
    fit_limit(&options->memory_mb, defaults.memory_mb, "--memory-mb", &options->memory_name);
    fit_limit(&options->reply_mb, defaults.reply_mb, "--reply-mb", &options->reply_name);
    fit_limit(&options->capture_mb, defaults.capture_mb, "--capture-mb", &options->capture_name);
    options->pool_mb = fmin(options->pool_mb, (double)fitting_mb());
    const char *needy = options->unrealcv_host        ? "host"
                        : options->unrealcv_dir       ? "dir"
                        : options->unrealcv_all_users ? "all-users"
                                                      : NULL;
    if (needy && options->unrealcv_port < 0) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "--unrealcv-%s needs --unrealcv-port",
                          needy);
    }
    if (!options->tls_cert != !options->tls_key) {
        return error_fail(err, ERROR_INVALID_ARGUMENT, "TLS needs both --tls-cert and --tls-key");
    }
    return !(options->token_file && options->allow_unauthenticated) ||
           error_fail(err, ERROR_INVALID_ARGUMENT,
                      "give --token-file or --allow-unauthenticated, not both");
}

static void print_default(const struct flag *flag, const struct options *defaults)
{
    const void *field = (const char *)defaults + flag->offset;
    if (flag->fallback) {
        printf(" (%s)", flag->fallback);
    } else if (flag->kind == FLAG_TEXT && *(const char *const *)field) {
        printf(" (%s)", *(const char *const *)field);
    } else if (flag->kind == FLAG_CHOICE) {
        printf(" (%s)", words_at(flag->value, *(const int *)field).text);
    } else if (flag->kind == FLAG_WHOLE && *(const int *)field >= 0) {
        printf(" (%d)", *(const int *)field);
    } else if (flag->kind == FLAG_NUMBER) {
        printf(" (%g)", *(const double *)field);
    }
}

static void print_wrapped(const char *text)
{
    enum { INDENT = 6, WIDTH = 80 };
    for (int column = WIDTH; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column + 1 + length > WIDTH) {
            column = INDENT - 1;
            printf("\n%*s", column, "");
        }
        column += printf(" %.*s", length, text);
        text += length;
    }
    putchar('\n');
}

void options_print_help(void)
{
    const struct options defaults = default_options();
    puts("usage: lenscast-server [FLAG...]\n\n"
         "Renders images and their labels for clients that connect over TCP.\n"
         "Each flag's default is in parentheses.");
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (flag->heading) {
            printf("\n%s:\n", flag->heading);
        }
        printf("  --%s", flag->name);
        if (flag->kind == FLAG_CHOICE) {
            printf(" [");
            for (const char *letter = flag->value; *letter; letter++) {
                putchar(*letter == ' ' ? '|' : *letter);
            }
            putchar(']');
        } else if (flag->value) {
            printf(" %s", flag->value);
        }
        print_default(flag, &defaults);
        print_wrapped(flag->help);
    }
}
