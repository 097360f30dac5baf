/*
 * A stand-in for libnvidia-ml.so.1. A GPU's properties:
 *   uuid, pci, name      name has _ for each space
 *   fault                lost, denied, blocked or hang: what its handle look-up does
 *   memory               unsupported, ones, or old for a driver with only the first version of the call
 *   mode                 the compute mode's number
 *   minor                the number of its device file, if that is not its own
 *   mig                  its number of slices
 *   migmode              timeout: what the call for its mode does
 *   links                a character for each NVLink: s for a switch, a GPU's digit, or - for one that is down
 *   readings             none: it gives no sensor's reading; lost, reset or hang: what they do, though the look-up works
 *   used                 MiB that are in use without a process
 *   busy, celsius        its utilisation (50) and temperature (40)
 *   traffic              the share of the time in which its memory is used (7)
 *   sm, tensor, dram     GPM's percentages. A GPU without sm has no GPM.
 *   throttle             the bits of its reasons to slow down
 *   ecc                  its uncorrectable errors
 *   remap                done, pending or failed
 *   lanes, maxlanes      of its PCIe link (16)
 *   gen, maxgen          of its PCIe link (5)
 *   fabric               the state of its registration, as a number; with fabricstatus, fabricmask and fabricsummary
 *   cluster, clique      the last byte of its fabric's UUID, and its clique
 *   fabricversion        the newest version of the fabric's call that the driver has (3)
 *   recovery             the number of its recovery action; resetflag, for a driver that has only the flag
 *   retired, retiring    its pages retired for each of the two causes; 1 if one is pending
 *   sram, repair, spent  1: the SRAM threshold is exceeded; a repair is pending; memory is unrepairable
 *   energy               its counter, in millijoules
 *   numa                 its number, where its memory is a NUMA node
 *   mps                  1: its processes are also listed as an MPS server's clients
 *   ends                 1: its processes let go of it during the call for their utilisation
 *   traced               1: each call that takes the real driver long adds a line to the file slow.G
 * A file busy/PID holds that process's utilisation; without that folder, the driver tells none.
 * Each line "GPU CODE" that is added to the file xids is an event.
 */
#include "standin.h"

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE,
       DRIVER_NOT_LOADED = 9, TIMEOUT, GPU_IS_LOST = 15, RESET_REQUIRED, OPERATING_SYSTEM = 17, VERSION_MISMATCH = 25 };

typedef struct { char busIdLegacy[16]; unsigned domain, bus, device, pciDeviceId, pciSubSystemId; char busId[32]; } PciInfo;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned version; unsigned long long total, reserved, free, used; } MemoryV2;
typedef struct { unsigned pid; unsigned long long usedGpuMemory; unsigned gpuInstanceId, computeInstanceId; } ProcessInfo;
typedef struct { unsigned gpu, memory; } Utilization;

/* A handle needs all 64 bits, as a pointer would. */
typedef unsigned long Device;
#define HANDLE(gpu, slice) (1UL << 40 | (unsigned long) ((slice) + 1) << 8 | (gpu))
#define GPU(device) ((device) >> 40 == 1 ? (int) ((device) & 0xff) : (abort(), 0))
#define SLICE(device) ((int) ((device) >> 8 & 0xff) - 1)

/* Once the driver has gone, nothing works until the library is initialised again. */
static _Atomic int initialised;

static int is_loaded(void) {
    FILE *file = open_in_folder("gpus", "r");
    if (file) fclose(file);
    return file != NULL;
}

int nvmlInit_v2(void) { return (initialised = is_loaded()) ? SUCCESS : DRIVER_NOT_LOADED; }

static int sensor_status(Device device) {
    while (has(GPU(device), "readings", "hang")) usleep(100000);
    if (has(GPU(device), "readings", "lost")) return GPU_IS_LOST;
    if (has(GPU(device), "readings", "reset")) return RESET_REQUIRED;
    return SLICE(device) >= 0 || has(GPU(device), "readings", "none") ? NOT_SUPPORTED : SUCCESS;
}

static unsigned long long number(Device device, const char *name, unsigned long long usual) {
    const char *value = property(GPU(device), name);
    return *value ? strtoull(value, NULL, 0) : usual;
}

int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int status) {
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded" : status == GPU_IS_LOST ? "GPU is lost" : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *version, unsigned length) { return snprintf(version, length, "0.0-standin"), SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    int gpus[MOST_GPUS];
    if (!is_loaded()) initialised = 0;
    if (!initialised) return UNINITIALIZED;
    return *count = reachable(gpus), SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *device) {
    int gpus[MOST_GPUS];
    if (index >= (unsigned) reachable(gpus)) return INVALID_ARGUMENT;
    while (has(gpus[index], "fault", "hang")) usleep(100000);
    if (has(gpus[index], "fault", "lost")) return GPU_IS_LOST;
    if (has(gpus[index], "fault", "denied")) return NO_PERMISSION;
    if (has(gpus[index], "fault", "blocked")) return OPERATING_SYSTEM;
    return *device = HANDLE(gpus[index], -1), SUCCESS;
}

int nvmlDeviceGetUUID(Device device, char *uuid, unsigned length) {
    if (length < 41) return INSUFFICIENT_SIZE;
    strcpy(uuid, property(GPU(device), "uuid"));
    if (!*uuid) return GPU_IS_LOST; /* It has left since its handle was given out. */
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

int nvmlDeviceGetMinorNumber(Device device, unsigned *minor) {
    return *minor = *property(GPU(device), "minor") ? atoi(property(GPU(device), "minor")) : GPU(device), SUCCESS;
}

static void trace(Device device, const char *call) {
    if (!has(GPU(device), "traced", "1")) return;
    char name[16];
    snprintf(name, sizeof name, "slow.%d", GPU(device));
    FILE *file = open_in_folder(name, "a");
    if (file) fprintf(file, "%s\n", call), fclose(file);
}

int nvmlDeviceGetMigMode(Device device, unsigned *current, unsigned *pending) {
    trace(device, "mig");
    if (has(GPU(device), "migmode", "timeout")) return TIMEOUT;
    return *property(GPU(device), "mig") ? *current = *pending = 1, SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(Device device, unsigned *count) { return *count = *property(GPU(device), "mig") ? 7 : 0, SUCCESS; }

int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device *slice) {
    return (int) index < atoi(property(GPU(device), "mig")) ? *slice = HANDLE(GPU(device), index), SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(Device device, unsigned *id) { return SLICE(device) < 0 ? NOT_SUPPORTED : (*id = 7 + SLICE(device), SUCCESS); }

int nvmlDeviceGetMemoryInfo(Device device, Memory *memory) {
    int gpu = GPU(device);
    if (has(gpu, "readings", "lost")) return GPU_IS_LOST;
    if (has(gpu, "memory", "unsupported")) return NOT_SUPPORTED;
    if (*property(gpu, "mig") && SLICE(device) < 0) return NO_PERMISSION;
    memory->total = SLICE(device) < 0 ? TOTAL_BYTES : TOTAL_BYTES / 8;
    memory->used = used_bytes(gpu) + (number(device, "used", 0) << 20);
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

int nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned *count, ProcessInfo *infos) {
    int pids[256];
    unsigned long long bytes[256];
    unsigned room = *count;
    *count = holders(GPU(device), pids, bytes, 256);
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count && i < 256; i++) infos[i] = (ProcessInfo){pids[i], bytes[i], -1, -1};
    return SUCCESS;
}

/* As drivers 535.43 to 535.86 have it, with longer entries than any other's. */
int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned *count, char *infos) {
    ProcessInfo usual[256];
    int status = nvmlDeviceGetComputeRunningProcesses_v2(device, count, usual);
    for (unsigned i = 0; status == SUCCESS && i < *count; i++) memcpy(infos + 32 * i, &usual[i], sizeof *usual);
    return status;
}

int nvmlDeviceGetMPSComputeRunningProcesses_v2(Device device, unsigned *count, ProcessInfo *infos) {
    return has(GPU(device), "mps", "1") ? nvmlDeviceGetComputeRunningProcesses_v2(device, count, infos) : (*count = 0, SUCCESS);
}

int nvmlDeviceGetNumaNodeId(Device device, unsigned *node) {
    return *property(GPU(device), "numa") ? *node = number(device, "numa", 0), SUCCESS : NOT_SUPPORTED;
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

#define ANSWER(device, assignment) ({ int status = sensor_status(device); if (status == SUCCESS) assignment; status; })

int nvmlDeviceGetUtilizationRates(Device device, Utilization *rates) { return ANSWER(device, *rates = ((Utilization){number(device, "busy", 50), 7})); }

typedef struct { unsigned long long time; union { unsigned number; double widest; } value; } Sample;
typedef struct { unsigned pid; unsigned long long time; unsigned sm, memory, encoder, decoder; } ProcessSample;
typedef struct { unsigned id; int status; double value; const char *names[3]; } Metric;
typedef struct { unsigned version, count; Device *earlier, *later; Metric metrics[]; } MetricsRequest;

int nvmlDeviceGetSamples(Device device, int type, unsigned long long since, int *kind, unsigned *count, Sample *samples) {
    *kind = *count = 1;
    if (type != 1 && type != 2) return NOT_SUPPORTED;
    return ANSWER(device, *samples = ((Sample){since + 1, {type == 1 ? number(device, "busy", 50) : number(device, "traffic", 7)}}));
}

int nvmlDeviceGetProcessUtilization(Device device, ProcessSample *samples, unsigned *count, unsigned long long since) {
    int pids[64];
    unsigned long long bytes[64];
    FILE *folder = open_in_folder("busy", "r");
    if (!folder) return NOT_SUPPORTED;
    fclose(folder);
    int found = holders(GPU(device), pids, bytes, 64);
    *count = 0;
    for (int i = 0; i < found && i < 64; i++) {
        char name[4096];
        unsigned percent;
        if (has(GPU(device), "ends", "1")) {
            snprintf(name, sizeof name, "%s/held/%d.%d", getenv("STANDIN_DIR"), GPU(device), pids[i]);
            unlink(name);
            continue;
        }
        snprintf(name, sizeof name, "busy/%d", pids[i]);
        FILE *file = open_in_folder(name, "r");
        if (file && fscanf(file, "%u", &percent) == 1) samples[(*count)++] = (ProcessSample){pids[i], since + 1, percent, 0, 0, 0};
        if (file) fclose(file);
    }
    return *count ? SUCCESS : NOT_FOUND;
}

int nvmlGpmSampleAlloc(Device **sample) { return *sample = calloc(1, sizeof **sample), SUCCESS; }

int nvmlGpmSampleFree(Device *sample) { return free(sample), SUCCESS; }

int nvmlGpmSampleGet(Device device, Device *sample) { return *property(GPU(device), "sm") ? ANSWER(device, *sample = device) : NOT_SUPPORTED; }

int nvmlGpmMetricsGet(MetricsRequest *request) {
    if (request->version != 1 || request->earlier == request->later || *request->earlier != *request->later) return INVALID_ARGUMENT;
    for (Metric *metric = request->metrics; metric < request->metrics + request->count; metric++) {
        const char *name = metric->id == 1 ? "busy" : metric->id == 2 ? "sm" : metric->id == 5 ? "tensor" : metric->id == 10 ? "dram" : "other";
        if (metric->id == 1) trace(*request->later, "busy");
        metric->value = number(*request->later, name, 50);
        metric->status = metric->id == 1 || *property(GPU(*request->later), name) ? SUCCESS : NOT_SUPPORTED;
    }
    return SUCCESS;
}

int nvmlDeviceGetTemperature(Device device, int sensor, unsigned *celsius) {
    return sensor ? INVALID_ARGUMENT : ANSWER(device, *celsius = number(device, "celsius", 40));
}

int nvmlDeviceGetPowerUsage(Device device, unsigned *milliwatts) { return ANSWER(device, *milliwatts = 123500); }

int nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned *milliwatts) { return ANSWER(device, *milliwatts = 700000); }

int nvmlDeviceGetTotalEnergyConsumption(Device device, unsigned long long *energy) { return ANSWER(device, *energy = number(device, "energy", 1000)); }

int nvmlDeviceGetCurrentClocksEventReasons(Device device, unsigned long long *bits) { return ANSWER(device, *bits = number(device, "throttle", 1)); }

/* The counts over a card's life are high, and must not be mistaken for the recent ones. */
int nvmlDeviceGetTotalEccErrors(Device device, int uncorrected, int lifelong, unsigned long long *count) {
    return ANSWER(device, *count = lifelong ? 99 : uncorrected ? number(device, "ecc", 0) : 3);
}

int nvmlDeviceGetRemappedRows(Device device, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
    *corrected = 2;
    *uncorrected = *property(GPU(device), "remap") != 0;
    *pending = has(GPU(device), "remap", "pending");
    *failed = has(GPU(device), "remap", "failed");
    return sensor_status(device);
}

int nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned *generation) { return ANSWER(device, *generation = number(device, "gen", 5)); }

int nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned *generation) { return ANSWER(device, *generation = number(device, "maxgen", 5)); }

int nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned *lanes) { return ANSWER(device, *lanes = number(device, "lanes", 16)); }

int nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned *lanes) { return ANSWER(device, *lanes = number(device, "maxlanes", 16)); }

/* A GPU that lacks the property lacks the reading. */
#define ANSWER_IF(device, name, assignment) (*property(GPU(device), name) ? ANSWER(device, assignment) : NOT_SUPPORTED)

typedef struct { unsigned char clusterUuid[16]; int status; unsigned cliqueId; unsigned char state; } FabricInfo;
typedef struct { unsigned version; FabricInfo first; unsigned healthMask; unsigned char healthSummary; } FabricInfoV3;

int nvmlDeviceGetGpuFabricInfo(Device device, FabricInfo *info) {
    return ANSWER_IF(device, "fabric", *info = ((FabricInfo){{[15] = number(device, "cluster", 0)}, number(device, "fabricstatus", 0),
                                                             number(device, "clique", 0), number(device, "fabric", 0)}));
}

int nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfoV3 *info) {
    int version = info->version == (3 << 24 | 40) ? 3 : info->version == (2 << 24 | 36) ? 2 : 4;
    if (version > (int) number(device, "fabricversion", 3)) return VERSION_MISMATCH;
    info->healthMask = number(device, "fabricmask", 0);
    if (version == 3) info->healthSummary = number(device, "fabricsummary", 0);
    return nvmlDeviceGetGpuFabricInfo(device, &info->first);
}

typedef struct { unsigned id, scope; long long timestamp, latency; int type, status; unsigned long long value; } FieldValue;

int nvmlDeviceGetFieldValues(Device device, int count, FieldValue *fields) {
    for (FieldValue *field = fields; field < fields + count; field++) {
        const char *name = field->id == 230 ? "recovery" : field->id == 226 ? "resetflag" : "no-such-field";
        field->status = ANSWER_IF(device, name, field->value = number(device, name, 0));
    }
    return SUCCESS;
}

int nvmlDeviceGetRetiredPages(Device device, int cause, unsigned *count, unsigned long long *addresses) {
    if (cause < 0 || cause > 1 || !addresses) return INVALID_ARGUMENT;
    return ANSWER_IF(device, "retired", *count = number(device, "retired", 0));
}

int nvmlDeviceGetRetiredPagesPendingStatus(Device device, unsigned *pending) { return ANSWER_IF(device, "retiring", *pending = number(device, "retiring", 0)); }

typedef struct { unsigned version; unsigned long long counts[11]; unsigned thresholdExceeded; } SramStatus;

int nvmlDeviceGetSramEccErrorStatus(Device device, SramStatus *sram) {
    return sram->version != (sizeof *sram | 1 << 24) ? VERSION_MISMATCH : ANSWER_IF(device, "sram", sram->thresholdExceeded = number(device, "sram", 0));
}

int nvmlDeviceGetRepairStatus(Device device, unsigned repair[3]) {
    return repair[0] != (12 | 1 << 24) ? VERSION_MISMATCH : ANSWER_IF(device, "repair", repair[2] = number(device, "repair", 0));
}

int nvmlDeviceGetUnrepairableMemoryFlag_v1(Device device, unsigned *flag) { return ANSWER_IF(device, "spent", *flag = number(device, "spent", 0)); }

typedef struct { _Atomic unsigned registered; long position; } EventSet;
typedef struct { Device device; unsigned long long eventType, eventData; unsigned gpuInstanceId, computeInstanceId; } EventData;
enum { XID_EVENT = 0x8 };

int nvmlEventSetCreate(EventSet **set) {
    *set = calloc(1, sizeof **set);
    FILE *file = open_in_folder("xids", "r");
    if (file) fseek(file, 0, SEEK_END), (*set)->position = ftell(file), fclose(file);
    return SUCCESS;
}

int nvmlEventSetFree(EventSet *set) { return free(set), SUCCESS; }

int nvmlDeviceRegisterEvents(Device device, unsigned long long types, EventSet *set) {
    if (types & XID_EVENT) set->registered |= 1u << GPU(device);
    return SUCCESS;
}

int nvmlEventSetWait_v2(EventSet *set, EventData *event, unsigned milliseconds) {
    for (unsigned waited = 0;; waited += 250, usleep(250000)) {
        int gpu, code, found = 0;
        FILE *file = open_in_folder("xids", "r");
        if (file) {
            fseek(file, set->position, SEEK_SET);
            while (!found && fscanf(file, "%d %d", &gpu, &code) == 2) set->position = ftell(file), found = set->registered >> gpu & 1;
            fclose(file);
        }
        if (found) return *event = (EventData){HANDLE(gpu, -1), XID_EVENT, code, -1, -1}, SUCCESS;
        if (waited >= milliseconds) return TIMEOUT;
    }
}
