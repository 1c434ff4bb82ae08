#include "init/ns/mount_api.h"

#include <fcntl.h>

#include "base/error.h"

static int or_errno(long result)
{
        return result < 0 ? as_failure(errno) : (int)result;
}

int tree_copy(int dir, const char *name, unsigned attributes)
{
        struct mount_change change = { .set = attributes };
        scoped_fd tree = or_errno(
                syscall(SYS_open_tree, dir, name,
                        TREE_CLONE | TREE_RECURSIVE | O_CLOEXEC | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));

        TRY(tree);
        /* Flags are only ever added, so those that the host has locked are no obstacle. */
        if (attributes)
                TRY(or_errno(syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | TREE_RECURSIVE, &change,
                                     sizeof(change))));
        return take_fd(&tree);
}

int tree_new(const char *type, const char *const *options, unsigned attributes)
{
        scoped_fd context = or_errno(syscall(SYS_fsopen, type, FS_CLOEXEC));

        TRY(context);
        TRY(or_errno(syscall(SYS_fsconfig, context, FS_SET_STRING, "source", type, 0)));
        for (; options && *options; options += 2)
                TRY(or_errno(syscall(SYS_fsconfig, context, options[1] ? FS_SET_STRING : FS_SET_FLAG,
                                     options[0], options[1], 0)));
        TRY(or_errno(syscall(SYS_fsconfig, context, FS_CREATE, NULL, NULL, 0)));
        return or_errno(syscall(SYS_fsmount, context, FS_CLOEXEC, attributes));
}

int tree_move(int tree, int target)
{
        TRY(tree);
        return or_errno(syscall(SYS_move_mount, tree, "", target, "", MOVE_FROM_FD | MOVE_TO_FD));
}

int tree_attach(int tree, int target)
{
        scoped_fd owned = tree;

        return tree_move(owned, target);
}

int tree_seal(int target)
{
        return tree_attach(tree_copy(target, "", ATTR_READ_ONLY), target);
}

int tree_is_mounted_on(int fd)
{
        struct extended_status status;

        if (syscall(SYS_statx, fd, "", AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0, &status) < 0)
                return as_failure(errno);
        return !!(status.attributes & IS_MOUNT_ROOT);
}

int tree_set_read_only(int tree, bool is_read_only)
{
        struct mount_change change = { .set = is_read_only ? ATTR_READ_ONLY : 0,
                                       .clear = is_read_only ? 0 : ATTR_READ_ONLY };

        return or_errno(syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH, &change, sizeof(change)));
}
