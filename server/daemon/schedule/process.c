#include "daemon/schedule/process.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/machine.h"
#include "core/base/memory.h"
#include "core/base/words.h"

enum { LINE_BYTES = 1000, INBOX_BYTES = 64 << 10 };

struct process {
    const struct process_events *events;
    void *context;
    uv_process_t child;
    uv_pipe_t socket, errors;
    int open_handles;
    bool ready;

    char inbox[INBOX_BYTES];
    size_t first, end; // What is still to be handled of it.
    struct report report;
    uint8_t *truth; // While that of the report is arriving.
    size_t truth_received;
    ARRAY(char) outbox;
    bool corked;

    char piece[256], line[LINE_BYTES], last_line[LINE_BYTES];
    size_t line_length;
};

static void on_closed(uv_handle_t *handle)
{
    struct process *process = handle->data;
    if (--process->open_handles == 0) {
        free(process->truth);
        free(process->outbox.items);
        free(process);
    }
}

static void close_handles(struct process *process)
{
    uv_close((uv_handle_t *)&process->child, on_closed);
    uv_close((uv_handle_t *)&process->socket, on_closed);
    uv_close((uv_handle_t *)&process->errors, on_closed);
}

static size_t truth_left(const struct process *process)
{
    return process->report.objects_size + process->report.files_size - process->truth_received;
}

static void on_message_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct process *process = handle->data;
    *buffer = process->truth ? uv_buf_init((char *)process->truth + process->truth_received,
                                           (unsigned)MIN(truth_left(process), INT32_MAX))
                             : uv_buf_init(process->inbox + process->end,
                                           (unsigned)(INBOX_BYTES - process->end));
}

static bool take(struct process *process, void *message, size_t size)
{
    if (process->end - process->first < size) {
        return false;
    }
    memcpy(message, process->inbox + process->first, size);
    process->first += size;
    return true;
}

// With as much of its truth as has come.
static bool take_report(struct process *process)
{
    struct report *report = &process->report;
    if (!take(process, report, REPORT_HEAD_BYTES)) {
        return false;
    }
    char *rest = (char *)report + REPORT_HEAD_BYTES;
    if (!report->whole) {
        memset(rest, 0, sizeof *report - REPORT_HEAD_BYTES);
    } else if (!take(process, rest, sizeof *report - REPORT_HEAD_BYTES)) {
        process->first -= REPORT_HEAD_BYTES;
        return false;
    }
    process->truth_received = 0;
    if (report->objects_size > 0) {
        process->truth = memory_resize(NULL, truth_left(process), 1);
        process->truth_received = MIN(truth_left(process), process->end - process->first);
        take(process, process->truth, process->truth_received);
    }
    return true;
}

static void on_message(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    (void)buffer;
    struct process *process = stream->data;
    if (count < 0) {
        uv_read_stop(stream);
        return;
    }
    *(process->truth ? &process->truth_received : &process->end) += (size_t)count;
    struct device_info device;
    if (!process->ready && take(process, &device, sizeof device)) {
        process->ready = true;
        process->events->ready(process->context, &device);
    }
    while (process->ready && (process->truth || take_report(process)) && truth_left(process) == 0) {
        process->corked = process->first < process->end;
        process->report.truth = process->truth;
        process->events->reported(process->context, &process->report);
        free(process->truth);
        process->truth = NULL;
    }
    process->end -= process->first;
    memmove(process->inbox, process->inbox + process->first, process->end);
    process->first = 0;
    process->corked = false;
    process_flush(process);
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
    process->events->exited(process->context, why, signal != 0);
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
    const char *arguments[] = {
        params->program,     params->device,
        culling.text,        params->first ? "first" : params->background ? "background" : "lane",
        params->gpu_failure, NULL};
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
    free(write->data);
    free(write);
}

void process_send(struct process *process, const struct order *order)
{
    ARRAY_APPEND(process->outbox, order, sizeof *order);
    if (order->job.tables) {
        ARRAY_APPEND(process->outbox, order->job.tables, sizeof *order->job.tables);
    }
}

void process_flush(struct process *process)
{
    if (process->corked || process->outbox.count == 0) {
        return;
    }
    uv_buf_t buffer = uv_buf_init(process->outbox.items, (unsigned)process->outbox.count);
    uv_write_t *write = memory_zeroed(1, sizeof *write);
    write->data = buffer.base;
    memset(&process->outbox, 0, sizeof process->outbox);
    if (uv_write(write, (uv_stream_t *)&process->socket, &buffer, 1, on_sent) != 0) {
        on_sent(write, 0);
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
