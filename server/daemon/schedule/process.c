#include "daemon/schedule/process.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/machine.h"
#include "core/base/memory.h"
#include "core/base/words.h"

enum { LINE_BYTES = 1000 };

struct process {
    const struct process_events *events;
    void *context;
    uv_process_t child;
    uv_pipe_t socket, errors;
    int open_handles;
    bool ready;

    union {
        struct device_info device;
        struct report report;
    } incoming;
    uint8_t *truth; // While that of the report is arriving.
    size_t received;
    char piece[256], line[LINE_BYTES], last_line[LINE_BYTES];
    size_t line_length;
};

struct sent_order {
    uv_write_t write;
    struct order order;
    struct job_tables tables[]; // One, or none.
};

static void on_closed(uv_handle_t *handle)
{
    struct process *process = handle->data;
    if (--process->open_handles == 0) {
        free(process->truth);
        free(process);
    }
}

static void close_handles(struct process *process)
{
    uv_close((uv_handle_t *)&process->child, on_closed);
    uv_close((uv_handle_t *)&process->socket, on_closed);
    uv_close((uv_handle_t *)&process->errors, on_closed);
}

static size_t expected_bytes(const struct process *process)
{
    const struct report *report = &process->incoming.report;
    if (!process->ready) {
        return sizeof(struct device_info);
    }
    if (process->truth) {
        return report->objects_size + report->files_size;
    }
    return process->received >= REPORT_HEAD_BYTES && report->whole ? sizeof *report
                                                                   : REPORT_HEAD_BYTES;
}

static void on_message_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct process *process = handle->data;
    char *start = process->truth ? (char *)process->truth : (char *)&process->incoming;
    *buffer = uv_buf_init(start + process->received,
                          (unsigned)MIN(expected_bytes(process) - process->received, INT32_MAX));
}

static void on_message(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    (void)buffer;
    struct process *process = stream->data;
    if (count < 0) {
        uv_read_stop(stream);
        return;
    }
    process->received += (size_t)count;
    if (process->received < expected_bytes(process)) {
        return;
    }
    process->received = 0;
    struct report *report = &process->incoming.report;
    if (process->ready && !report->whole) {
        memset((char *)report + REPORT_HEAD_BYTES, 0, sizeof *report - REPORT_HEAD_BYTES);
    }
    if (process->ready && !process->truth && report->objects_size > 0) {
        process->truth = memory_resize(NULL, report->objects_size + report->files_size, 1);
    } else if (process->ready) {
        report->truth = process->truth;
        process->events->reported(process->context, report);
        free(process->truth);
        process->truth = NULL;
    } else {
        process->ready = true;
        process->events->ready(process->context, &process->incoming.device);
    }
}

// Drivers chatter while they probe devices, so of a worker's start only the last line matters.
static void take_errors(struct process *process, ssize_t count)
{
    for (ssize_t i = 0; i < count; i++) {
        char c = process->piece[i];
        if (c != '\n' && process->line_length + 1 < LINE_BYTES) {
            process->line[process->line_length++] = c;
        } else if (c == '\n' && process->line_length > 0) {
            process->line[process->line_length] = '\0';
            process->line_length = 0;
            memcpy(process->last_line, process->line, LINE_BYTES);
            log_line(process->ready ? LOG_WARNING : LOG_DEBUG, "worker %d: %s", process->child.pid,
                     process->line);
        }
    }
}

static void on_errors_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct process *process = handle->data;
    *buffer = uv_buf_init(process->piece, sizeof process->piece);
}

static void on_errors(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    (void)buffer;
    if (count < 0) {
        uv_read_stop(stream);
    }
    take_errors(stream->data, count);
}

static void on_exit_of(uv_process_t *child, int64_t status, int signal)
{
    struct process *process = child->data;
    uv_os_fd_t fd;
    ssize_t count;
    while (uv_fileno((uv_handle_t *)&process->errors, &fd) == 0 &&
           (count = read(fd, process->piece, sizeof process->piece)) > 0) {
        take_errors(process, count);
    }
    char why[LINE_BYTES + 200 + sizeof(struct machine_note)];
    if (signal != 0) {
        snprintf(why, sizeof why, "the worker died of signal %d", signal);
    } else if (!process->ready && process->last_line[0]) {
        snprintf(why, sizeof why, "%s", process->last_line);
    } else {
        snprintf(why, sizeof why, "the worker exited with status %d", (int)status);
    }
    snprintf(why + strlen(why), sizeof why - strlen(why), "%s", machine_limit_note().text);
    close_handles(process);
    process->events->exited(process->context, why);
}

struct process *process_start(const struct process_params *params, struct error *err)
{
    struct process *process = memory_zeroed(1, sizeof *process);
    process->events = params->events;
    process->context = params->context;
    process->open_handles = 3;
    uv_pipe_init(params->loop, &process->socket, 0);
    uv_pipe_init(params->loop, &process->errors, 0);
    process->child.data = process->socket.data = process->errors.data = process;

    uv_stdio_container_t descriptors[] = {
        [STDERR_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                           {.stream = (uv_stream_t *)&process->errors}},
        [WORKER_SOCKET_FD] = {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                              {.stream = (uv_stream_t *)&process->socket}},
        [WORKER_WORLDS_FD] = {UV_INHERIT_FD, {.fd = params->worlds_fd}},
        [WORKER_FRAMES_FD] = {UV_INHERIT_FD, {.fd = params->frames_fd}},
    };
    struct word culling = words_at(CULLING_NAMES, params->culling);
    const char *arguments[] = {params->program, params->device, culling.text,
                               params->background ? "background" : "lane", NULL};
    uv_process_options_t options = {.exit_cb = on_exit_of,
                                    .file = params->program,
                                    .args = (char **)arguments,
                                    .stdio_count = COUNT_OF(descriptors),
                                    .stdio = descriptors};
    int failure = uv_spawn(params->loop, &process->child, &options);
    if (failure) {
        error_set(err, ERROR_RENDER_FAILED, "cannot start %s: %s", params->program,
                  uv_strerror(failure));
        close_handles(process);
        return NULL;
    }
    uv_read_start((uv_stream_t *)&process->socket, on_message_room, on_message);
    uv_read_start((uv_stream_t *)&process->errors, on_errors_room, on_errors);
    return process;
}

int process_id(const struct process *process)
{
    return process->child.pid;
}

static void on_sent(uv_write_t *write, int status)
{
    (void)status; // A worker that cannot be written to has died, and its exit follows.
    free(write);
}

void process_send(struct process *process, const struct order *order)
{
    _Static_assert(sizeof(struct sent_order) == offsetof(struct sent_order, order) + sizeof *order,
                   "the tables follow the order directly");
    size_t tables_size = order->job.tables ? sizeof(struct job_tables) : 0;
    struct sent_order *sent = memory_resize(NULL, sizeof *sent + tables_size, 1);
    sent->order = *order;
    if (order->job.tables) {
        *sent->tables = *order->job.tables;
    }
    uv_buf_t buffer = uv_buf_init((char *)&sent->order, (unsigned)(sizeof *order + tables_size));
    if (uv_write(&sent->write, (uv_stream_t *)&process->socket, &buffer, 1, on_sent) != 0) {
        free(sent);
    }
}

void process_dismiss(struct process *process)
{
    uv_os_fd_t fd;
    if (uv_fileno((uv_handle_t *)&process->socket, &fd) == 0) {
        shutdown(fd, SHUT_WR);
    }
}

void process_kill(struct process *process)
{
    uv_process_kill(&process->child, SIGKILL);
}
