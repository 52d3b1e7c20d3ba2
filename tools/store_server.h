/* `canon store stats URL`: whether a store can use a server, and why not. */
#ifndef CANON_TOOLS_STORE_SERVER_H
#define CANON_TOOLS_STORE_SERVER_H

#include "command.h"

/* Saves a small entry that soon expires, loads it, and prints how that went. */
enum exit_status store_try_server(canon_context *context, const char *url);

#endif
