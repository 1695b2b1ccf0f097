// A stand-in for libcuda, so that the harness's GPU paths can be tested without a GPU.
//
// It serves the helper and driver-API programs. Files beside it, each holding a number, steer it:
// `version` (of CUDA), `devices`, `unhealthy`, `mps`, `init-fails`, `code` (what a refused
// cuMemFree returns), `talkative` (it logs refusals), `sm` and `attribute-N`. It notes large
// allocations in `holds`, and runs the script `on-release` when a context ends. A copy to address 1
// poisons the context (with `fault`), and a copy to address 2 returns a code from the future. Once
// poisoned, it gives the file `dump` as its core dump, if one is asked for. As the real driver
// does, it then lets one wait succeed. With `slow-dump` it reports the fault at once and writes the
// dump a second later, and with `swallows` it never reports it. With `late-fault`, nothing shows
// until memory is next filled. With `libcudadebugger.so`, it loads that at the fault, and allocates
// on until the dump is written. It notes a destroyed context that it is given in `stale`.
// A copy to address 3 keeps the card busy for as many milliseconds as it has bytes, and the file
// `running` is the dump that it gives on demand.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

namespace {

constexpr int kInvalidValue = 1, kOutOfMemory = 2, kIllegalAddress = 700, kFromTheFuture = 4321;
constexpr int kInvalidContext = 201, kNotReady = 600;
constexpr size_t kGiB = size_t{1} << 30;
constexpr uint64_t kHeldBlock = 0x1000;
int sticky = 0;
void* current = nullptr;
bool dumpsOnException = false, abortsAfterDump = true, hasFilled = false;
constexpr char kDestroyed = 1;
constexpr const char* kDebugger = "libcudadebugger.so";
size_t taken = 0;
using Clock = std::chrono::steady_clock;
Clock::time_point busyUntil;

// What cuMemCreate makes.
struct Pages {
    int file;
    size_t bytesOnCard;
};

std::string folder() {
    Dl_info self{};
    dladdr(&sticky, &self);
    const std::string path = self.dli_fname;
    return path.substr(0, path.rfind('/') + 1);
}

int setting(const char* name, int otherwise) {
    FILE* file = std::fopen((folder() + name).c_str(), "r");
    if (file == nullptr) return otherwise;
    char text[16] = {};
    const bool read = std::fgets(text, sizeof text, file) != nullptr;
    std::fclose(file);
    return read ? std::atoi(text) : 1;
}

void append(const std::string& path, const std::string& line) {
    FILE* file = std::fopen(path.c_str(), "a");
    if (file == nullptr) return;
    std::fprintf(file, "%s\n", line.c_str());
    std::fclose(file);
}

int refuse(int status) {
    const char* log = std::getenv("CUDA_LOG_FILE");
    if (log != nullptr && setting("talkative", 0) != 0)
        append(log, "[12:00:00.000][1234][CUDA][E] The mock refused");
    return setting("code", status);
}

template <class T>
int give(T* out, T value) {
    *out = value;
    return 0;
}

bool has(const char* name) { return access((folder() + name).c_str(), R_OK) == 0; }

// A variable, so that `on-release` can see it.
const char* dumpFile() { return std::getenv("MOCK_DUMP_FILE"); }

void dumpOnDemand(const std::string& pipe) {
    mkfifo(pipe.c_str(), S_IRWXU);
    std::thread([file = open(pipe.c_str(), O_RDWR | O_CLOEXEC)] {
        char byte = 0;
        const bool isAsked = read(file, &byte, 1) == 1;
        if (isAsked && std::system(("cp " + folder() + "running " + dumpFile()).c_str()) != 0)
            std::abort();
    }).detach();
}

int synchronise() {
    std::this_thread::sleep_until(busyUntil);
    if (sticky == 0 || dumpFile() == nullptr || !dumpsOnException) return sticky;
    if (has("late-fault") && !hasFilled) return 0;
    dumpsOnException = false;
    const std::string file = dumpFile();
    const std::string copy = "cp " + folder() + "dump " + file;
    // A slow dump is lost if the process has gone by then.
    const std::string later = "(sleep 1; kill -0 $PPID && " + copy + ") >/dev/null 2>&1 &";
    if (std::system((has("slow-dump") ? later : copy).c_str()) != 0 || abortsAfterDump)
        std::abort();
    if (has("swallows")) sticky = 0;
    return has("slow-dump") ? sticky : 0;
}

int list(const char* kind, unsigned* count, const void* processes) {
    constexpr int kInsufficientSize = 7;
    *count = setting(kind, 0);
    return processes == nullptr && *count > 0 ? kInsufficientSize : 0;
}

void* pointer(uint64_t address) {
    return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr): host memory
}

} // namespace

extern "C" {

int cuInit(unsigned) { return setting("init-fails", 0); }
int cuDriverGetVersion(int* version) { return give(version, setting("version", 99000)); }
int cuDeviceGetCount(int* count) { return give(count, setting("devices", 1)); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, 16 * kGiB); }
int cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "Mock") < 0; }

int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
    std::memset(uuid, 0xa0 + device, 16);
    return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
    constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76, kMpsEnabled = 133;
    if (attribute == kMpsEnabled) return give(value, setting("mps", 0));
    if (attribute == kCapabilityMajor) return give(value, setting("sm", 90) / 10);
    if (attribute == kCapabilityMinor) return give(value, setting("sm", 90) % 10);
    return give(value, setting(("attribute-" + std::to_string(attribute)).c_str(), 0));
}

int cuDevicePrimaryCtxRetain(void** context, int) { return give<void*>(context, &current); }
int cuDevicePrimaryCtxGetState(int, unsigned*, int*) { return kInvalidValue; }
int cuCtxGetCurrent(void** context) { return give(context, current); }
int cuCtxSetCurrent(void* context) { return give(&current, context); }
int cuCtxSynchronize() { return synchronise(); }
int cuCtxPushCurrent_v2(void* context) {
    if (context != &current && *static_cast<char*>(context) == kDestroyed)
        append(folder() + "stale", "pushed");
    return 0;
}
int cuCtxCreate_v4(void** context, void*, unsigned, int) {
    return give(context, current = std::calloc(1, 1));
}
int cuCtxDestroy_v2(void* context) {
    if (current == context) current = nullptr;
    return give(static_cast<char*>(context), kDestroyed);
}
int cuCtxDetach(void* context) {
    current = nullptr;
    return give(static_cast<char*>(context), kDestroyed);
}

int cuCoredumpSetAttributeGlobal(int attribute, void* value, size_t*) {
    constexpr int kOnException = 1, kAborts = 2, kOnDemand = 4, kFile = 5, kPipe = 6, kFlags = 7;
    constexpr int kSkipAbort = 16, kNotSupported = 801;
    if (!has("dump") || (attribute == kFlags && setting("version", 99000) < 12050))
        return kNotSupported;
    if (attribute == kOnException || attribute == kOnDemand)
        dumpsOnException = *static_cast<bool*>(value);
    if (attribute == kFile) setenv("MOCK_DUMP_FILE", static_cast<char*>(value), 1);
    if (attribute == kPipe && has("running")) dumpOnDemand(static_cast<char*>(value));
    if (attribute == kAborts) abortsAfterDump = *static_cast<bool*>(value);
    if (attribute == kFlags) abortsAfterDump = (*static_cast<int*>(value) & kSkipAbort) == 0;
    return 0;
}

int cuEventCreate(void** event, unsigned) { return give(event, std::malloc(1)); }
int cuEventRecord(void*, void*) { return 0; }
int cuEventQuery(void*) { return Clock::now() < busyUntil ? kNotReady : synchronise(); }
int cuStreamBeginCapture_v2(void*, int) { return 0; }
int cuStreamEndCapture(void*, void** graph) { return give<void*>(graph, nullptr); }
int cuGraphLaunch(void*, void*) { return 0; }

int cuEventDestroy_v2(void* event) {
    std::free(event);
    return 0;
}

int cuGetProcAddress_v2(const char* name, void** function, int, uint64_t, void*) {
    constexpr int kNotFound = 500;
    void* self = dlopen((folder() + "libcuda.so.1").c_str(), RTLD_LAZY);
    *function = dlsym(self, (std::string(name) + "_v2").c_str());
    if (*function == nullptr) *function = dlsym(self, name);
    return *function == nullptr ? kNotFound : 0;
}

int cuDevicePrimaryCtxRelease_v2(int) {
    const std::string script = folder() + "on-release";
    return access(script.c_str(), X_OK) == 0 ? std::system(script.c_str()) : 0;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    return give(free, 15 * kGiB - taken) + give(total, 16 * kGiB);
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
    if (sticky != 0 && !(dumpsOnException && has(kDebugger))) return sticky;
    if (bytes > 16 * kGiB || (taken > 0 && bytes > 15 * kGiB - taken)) return kOutOfMemory;
    if (bytes <= kGiB) return give(address, reinterpret_cast<uint64_t>(std::calloc(1, bytes)));
    append(folder() + "holds", "held " + std::to_string(bytes / kGiB));
    return give(address, kHeldBlock);
}

int cuMemFree_v2(uint64_t address) {
    if (sticky != 0) return sticky;
    if (address == kHeldBlock) append(folder() + "holds", "released");
    if (address > kHeldBlock) std::free(pointer(address));
    return address < kHeldBlock ? refuse(kInvalidValue) : 0;
}

int cuMemcpyHtoD_v2(uint64_t address, const void*, size_t bytes) {
    if (address == 1) sticky = setting("fault", kIllegalAddress);
    if (address == 1 && has(kDebugger)) dlopen((folder() + kDebugger).c_str(), RTLD_LAZY);
    if (address == 3) busyUntil = Clock::now() + std::chrono::milliseconds(bytes);
    return address == 2 ? kFromTheFuture : 0;
}

int cuMemcpyDtoH_v2(void* host, uint64_t address, size_t bytes) {
    // The card runs on after a dump.
    const int status = synchronise();
    if (status == 0) std::memcpy(host, pointer(address), bytes);
    return status;
}

// Virtual memory is the host's, so an access to an unmapped page is a SIGSEGV.
int cuMemAddressReserve(uint64_t* address, size_t bytes) {
    constexpr uint64_t kPage = 2 << 20;
    void* start =
        mmap(nullptr, bytes + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return give(address, (reinterpret_cast<uint64_t>(start) + kPage) / kPage * kPage);
}

int cuMemCreate(Pages** pages, size_t bytes, const int* properties) {
    const size_t bytesOnCard = properties[2] == 1 ? bytes : 0;
    if (bytesOnCard > 15 * kGiB - taken) return kOutOfMemory;
    taken += bytesOnCard;
    *pages = new Pages{memfd_create("pages", MFD_CLOEXEC), bytesOnCard};
    return ftruncate((*pages)->file, static_cast<off_t>(bytes));
}

int cuMemRelease(Pages* pages) {
    taken -= pages->bytesOnCard;
    close(pages->file);
    delete pages;
    return 0;
}

int cuMemMap(void* address, size_t bytes, size_t, Pages* pages) {
    return mmap(address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, pages->file, 0) != address;
}

int cuMemUnmap(void* address, size_t bytes) {
    constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    return mmap(address, bytes, PROT_NONE, kReserved, -1, 0) != address;
}

int cuMemSetAccess(void* at, size_t bytes) { return mprotect(at, bytes, PROT_READ | PROT_WRITE); }
int cuMemExportToShareableHandle(int* file, Pages* pages) { return give(file, dup(pages->file)); }
int cuMemImportFromShareableHandle(Pages** pages, int file) {
    return give(pages, new Pages{dup(file), 0});
}
int cuIpcGetMemHandle() { return kInvalidValue; }
int cuIpcOpenMemHandle_v2() { return kInvalidValue; }
int cuIpcCloseMemHandle() { return kInvalidValue; }
int cuStreamCreate(void** stream) { return give(stream, std::malloc(1)); }
int cuStreamSynchronize(void*) { return synchronise(); }
int cuStreamGetFlags(void*, unsigned* flags) { return current ? give(flags, 0U) : kInvalidContext; }
int cuMemsetD8Async(void* to, unsigned char byte, size_t bytes) {
    hasFilled = sticky != 0;
    if (has("late-fault")) synchronise();
    return std::memset(to, byte, bytes) != to;
}
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes) {
    return std::memcpy(to, from, bytes) != to;
}
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes) {
    return std::memcpy(to, from, bytes) != to;
}

// Every kernel has the health kernel's parameters.
int cuFuncGetParamInfo(void*, size_t index, size_t* offset, size_t* size) {
    return index < 2 ? give(offset, index * 8) + give(size, 8 - index * 4) : kInvalidValue;
}

int cuModuleLoadData(void** module, const void*) { return give<void*>(module, &current); }
int cuModuleUnload(void*) { return 0; }
int cuModuleGetFunction(void** function, void*, const char* name) {
    return give<void*>(function, strdup(name));
}

// Plays the helper's health kernel.
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, void*, void** arguments, void**) {
    if (arguments == nullptr) return sticky;
    auto* out = *static_cast<uint32_t**>(arguments[0]);
    const uint32_t seed = *static_cast<uint32_t*>(arguments[1]) + setting("unhealthy", 0);
    for (unsigned i = 0; i < threads; ++i) out[i] = i * 3 + seed;
    return 0;
}

int cuGetErrorName(int, const char** name) { return give<const char*>(name, nullptr) + 1; }
int cuGetErrorString(int, const char** text) { return give<const char*>(text, "mock message"); }

// As libnvidia-ml: `processes` and `graphics` hold how many are listed on the card, `display`
// whether it drives one, and `used` its MiB in use, or -1 if that is not told.
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

// Its folder's name, so that a real kernel driver on the machine stays out of the platform's.
int nvmlSystemGetDriverVersion(char* version, unsigned size) {
    std::string path = folder();
    path.pop_back();
    return std::snprintf(version, size, "%s", path.substr(path.rfind('/') + 1).c_str()) < 0;
}

int nvmlDeviceGetHandleByUUID(const char*, void** device) { return give<void*>(device, &current); }

int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, void* processes) {
    return list("processes", count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(void*, unsigned* count, void* processes) {
    return list("graphics", count, processes);
}

int nvmlDeviceGetDisplayActive(void*, int* active) { return give(active, setting("display", 0)); }

// The words are the version, total, reserved, free and used. A context takes 500 MiB.
int nvmlDeviceGetMemoryInfo_v2(void*, uint64_t* words) {
    constexpr int kNotSupported = 3;
    const int used = setting("used", 0);
    if (used < 0) return kNotSupported;
    return give<uint64_t>(&words[4], static_cast<uint64_t>(used + (current == nullptr ? 0 : 500))
                                         << 20);
}

} // extern "C"
