/* As much of libnvidia-ml as GpuSource calls. Tests steer it through the globals. */
typedef unsigned long long bytes;
typedef struct { bytes total, free, used; } memory_v1;
typedef struct { unsigned version; bytes total, reserved, free, used; } memory_v2;
typedef struct { unsigned gpu, memory; } utilization;
typedef struct {
    int handle_error, util_error, v1_error, v2_error;
    unsigned util;
    bytes total, reserved, used, reasons, reasons_once, ecc_errors;
} card;

enum { UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, VERSION_MISMATCH = 25 };
#define GIB (1ULL << 30)

int init_error, sessions, count = 2;
card cards[2] = {
    {.util = 67, .total = 24 * GIB, .reserved = GIB / 2, .used = 14 * GIB + GIB / 4},
    {.util = 0, .total = 80 * GIB, .reserved = GIB, .used = 0},
};

const char *nvmlErrorString(int error) { return "some error"; }

int nvmlInitWithFlags(unsigned flags) {
    if (!init_error) sessions++;
    return init_error;
}

int nvmlShutdown(void) {
    if (!sessions) return UNINITIALIZED;
    sessions--;
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *out) {
    *out = count;
    return sessions ? 0 : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, card **out) {
    if (!sessions) return UNINITIALIZED;
    if (index >= count) return INVALID_ARGUMENT;
    *out = &cards[index];
    return cards[index].handle_error;
}

int nvmlDeviceGetUtilizationRates(card *c, utilization *out) {
    out->gpu = c->util;
    return c->util_error;
}

int nvmlDeviceGetMemoryInfo(card *c, memory_v1 *out) {
    out->total = c->total;
    out->used = c->used + c->reserved;
    return c->v1_error;
}

int nvmlDeviceGetName(card *c, char *out, unsigned room) {
    const char *name = c == cards ? "NVIDIA L4" : "NVIDIA H100";
    while ((*out++ = *name++)) {}
    return 0;
}

int nvmlDeviceGetTotalEccErrors(card *c, int type, int counter, bytes *out) {
    /* Corrected errors, and those of the card's whole life, are no fault. */
    *out = type == 1 && counter == 0 ? c->ecc_errors : 7;
    return 0;
}

#ifdef OLD_DRIVER
#define nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetCurrentClocksThrottleReasons
#define nvmlDeviceGetComputeRunningProcesses_v3 nvmlDeviceGetComputeRunningProcesses_v2
#define nvmlDeviceGetGraphicsRunningProcesses_v3 nvmlDeviceGetGraphicsRunningProcesses_v2
#endif

int nvmlDeviceGetCurrentClocksEventReasons(card *c, bytes *out) {
    *out = c->reasons | c->reasons_once;
    c->reasons_once = 0;
    return 0;
}

typedef struct { bytes at; union { double real; unsigned whole; } value; } sample;
sample samples[70]; /* Of the first card. */
unsigned sample_count;

int nvmlDeviceGetSamples(card *c, int type, bytes since, int *kind, unsigned *n, sample *out) {
    if (c != cards || type != 1 || !sample_count) return NOT_FOUND;
    *kind = 1;
    *n = 0;
    for (unsigned i = 0; i < sample_count; i++)
        if (!out) ++*n;
        else if (samples[i].at > since) out[(*n)++] = samples[i];
    return 0;
}

int holders_error;
typedef struct { unsigned pid; bytes used; unsigned gpu_instance, compute_instance; } holder;
holder holders[4]; /* Of the first card. */
unsigned holder_count;

int nvmlDeviceGetComputeRunningProcesses_v3(card *c, unsigned *n, holder *out) {
    if (holders_error) return holders_error;
    unsigned room = *n;
    *n = c == cards ? holder_count : 0;
    if (room < *n) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *n; i++) out[i] = holders[i];
    return 0;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(card *c, unsigned *n, holder *out) {
    return nvmlDeviceGetComputeRunningProcesses_v3(c, n, out);
}

#ifndef OLD_DRIVER
int nvmlDeviceGetMemoryInfo_v2(card *c, memory_v2 *out) {
    if (out->version != (sizeof(memory_v2) | 2 << 24)) return VERSION_MISMATCH;
    out->total = c->total;
    out->reserved = c->reserved;
    out->used = c->used;
    return c->v2_error;
}
#endif
