/*
 * A stand-in for libcuda.so.1, with the calls that binding a GPU makes. Unless CUDA_DEVICE_ORDER says otherwise, GPUs
 * with fast=1 come first, as the real driver puts the fastest first. A GPU with cuda=full has no memory to give.
 */
#include "standin.h"

enum { SUCCESS, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_DEVICE, INVALID_CONTEXT = 201 };
#define CONTEXT_BYTES (64ULL << 20)

static int visible[MOST_GPUS], slices[MOST_GPUS], visible_count = -1;
static unsigned long long held[MOST_GPUS];
static __thread int current = -1;

static void record(int gpu) {
    char name[64];
    snprintf(name, sizeof name, "held/%d.%d", gpu, getpid());
    FILE *file = open_in_folder(name, "w");
    fprintf(file, "%llu\n", held[gpu]);
    fclose(file);
}

int cuInit(unsigned flags) {
    (void) flags;
    if (visible_count < 0) {
        int gpus[MOST_GPUS], order[MOST_GPUS], count = reachable(gpus), ordered = 0;
        int by_pci = getenv("CUDA_DEVICE_ORDER") && strcmp(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID") == 0;
        for (int fast = 1; fast >= 0; fast--)
            for (int i = 0; i < count; i++)
                if ((by_pci || has(gpus[i], "fast", "1")) == fast && !*property(gpus[i], "fault")) order[ordered++] = gpus[i];
        char *list = strdup(getenv("CUDA_VISIBLE_DEVICES") ? getenv("CUDA_VISIBLE_DEVICES") : "0,1,2,3,4,5,6,7,8,9");
        visible_count = 0;
        for (char *entry; (entry = strsep(&list, ","));) {
            int named = -1, slice = strncmp(entry, "MIG-", 4) == 0;
            for (int i = 0; i < ordered; i++)
                if (strlen(entry) > 4 ? strncmp(property(order[i], "uuid") + 3, entry + 3, strlen(entry) - 3 - slice) == 0
                                      : *entry && atoi(entry) == i) named = order[i];
            if (named < 0) break;
            slices[visible_count] = slice ? entry[39] - '0' : 0;
            visible[visible_count++] = named;
        }
    }
    return visible_count ? SUCCESS : NO_DEVICE;
}

int cuDeviceGetCount(int *count) { return *count = visible_count, SUCCESS; }

int cuDeviceGet(int *device, int ordinal) { return ordinal < visible_count ? *device = ordinal, SUCCESS : INVALID_DEVICE; }

int cuDeviceGetUuid(unsigned char *uuid, int device) {
    const char *text = property(visible[device], "uuid") + 3;
    for (int i = 0; i < 16; i++, text += 2) sscanf(text += *text == '-', "%2hhx", &uuid[i]);
    return SUCCESS;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) { return cuDeviceGetUuid(uuid, device), uuid[15] |= slices[device], SUCCESS; }

int cuDevicePrimaryCtxRetain(long *context, int device) {
    int gpu = visible[device];
    FILE *log = open_in_folder("contexts", "a");
    fprintf(log, "%d %s\n", getpid(), property(gpu, "uuid"));
    fclose(log);
    held[gpu] = CONTEXT_BYTES;
    record(gpu);
    return *context = gpu + 1, SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    char path[4096];
    snprintf(path, sizeof path, "%s/held/%d.%d", getenv("STANDIN_DIR"), visible[device], getpid());
    return unlink(path), SUCCESS;
}

int cuCtxSetCurrent(long context) { return current = context - 1, SUCCESS; }

int cuMemGetInfo_v2(size_t *free, size_t *total) {
    if (current < 0) return INVALID_CONTEXT;
    return *total = TOTAL_BYTES, *free = TOTAL_BYTES - used_bytes(current), SUCCESS;
}

/* The "address" is the size, which is all that freeing needs. */
int cuMemAlloc_v2(unsigned long long *pointer, size_t bytes) {
    if (current < 0) return INVALID_CONTEXT;
    if (has(current, "cuda", "full")) return OUT_OF_MEMORY;
    return held[current] += *pointer = bytes, record(current), SUCCESS;
}

int cuMemFree_v2(unsigned long long pointer) { return held[current] -= pointer, record(current), SUCCESS; }
