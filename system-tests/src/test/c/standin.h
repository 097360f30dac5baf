/*
 * What the stand-ins for NVIDIA's libraries share. The folder $STANDIN_DIR describes the node:
 *   gpus          a line of name=value words for each GPU, read again at every call
 *   held/G.PID    the bytes that a process holds on GPU G; it counts while the process lives
 *   contexts      a line "PID UUID" for every context that was ever made
 * $STANDIN_CGROUP, a list of digits, hides all other GPUs, as a device cgroup does.
 * A job's pod has neither variable, as ssh would lose them: there the folder is /stand-in, and device files say what it has.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_GPUS 10
#define TOTAL_BYTES (16ULL << 30)

__attribute__((constructor)) static void enter_pod(void) {
    if (getenv("STANDIN_DIR") || access("/stand-in", F_OK) != 0) return;
    char granted[MOST_GPUS + 1] = "", device[] = "/dev/nvidia0";
    for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
        device[sizeof device - 2] = '0' + gpu;
        if (access(device, F_OK) == 0) granted[strlen(granted)] = '0' + gpu;
    }
    setenv("STANDIN_CGROUP", granted, 1);
    setenv("STANDIN_DIR", "/stand-in", 1);
}

static inline FILE *open_in_folder(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STANDIN_DIR"), name);
    return fopen(path, mode);
}

/* The value, or "", in a buffer that this thread's next call overwrites. */
static inline const char *property(int gpu, const char *name) {
    static __thread char line[2048];
    char key[64];
    snprintf(key, sizeof key, " %s=", name);
    FILE *file = open_in_folder("gpus", "r");
    int found = file != NULL;
    line[0] = ' ';
    for (int i = 0; found && i <= gpu; i++) found = fgets(line + 1, sizeof line - 1, file) != NULL;
    if (file) fclose(file);
    char *value = found ? strstr(line, key) : NULL;
    if (!value) return "";
    value += strlen(key);
    value[strcspn(value, " \n")] = 0;
    return value;
}

static inline int has(int gpu, const char *name, const char *value) { return strcmp(property(gpu, name), value) == 0; }

/* Fills in the GPUs that this process can reach, and counts them. */
static inline int reachable(int *gpus) {
    const char *cgroup = getenv("STANDIN_CGROUP");
    int count = 0;
    for (int gpu = 0; gpu < MOST_GPUS && *property(gpu, "uuid"); gpu++)
        if (!cgroup || strchr(cgroup, '0' + gpu)) gpus[count++] = gpu;
    return count;
}

/* Fills in up to `room` of the GPU's live holders, and counts them all. */
static inline int holders(int gpu, int *pids, unsigned long long *bytes, int room) {
    char path[4096];
    snprintf(path, sizeof path, "%s/held", getenv("STANDIN_DIR"));
    DIR *folder = opendir(path);
    int count = 0, held_gpu, pid;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (sscanf(entry->d_name, "%d.%d", &held_gpu, &pid) != 2 || held_gpu != gpu) continue;
        snprintf(path, sizeof path, "/proc/%d", pid);
        if (access(path, F_OK) != 0) continue;
        snprintf(path, sizeof path, "held/%s", entry->d_name);
        FILE *file = open_in_folder(path, "r");
        if (file && count < room) {
            pids[count] = pid;
            if (fscanf(file, "%llu", &bytes[count]) != 1) bytes[count] = 0;
        }
        if (file) count++, fclose(file);
    }
    if (folder) closedir(folder);
    return count;
}

static inline unsigned long long used_bytes(int gpu) {
    int pids[256];
    unsigned long long bytes[256], used = 0;
    int count = holders(gpu, pids, bytes, 256);
    for (int i = 0; i < count && i < 256; i++) used += bytes[i];
    return used;
}
