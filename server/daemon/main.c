#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/machine.h"
#include "daemon/server.h"

enum { EXIT_USAGE = 2 };

static int complain(int status, const char *message)
{
    fprintf(stderr, "lenscast-server: %s\n", message);
    return status;
}

static void prepare_process(void)
{
    // libuv aborts on closing a descriptor below 3, and log lines would go into whatever took 2.
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDWR);
        }
    }
    signal(SIGPIPE, SIG_IGN);
    // Imports block some of libuv's threads, and the rest must stay free for parsing.
    setenv("UV_THREADPOOL_SIZE", "8", 1);
    // Uploads come and go in large blocks, which the allocator would otherwise learn to keep.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20); // Or each large step would fault its buffers in afresh.
    if (machine_address_space() != SIZE_MAX) {
        mallopt(M_ARENA_MAX, 1); // Each thread would reserve 64 MB of addresses.
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int count, char **arguments)
{
    struct options options;
    struct error err;
    signal(SIGXFSZ, SIG_IGN); // So that it is a failed write, like a full disk.
    if (!options_parse(&options, count, arguments, &err)) {
        return complain(EXIT_USAGE, err.message);
    }
    if (options.help) {
        options_print_help();
        return EXIT_SUCCESS;
    }
    if (options.version) {
        puts("lenscast-server " LENSCAST_VERSION);
        return EXIT_SUCCESS;
    }
    char *worker = machine_find_program("lenscast-worker");
    if (!worker) {
        return complain(EXIT_FAILURE, "lenscast-worker is not installed beside this program");
    }
    bool ok = false;
    if (options.list_devices) {
        execl(worker, worker, "list", NULL);
        error_set(&err, ERROR_INTERNAL, "cannot run %s: %s", worker, strerror(errno));
    } else if (sodium_init() < 0) {
        error_set(&err, ERROR_INTERNAL, "libsodium cannot start");
    } else {
        log_set_level(options.log_level);
        prepare_process();
        ok = server_run(&options, worker, &err);
    }
    free(worker);
    return ok ? EXIT_SUCCESS : complain(EXIT_FAILURE, err.message);
}
