#include "trust.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>

enum {
    RECORD_BYTES = 4096 /* of a user or a group; a group that needs more has other members */
};

/* A group's record lists no user whose main group it is. getpwent() would move the host's place in the list.
 */
static bool is_main_group_of_another(gid_t group, uid_t user)
{
    FILE *users = fopen("/etc/passwd", "re");
    if (!users)
        return errno != ENOENT;
    bool is_found = false;
    for (char line[RECORD_BYTES]; !is_found && fgets(line, sizeof line, users);) {
        char *field = strchr(line, ':'), *end = NULL;
        field = field ? strchr(field + 1, ':') : NULL;
        if (field && strtoul(field + 1, &end, 10) != user && *end == ':')
            is_found = strtoul(end + 1, NULL, 10) == group;
    }
    fclose(users);
    return is_found;
}

/* A directory service need not list a group's members, so the group must also be named after its user. */
static bool is_users_own_group(gid_t group_id, uid_t user_id)
{
    char user_text[RECORD_BYTES], group_text[RECORD_BYTES];
    struct passwd user_record, *user = NULL;
    struct group group_record, *group = NULL;
    if (getpwuid_r(user_id, &user_record, user_text, sizeof user_text, &user) != 0 ||
        getgrgid_r(group_id, &group_record, group_text, sizeof group_text, &group) != 0)
        return false;
    /* A container often has no record of either. */
    bool is_named_alike = user && group ? strcmp(user->pw_name, group->gr_name) == 0 : group_id == user_id;
    for (char **member = group ? group->gr_mem : NULL; member && *member; member++)
        if (!user || strcmp(*member, user->pw_name) != 0)
            return false;
    return is_named_alike && !is_main_group_of_another(group_id, user_id);
}

static bool is_group_trusted(int folder, const struct stat *status, trusted_group *memory)
{
    /* With an access list, the group's bits stand for all the users and groups in it. */
    if (fgetxattr(folder, "system.posix_acl_access", NULL, 0) > 0)
        return false;
    uint64_t pair = ~((uint64_t)status->st_uid << 32 | status->st_gid);
    if (*memory != pair && !is_users_own_group(status->st_gid, status->st_uid))
        return false;
    *memory = pair;
    return true;
}

canon_status trust_check(int folder, const struct stat *status, trusted_group *memory, canon_error *error)
{
    if (status->st_uid != geteuid() && status->st_uid != 0)
        return store_fail(error, CANON_IO_ERROR, "refused, since user %u owns it; set `shared` to trust it",
                          (unsigned)status->st_uid);
    if ((status->st_mode & S_IWOTH) ||
        ((status->st_mode & S_IWGRP) && !is_group_trusted(folder, status, memory)))
        return store_fail(error, CANON_IO_ERROR,
                          "refused, since other users may write to it; run chmod go-w, or set `shared`");
    return CANON_OK;
}

/* The nearest folder above a path that exists. */
struct ancestor {
    char path[PATH_MAX];
    size_t size; /* of its path, and 0 for the root */
    struct stat status;
};

static canon_status find_ancestor(const struct folder_plan *plan, struct ancestor *out, canon_error *error)
{
    snprintf(out->path, sizeof out->path, "%s", plan->path);
    for (;;) {
        out->size = (size_t)(strrchr(out->path, '/') - out->path);
        out->path[out->size ? out->size : 1] = '\0';
        if (SYS(stat(out->path, &out->status)) == 0)
            break;
        if (errno != ENOENT || out->size == 0)
            return store_fail_errno(error, "make the folder");
    }
    /* As under sudo -E. The user could not enter what root made there. */
    if (plan->is_in_home && !plan->is_shared && geteuid() == 0 && out->status.st_uid != 0)
        return store_fail(error, CANON_IO_ERROR,
                          "root makes no folder in the home of user %u; use sudo -H, or set CANON_STORE",
                          (unsigned)out->status.st_uid);
    return CANON_OK;
}

canon_status trust_check_making(const struct folder_plan *plan, canon_error *error)
{
    struct ancestor ancestor;
    canon_status status = find_ancestor(plan, &ancestor, error);
    if (status == CANON_OK && faccessat(AT_FDCWD, ancestor.path, W_OK | X_OK, AT_EACCESS) != 0)
        status = store_fail_errno(error, "make the folder");
    return status;
}

/* A folder such as /tmp is open to all, and is shared with nobody. */
static struct sharing sharing_under(const struct stat *above)
{
    bool is_public = (above->st_mode & S_ISVTX) && (above->st_mode & S_IWOTH);
    return (above->st_mode & S_IWGRP) && !is_public ? sharing_of(above) : (struct sharing){0};
}

static bool make_one_folder(const char *path, struct sharing sharing)
{
    char draft[PATH_MAX];
    if (sharing.mode &&
        snprintf(draft, sizeof draft, "%s.%d" PART_SUFFIX, path, (int)getpid()) < (int)sizeof draft &&
        file_make_shared_folder(AT_FDCWD, draft, path, sharing))
        return true;
    return SYS(mkdir(path, S_IRWXU)) == 0 || errno == EEXIST;
}

canon_status trust_make_folder(const struct folder_plan *plan, canon_error *error)
{
    struct ancestor ancestor;
    canon_status status = find_ancestor(plan, &ancestor, error);
    if (status != CANON_OK)
        return status;
    struct sharing sharing = {0};
    if (plan->is_shared)
        sharing = plan->before.mode ? plan->before : sharing_under(&ancestor.status);
    for (size_t end = ancestor.size; plan->path[end];) {
        end += 1 + strcspn(plan->path + end + 1, "/");
        snprintf(ancestor.path, sizeof ancestor.path, "%.*s", (int)end, plan->path);
        if (!make_one_folder(ancestor.path, sharing))
            return store_fail_errno(error, "make the folder");
    }
    return CANON_OK;
}
