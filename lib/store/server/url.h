/* The address of a server. No message about one repeats any part of it, since any part may be a password. */
#ifndef CANON_LIB_STORE_URL_H
#define CANON_LIB_STORE_URL_H

#include "../support.h"

struct server_url {
    bool is_unix;
    char address[256]; /* a host, or the path of a socket */
    char port[8];
    char database[12]; /* empty for the default */
    char user[256];    /* empty for the default */
    char password[1024];
    bool has_password;
};

canon_status server_url_parse(const char *text, struct server_url *out, canon_error *error);

/* Without the user and the password. */
void server_url_print(const struct server_url *url, char *out, size_t size);

#endif
