#include "connection.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    CHUNK_BYTES = 16 << 10,
    SMALL_REPLY_BYTES = 4 << 10,
    NS_PER_BYTE = 1000 /* a transfer that keeps up 1 MB/s is not late */
};

static canon_status await(const struct connection *connection, short events, uint64_t deadline,
                          canon_error *error)
{
    /* The last look comes after the deadline, so a process that was itself stopped does not blame the server.
     */
    for (bool is_late = false; !is_late;) {
        uint64_t now = store_monotonic_ns();
        is_late = now >= deadline;
        uint64_t ms = is_late ? 0 : (deadline - now) / MILLISECOND + 1;
        int ready =
            poll(&(struct pollfd){connection->socket.fd, events, 0}, 1, ms > INT_MAX ? INT_MAX : (int)ms);
        if (ready > 0)
            return CANON_OK;
        if (ready < 0 && errno != EINTR)
            return store_fail_errno(error, "wait for the server");
    }
    return store_fail(error, CANON_TIMED_OUT, "the server did not answer within %g s",
                      (double)connection->timeout_ns / (double)SECOND);
}

/* Progress earns time, up to one timeout ahead. */
static void extend(const struct connection *connection, uint64_t *deadline, size_t bytes)
{
    uint64_t latest = store_deadline(connection->timeout_ns), earned = (uint64_t)bytes * NS_PER_BYTE;
    *deadline = latest - *deadline < earned ? latest : *deadline + earned;
}

static canon_status send_all(struct connection *connection, const char *data, size_t size, uint64_t *deadline,
                             canon_error *error)
{
    canon_status status = CANON_OK;
    while (size && status == CANON_OK) {
        ssize_t sent = send(connection->socket.fd, data, size, MSG_NOSIGNAL);
        if (sent < 0) {
            status = errno == EAGAIN ? await(connection, POLLOUT, *deadline, error)
                                     : store_fail_errno(error, "write to the server");
            continue;
        }
        data += sent;
        size -= (size_t)sent;
        extend(connection, deadline, (size_t)sent);
    }
    return status;
}

static canon_status receive(struct connection *connection, redisReader *reader, uint64_t max_bytes,
                            uint64_t deadline, void **out_reply, canon_error *error)
{
    char chunk[CHUNK_BYTES];
    for (uint64_t received = 0; !*out_reply;) {
        if (received > max_bytes + SMALL_REPLY_BYTES)
            return store_fail(error, CANON_LIMIT, "the server's reply is too large");
        canon_status status = await(connection, POLLIN, deadline, error);
        if (status != CANON_OK)
            return status;
        ssize_t got = recv(connection->socket.fd, chunk, sizeof chunk, 0);
        if (got < 0 && errno == EAGAIN)
            continue;
        if (got < 0)
            return store_fail_errno(error, "read from the server");
        if (got == 0)
            return store_fail(error, CANON_IO_ERROR, "the server closed the connection");
        received += (size_t)got;
        extend(connection, &deadline, (size_t)got);
        if (redisReaderFeed(reader, chunk, (size_t)got) != REDIS_OK ||
            redisReaderGetReply(reader, out_reply) != REDIS_OK)
            return store_fail(error, CANON_IO_ERROR, "cannot read the server's reply: %s", reader->errstr);
    }
    return CANON_OK;
}

canon_status connection_ask(struct connection *connection, const struct request *request,
                            redisReply **out_reply, canon_error *error)
{
    const char *words[MAX_WORDS];
    size_t sizes[MAX_WORDS];
    int count = 0;
    for (; count < MAX_WORDS && request->words[count].data; count++) {
        words[count] = request->words[count].data;
        sizes[count] = request->words[count].size;
    }
    *out_reply = NULL;
    char *command = NULL;
    long long size = redisFormatCommandArgv(&command, count, words, sizes);
    if (size < 0)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    uint64_t deadline = store_deadline(connection->timeout_ns);
    canon_status status = send_all(connection, command, (size_t)size, &deadline, error);
    redisFreeCommand(command);
    if (status != CANON_OK)
        return status;
    /* One for each reply: a reader keeps its buffer, which would leave an idle connection with a whole entry.
     */
    redisReader *reader = redisReaderCreate();
    if (!reader)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    void *reply = NULL;
    status = receive(connection, reader, request->max_bytes, deadline, &reply, error);
    redisReaderFree(reader);
    *out_reply = reply;
    return status;
}

static int make_socket(const void *address)
{
    return socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
                  0);
}

static canon_status connect_to(struct connection *connection, const struct sockaddr *address, socklen_t size,
                               canon_error *error)
{
    descriptor_close(&connection->socket);
    if (!descriptor_open(&connection->socket, make_socket, address))
        return store_fail_errno(error, "make a socket");
    int fd = connection->socket.fd;
    if (address->sa_family != AF_UNIX) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    }
    if (connect(fd, address, size) == 0)
        return CANON_OK;
    if (errno != EINPROGRESS)
        return store_fail_errno(error, "connect");
    canon_status status = await(connection, POLLOUT, store_deadline(connection->timeout_ns), error);
    int code = 0;
    if (status == CANON_OK && getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code}) == 0 &&
        code) {
        errno = code;
        status = store_fail_errno(error, "connect");
    }
    return status;
}

static canon_status connect_to_url(struct connection *connection, const struct server_url *url,
                                   canon_error *error)
{
    if (url->is_unix) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        memcpy(address.sun_path, url->address, sizeof address.sun_path);
        return connect_to(connection, (const struct sockaddr *)&address, sizeof address, error);
    }
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *addresses;
    int code = getaddrinfo(url->address, url->port, &hints, &addresses);
    if (code)
        return store_fail(error, CANON_IO_ERROR, "cannot find the host: %s", gai_strerror(code));
    canon_status status = CANON_IO_ERROR;
    for (const struct addrinfo *each = addresses; each && status != CANON_OK; each = each->ai_next)
        status = connect_to(connection, each->ai_addr, each->ai_addrlen, error);
    freeaddrinfo(addresses);
    return status;
}

/* The server's refusal may quote the request, so it is not passed on. */
static canon_status demand(struct connection *connection, const struct request *request, const char *what,
                           canon_error *error)
{
    redisReply *reply;
    canon_status status = connection_ask(connection, request, &reply, error);
    if (!reply)
        return status;
    if (reply->type != REDIS_REPLY_STATUS)
        status = store_fail(error, CANON_IO_ERROR, "the server refused %s", what);
    freeReplyObject(reply);
    return status;
}

canon_status connection_open(struct connection *connection, const struct server_url *url, uint64_t timeout_ns,
                             canon_error *error)
{
    *connection = (struct connection){.socket.fd = -1, .timeout_ns = timeout_ns};
    canon_status status = connect_to_url(connection, url, error);
    if (status == CANON_OK && url->has_password) {
        struct request login = {.words = {canon_text("AUTH"), canon_text(url->user)}};
        login.words[url->user[0] ? 2 : 1] = canon_text(url->password);
        status = demand(connection, &login, "the user or the password", error);
    }
    if (status == CANON_OK && url->database[0]) {
        struct request select = {.words = {canon_text("SELECT"), canon_text(url->database)}};
        status = demand(connection, &select, "the database, or wants a password", error);
    }
    return status;
}

void connection_close(struct connection *connection)
{
    /* Closing is not enough while a process that is being spawned still has a copy. */
    if (connection->socket.fd >= 0)
        shutdown(connection->socket.fd, SHUT_RDWR);
    descriptor_close(&connection->socket);
}

bool connection_is_alive(const struct connection *connection)
{
    int fd = connection->socket.fd;
    return fd >= 0 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 0;
}
