/* Preloaded: each synced file is copied into SYNCED_FOLDER, which then holds what a power cut would leave for sure. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t copying = PTHREAD_MUTEX_INITIALIZER;

int fsync(int file) {
    char link[64], name[PATH_MAX] = {0}, copy[2 * PATH_MAX], partial[2 * PATH_MAX], block[65536];
    struct stat about;
    if (fstat(file, &about) || !S_ISREG(about.st_mode)) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, name, sizeof name - 1) < 0) return -1;
    for (char *slash; (slash = strchr(name, '/'));) *slash = '%';
    snprintf(copy, sizeof copy, "%s/%s", getenv("SYNCED_FOLDER"), name);
    snprintf(partial, sizeof partial, "%s/partial", getenv("SYNCED_FOLDER"));

    pthread_mutex_lock(&copying);
    /* Closing a second descriptor of a database would drop SQLite's locks, so one that can be read is used as it is. */
    int from = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY ? open(link, O_RDONLY) : file;
    int to = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ssize_t count;
    for (off_t at = 0; (count = pread(from, block, sizeof block, at)) > 0; at += count)
        if (write(to, block, count) != count) abort();
    close(to);
    if (from != file) close(from);
    rename(partial, copy);
    pthread_mutex_unlock(&copying);
    return 0;
}

int fdatasync(int file) { return fsync(file); }
