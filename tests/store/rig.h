/* What the tests of the store share: hosts that build numbered values, and the processes that run them. */
#ifndef CANON_TESTS_STORE_RIG_H
#define CANON_TESTS_STORE_RIG_H

#include <limits.h>
#include <sys/types.h>

#include <canon/store.h>

#include "support/data.h"

#define MILLISECONDS(count) ((count)*UINT64_C(1000000))

/* A test with a folder and a board of its own. It fails if it leaves memory or a descriptor behind. */
#define store_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

enum {
    COUNTED_KEYS = 128,
    VALUE_BYTES = 1000, /* so an entry takes one block of a folder */
    BLOCK = 4096
};

/* In memory that all processes of a test share. */
struct board {
    atomic_uint builds, builds_of[COUNTED_KEYS];
    atomic_uint arrived, released, waiting; /* for gates */
};

struct rig {
    canon_context *context;
    struct ledger *ledger;
    struct board *board;
    char scratch[64];   /* a folder that is removed afterwards */
    char folder[128];   /* within it, and not yet made */
    char location[256]; /* what hosts use by default: the folder, unless the test has a server */
};

extern struct rig rig;

/* Where the scratch folders are made. */
extern const char *scratch_parent;

int rig_setup(void **state);
int rig_teardown(void **state);

/* A program with a cache and a store. Zero it, set what differs, and open it. */
struct host {
    const char *salt, *type;
    canon_store_layer layers[3]; /* up to the last with a location or a backend, and at least the first */
    bool has_default_place;      /* for the first, rather than the rig's location */
    uint64_t wait_ns, max_entry_bytes;
    size_t value_bytes;
    canon_result made; /* what its builder says of each value */
    canon_status build_status, dump_status, load_status;
    void (*in_build)(struct host *host);
    void (*in_load)(struct host *host);

    canon_cache *cache;
    canon_store *store;
    atomic_uint builds, loader_calls;
    atomic_uint events[CANON_EVENT_STORE_ERROR - CANON_EVENT_STORE + 1];
    bool is_threaded;       /* the rest is then not recorded */
    canon_result loaded;    /* as its loader last got it */
    canon_event last_event; /* of the store's, without its pointers */
    canon_error last_message;
};

#define EVENTS(host, kind) ((host)->events[CANON_EVENT_STORE_##kind - CANON_EVENT_STORE])

struct request {
    canon_attr attr;
    canon_key key;
};

const canon_key *key_of(struct request *request, int number);
canon_status host_build(void *host, const canon_key *key, canon_result *result, canon_error *error);
bool value_is_right(const struct host *host, const void *value, int number);

/* None of these asserts, so that child processes can use them. */
canon_store_options host_options(struct host *host);
void host_open(struct host *host);
void host_close(struct host *host);
canon_store_stats host_stats(const struct host *host);

/* Looks the key up as a new process would, past the memory. True if that gave the right value. */
bool host_get(struct host *host, int number);
bool host_get_range(struct host *host, int first, int count);

/* Begins a miss, and asserts that no layer has the key. */
canon_store_lease *host_take_lease(struct host *host, int number);

/* In a child process, ends it with a message. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
_Noreturn void give_up(const char *file, int line, const char *condition);

/* Runs `run` in a child process, which dies with this one. */
pid_t start_child(void (*run)(int argument), int argument);
void finish_child(pid_t child);
void kill_child(pid_t child);

/* A gate between processes. It gives up after two minutes. */
void await_count(const atomic_uint *counter, unsigned count);

/* For `in_build`: adds to the board's `arrived`, and waits for its `released`. */
void arrive_and_wait(struct host *host);

/* Looks a key up, and stays in its builder until the board's `released`. Returns once it is there. */
pid_t start_held_builder(int number);

/* Looks a key up. Returns once it has found that another process is building it. */
pid_t start_waiter(int number);

struct path {
    char text[512];
};

struct path scratch_path(const char *name);

/* Where a host with the default salt keeps a key, in the test's folder. */
struct path entry_path(int number);

struct census {
    unsigned entries, parts;
    uint64_t bytes; /* of the entries, parts and subfolders, in whole blocks */
};

struct census take_census(const char *folder);
unsigned permissions(const char *path);
void write_file(const char *path, const void *data, size_t size);
void remove_tree(const char *path);
uint64_t now_ns(void);
unsigned count_descriptors(void);

#endif
