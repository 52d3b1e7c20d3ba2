/* A Redis or Valkey server of the test's own, on loopback and on a socket in its scratch folder. */
#ifndef CANON_TESTS_STORE_SERVER_H
#define CANON_TESTS_STORE_SERVER_H

#include "rig.h"

struct test_server {
    const char *program;
    pid_t pid; /* 0 while it is not running */
    int port;
};

extern struct test_server server;

/* As rig_setup(), with a running server as the rig's location if `server.program` is set. */
int server_setup(void **state);
int server_teardown(void **state);

#define server_test(test) cmocka_unit_test_setup_teardown(test, server_setup, server_teardown)

/* It starts empty, and on the same port as before. */
void server_start(void);
void server_stop(void);

/* Sends one inline command, and returns the start of the reply, until the next call. NULL if it is down. */
const char *server_say(const char *command);

#endif
