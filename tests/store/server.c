#include "server.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_server server;

static int find_free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(fd, (struct sockaddr *)&address, size) == 0 &&
            getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    close(fd);
    return ntohs(address.sin_port);
}

static void run_server(int port)
{
    char text[16];
    snprintf(text, sizeof text, "%d", port);
    execlp(server.program, server.program, "--bind", "127.0.0.1", "--port", text, "--unixsocket",
           scratch_path("socket").text, "--dir", rig.scratch, "--save", "", "--logfile", "log", NULL);
    give_up(__FILE__, __LINE__, "starting the server");
}

const char *server_say(const char *command)
{
    static char reply[16384];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", rig.scratch);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    ssize_t size =
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && dprintf(fd, "%s\r\n", command) > 0
            ? read(fd, reply, sizeof reply - 1)
            : 0;
    close(fd);
    reply[size > 0 ? size : 0] = '\0';
    return size > 0 ? reply : NULL;
}

void server_start(void)
{
    server.pid = start_child(run_server, server.port);
    while (!server_say("PING")) {
        REQUIRE(waitpid(server.pid, NULL, WNOHANG) == 0);
        usleep(2000);
    }
}

void server_stop(void)
{
    if (server.pid)
        kill_child(server.pid);
    server.pid = 0;
}

int server_setup(void **state)
{
    int status = rig_setup(state);
    if (status == 0 && server.program) {
        server.port = find_free_port();
        server_start();
        snprintf(rig.location, sizeof rig.location, "redis://127.0.0.1:%d", server.port);
    }
    return status;
}

int server_teardown(void **state)
{
    server_stop();
    return rig_teardown(state);
}
