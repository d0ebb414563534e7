#include "core/base/folder.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/sizes.h"

static char root[] = "/tmp/mcdrop-folder-XXXXXX";

static void write_file(const char *path) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(path, file) >= 0 && fclose(file) == 0);
}

/* As Hugging Face's cache lays a model out. */
static void make_cache(void) {
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    cr_assert(!mkdir("blobs", 0700) && !mkdir("snapshots", 0700) && !mkdir("snapshots/a", 0700));
    write_file("blobs/1");
    write_file("other");
    write_file("snapshots/a/plain");
    cr_assert(!symlink("../../blobs/1", "snapshots/a/blob") && !symlink("plain", "snapshots/a/link") &&
              !symlink("../../other", "snapshots/a/outside") && !mkfifo("snapshots/a/pipe", 0600));
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_cache(void) {
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

Test(folder, reads_members_and_nothing_outside, .init = make_cache, .fini = remove_cache) {
    mc_folder folder;
    mc_error error;
    mc_buffer contents = {0};
    cr_assert_eq(mc_folder_open(&folder, "snapshots/a/", &error), MC_OK);
    cr_assert_eq(mc_folder_read(&folder, "link", 99, &contents, &error), MC_OK);
    cr_expect_str_eq(contents.data, "snapshots/a/plain");

    uint64_t before = folder.hash;
    mc_member member;
    char piece[3] = "";
    cr_assert_eq(mc_member_open(&folder, "blob", 99, &member, &error), MC_OK);
    cr_expect_neq(folder.hash, before);
    cr_expect_eq(mc_member_read(&member, 5, 2, piece, &error), MC_OK);
    cr_expect_str_eq(piece, "/1");
    cr_expect_eq(mc_member_read(&member, 6, 2, piece, &error), MC_INVALID);
    mc_member_close(&member);

    cr_expect(!mc_folder_has(&folder, "absent"));
    cr_assert_eq(folder.used.count, 3);
    cr_expect_str_eq(folder.used.items[2], "snapshots/a/absent");
    const char *refused[] = {"outside", "../../other", "../a/plain", root, "pipe", "absent", ""};
    for (size_t i = 0; i < MC_COUNT(refused); i++)
        cr_expect_neq(mc_folder_read(&folder, refused[i], 99, &contents, &error), MC_OK, "%s", refused[i]);
    mc_buffer_free(&contents);
    mc_folder_close(&folder);
}
