/*
 * A stand-in for libnvidia-ml.so.1. A GPU's properties:
 *   uuid, pci, name      name has _ for each space
 *   fault                lost, denied or hang: what its handle look-up does
 *   memory               unsupported, ones, or old for a driver with only the first version of the call
 *   mode                 the compute mode's number
 *   mig                  its number of slices
 *   links                a character for each NVLink: s for a switch, a GPU's digit, or - for one that is down
 */
#include "standin.h"

enum { SUCCESS, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE,
       DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15, VERSION_MISMATCH = 25 };

typedef struct { char busIdLegacy[16]; unsigned domain, bus, device, pciDeviceId, pciSubSystemId; char busId[32]; } PciInfo;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned version; unsigned long long total, reserved, free, used; } MemoryV2;
typedef struct { unsigned pid; unsigned long long usedGpuMemory; unsigned gpuInstanceId, computeInstanceId; } ProcessInfo;

/* A handle needs all 64 bits, as a pointer would. */
typedef unsigned long Device;
#define HANDLE(gpu, slice) (1UL << 40 | (unsigned long) ((slice) + 1) << 8 | (gpu))
#define GPU(device) ((device) >> 40 == 1 ? (int) ((device) & 0xff) : (abort(), 0))
#define SLICE(device) ((int) ((device) >> 8 & 0xff) - 1)

int nvmlInit_v2(void) {
    FILE *file = open_in_folder("gpus", "r");
    if (file) fclose(file);
    return file ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int status) {
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded" : status == GPU_IS_LOST ? "GPU is lost" : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *version, unsigned length) { return snprintf(version, length, "0.0-standin"), SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    int gpus[MOST_GPUS];
    return *count = reachable(gpus), SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *device) {
    int gpus[MOST_GPUS];
    if (index >= (unsigned) reachable(gpus)) return INVALID_ARGUMENT;
    while (has(gpus[index], "fault", "hang")) usleep(100000);
    if (has(gpus[index], "fault", "lost")) return GPU_IS_LOST;
    if (has(gpus[index], "fault", "denied")) return NO_PERMISSION;
    return *device = HANDLE(gpus[index], -1), SUCCESS;
}

int nvmlDeviceGetUUID(Device device, char *uuid, unsigned length) {
    if (length < 41) return INSUFFICIENT_SIZE;
    strcpy(uuid, property(GPU(device), "uuid"));
    if (SLICE(device) >= 0) memcpy(uuid, "MIG", 3), uuid[39] = '1' + SLICE(device);
    return SUCCESS;
}

int nvmlDeviceGetName(Device device, char *name, unsigned length) {
    snprintf(name, length, "%s%s", property(GPU(device), "name"), SLICE(device) >= 0 ? " MIG 1g.2gb" : "");
    for (char *space; (space = strchr(name, '_'));) *space = ' ';
    return SUCCESS;
}

static int describe_pci(int gpu, PciInfo *pci) {
    memset(pci, 0, sizeof *pci);
    snprintf(pci->busId, sizeof pci->busId, "0000%s", property(gpu, "pci"));
    return sscanf(pci->busId, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device) == 3 ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetPciInfo_v3(Device device, PciInfo *pci) { return SLICE(device) < 0 ? describe_pci(GPU(device), pci) : INVALID_ARGUMENT; }

int nvmlDeviceGetComputeMode(Device device, int *mode) { return *mode = atoi(property(GPU(device), "mode")), SUCCESS; }

int nvmlDeviceGetMigMode(Device device, unsigned *current, unsigned *pending) {
    return *property(GPU(device), "mig") ? *current = *pending = 1, SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned *count) { return *count = *property(GPU(device), "mig") ? 7 : 0, SUCCESS; }

int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device *slice) {
    return (int) index < atoi(property(GPU(device), "mig")) ? *slice = HANDLE(GPU(device), index), SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(Device device, Memory *memory) {
    int gpu = GPU(device);
    if (has(gpu, "memory", "unsupported")) return NOT_SUPPORTED;
    if (*property(gpu, "mig") && SLICE(device) < 0) return NO_PERMISSION;
    memory->total = SLICE(device) < 0 ? TOTAL_BYTES : TOTAL_BYTES / 8;
    memory->used = used_bytes(gpu);
    memory->free = memory->total - memory->used;
    if (has(gpu, "memory", "ones")) memset(memory, 0xff, sizeof *memory);
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2 *memory) {
    Memory first;
    if (memory->version != (sizeof *memory | 2 << 24) || has(GPU(device), "memory", "old")) return VERSION_MISMATCH;
    int status = nvmlDeviceGetMemoryInfo(device, &first);
    if (status == SUCCESS) *memory = (MemoryV2){memory->version, first.total, 0, first.free, first.used};
    return status;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned *count, ProcessInfo *infos) {
    int pids[256];
    unsigned long long bytes[256];
    unsigned room = *count;
    *count = holders(GPU(device), pids, bytes, 256);
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count && i < 256; i++) infos[i] = (ProcessInfo){pids[i], bytes[i], -1, -1};
    return SUCCESS;
}

static char link_end(Device device, unsigned link) {
    const char *links = property(GPU(device), "links");
    return link < strlen(links) ? links[link] : 0;
}

int nvmlDeviceGetNvLinkState(Device device, unsigned link, int *active) {
    return link_end(device, link) ? *active = link_end(device, link) != '-', SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, int *type) { return *type = link_end(device, link) == 's' ? 2 : 0, SUCCESS; }

int nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, PciInfo *pci) {
    return link_end(device, link) == 's' ? NOT_SUPPORTED : describe_pci(link_end(device, link) - '0', pci);
}
