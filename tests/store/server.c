#include "server.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_server server;
static const char *starting_socket;

void server_read_arguments(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--cluster") == 0)
        server.cluster = argv[2];
    else if (argc > 1)
        server.program = argv[1];
    if (argc == 4 && strcmp(argv[2], "--tls") == 0)
        server.certificates = argv[3];
    REQUIRE(argc <= 2 || server.cluster || server.certificates);
    server.scheme = server.cluster || server.certificates ? "rediss" : "redis";
}

int listen_on_loopback(int *out_port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, 16) == 0 &&
            getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *out_port = ntohs(address.sin_port);
    return fd;
}

int find_free_port(void)
{
    int port;
    close(listen_on_loopback(&port));
    return port;
}

static void run_server(int port)
{
    char text[16];
    snprintf(text, sizeof text, "%d", port);
    struct path socket_path = scratch_path(starting_socket), certificate, key;
    const char *folder = server.certificates;
    snprintf(certificate.text, sizeof certificate.text, "%s/cert.pem", folder ? folder : "");
    snprintf(key.text, sizeof key.text, "%s/key.pem", folder ? folder : "");
    /* Without TLS the list ends early. */
    execlp(server.program, server.program, "--bind", "127.0.0.1", "--unixsocket", socket_path.text, "--dir",
           rig.scratch, "--save", "", "--logfile", "log", "--port", folder ? "0" : text,
           folder ? "--tls-port" : NULL, text, "--tls-cert-file", certificate.text, "--tls-key-file",
           key.text, "--tls-ca-cert-file", certificate.text, "--tls-auth-clients", "no", NULL);
    give_up(__FILE__, __LINE__, "starting the server");
}

const char *server_say_at(const char *socket_path, const char *command)
{
    static char reply[16384];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    REQUIRE(strlen(socket_path) < sizeof address.sun_path);
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    ssize_t size =
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && dprintf(fd, "%s\r\n", command) > 0
            ? read(fd, reply, sizeof reply - 1)
            : 0;
    close(fd);
    reply[size > 0 ? size : 0] = '\0';
    return size > 0 ? reply : NULL;
}

const char *server_say(const char *command)
{
    return server_say_at(scratch_path("socket").text, command);
}

const char *node_say(int node, const char *format, ...)
{
    char command[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/node%d", server.cluster, node);
    return server_say_at(path.text, command);
}

int node_port(int node)
{
    const char *reply = node_say(node, "CONFIG GET tls-port");
    REQUIRE(reply);
    return (int)strtol(strchr(strrchr(reply, '$'), '\n'), NULL, 10);
}

pid_t server_start_another(const char *socket_name, int port)
{
    starting_socket = socket_name;
    pid_t pid = start_child(run_server, port);
    while (!server_say_at(scratch_path(socket_name).text, "PING")) {
        REQUIRE(waitpid(pid, NULL, WNOHANG) == 0);
        usleep(2000);
    }
    return pid;
}

void server_start(void)
{
    server.pid = server_start_another("socket", server.port);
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
    if (status != 0 || (!server.program && !server.cluster))
        return status;
    for (int node = 0; server.cluster && node < PRIMARIES; node++)
        node_say(node, "FLUSHALL");
    server.port = server.cluster ? node_port(0) : find_free_port();
    if (server.program)
        server_start();
    snprintf(rig.location, sizeof rig.location, "%s://127.0.0.1:%d", server.scheme, server.port);
    return 0;
}

int server_teardown(void **state)
{
    server_stop();
    return rig_teardown(state);
}
