/* Redis or Valkey servers of the tests' own, on loopback. A test program's arguments say which:
 *
 *     (none)                 no server, so the tests use their folder
 *     PROGRAM                each test starts one, with a socket in its scratch folder too
 *     PROGRAM --tls FOLDER   the same over TLS, with cert.pem and key.pem, which are for 127.0.0.1
 *     --cluster FOLDER       the cluster of scripts/test-store, whose nodes have the sockets node0 and so on
 */
#ifndef CANON_TESTS_STORE_SERVER_H
#define CANON_TESTS_STORE_SERVER_H

#include "rig.h"

enum {
    PRIMARIES = 3,
    NODES = PRIMARIES + 1 /* the last is a replica of the first */
};

struct test_server {
    const char *program, *certificates, *cluster;
    const char *scheme;
    pid_t pid; /* 0 while it is not running */
    int port;
};

extern struct test_server server;

void server_read_arguments(int argc, char **argv);

/* As rig_setup(), with an empty server or cluster as the rig's location. */
int server_setup(void **state);
int server_teardown(void **state);

#define server_test(test) cmocka_unit_test_setup_teardown(test, server_setup, server_teardown)

/* It starts empty, and on the same port as before. */
void server_start(void);
void server_stop(void);

/* Starts another, whose socket has this name in the scratch folder. The caller kills it. */
pid_t server_start_another(const char *socket_name, int port);

/* Each sends one inline command, and returns the start of the reply, until the next call. NULL if it is down.
 */
const char *server_say(const char *command);
const char *server_say_at(const char *socket_path, const char *command);
__attribute__((format(printf, 2, 3))) const char *node_say(int node, const char *format, ...);

int node_port(int node);

/* Returns a socket that listens on 127.0.0.1. */
int listen_on_loopback(int *out_port);
int find_free_port(void);

#endif
