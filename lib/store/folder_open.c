/* Finding a layer's folder, making it, and deciding whether to trust it. */
#include "folder.h"

static canon_status check_root(struct folder *folder, struct folder_root *root, canon_error *error)
{
    struct stat status;
    if (SYS(fstat(root->fd, &status)) != 0)
        return store_fail_errno(error, "examine the folder");
    if (!folder->shared)
        return trust_check(root->fd, &status, &folder->trusted_group, error);
    root->sharing = sharing_of(&status);
    folder->last_sharing = (uint64_t)root->sharing.group << 32 | root->sharing.mode;
    return CANON_OK;
}

static canon_status make_root(const struct folder *folder, canon_error *error)
{
    uint64_t last = folder->last_sharing;
    struct folder_plan plan = {folder->path, folder->is_in_home, folder->shared,
                               .before = {(mode_t)(last & UINT32_MAX), (gid_t)(last >> 32)}};
    return trust_make_folder(&plan, error);
}

canon_status folder_open_root(struct folder *folder, bool create, struct folder_root *out, canon_error *error)
{
    *out = (struct folder_root){.fd = -1};
    if (!folder->path[0]) {
        *error = folder->pathless;
        return CANON_IO_ERROR;
    }
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    out->fd = SYS(open(folder->path, flags));
    if (out->fd < 0 && errno == ENOENT) {
        canon_status status = create ? make_root(folder, error) : CANON_NOT_FOUND;
        if (status != CANON_OK)
            return status;
        out->fd = SYS(open(folder->path, flags));
    }
    if (out->fd < 0)
        return store_fail_errno(error, "open the folder");
    canon_status status = check_root(folder, out, error);
    if (status != CANON_OK)
        close(out->fd);
    return status;
}

canon_status folder_open_tally(struct folder *folder, struct tally *out, canon_error *error)
{
    struct folder_root root;
    canon_status status = folder_open_root(folder, true, &root, error);
    if (status == CANON_OK && !tally_open(out, root.fd, root.sharing, true)) {
        status = store_fail_errno(error, "open " LOCK_FILE);
        close(root.fd);
    }
    return status;
}

void folder_close_tally(struct tally *tally)
{
    tally_close(tally);
    close(tally->root);
}
