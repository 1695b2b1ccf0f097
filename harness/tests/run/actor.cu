// Does what its arguments say, in order, so that one build serves most tests.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <initializer_list>
#include <unistd.h>

static void act(const char* action) {
    const auto is = [action](const char* name) { return std::strcmp(action, name) == 0; };
    CUdeviceptr buffer = 0;
    if (is("refuse")) cuMemFree(0);
    if (is("leak")) cuMemAlloc(&buffer, 8);
    if (is("tidy") && cuMemAlloc(&buffer, 8) == CUDA_SUCCESS) cuMemFree(buffer);
    if (is("fault")) cuMemcpyHtoD(1, nullptr, 0);
    if (is("future")) cuMemcpyHtoD(2, nullptr, 0);
    if (is("sync")) cuCtxSynchronize();
    if (is("crash")) std::raise(SIGSEGV);
    if (is("pid")) std::printf("%d\n", getpid());
    if (is("escapes")) std::printf("\x1b[2J\xff <b>&]]> \x01\n");
    if (is("stubborn")) std::signal(SIGTERM, SIG_IGN);
    if (is("fork") && fork() == 0) _exit(static_cast<int>(sleep(600)));
    if (is("sleep")) sleep(600);
    if (is("nap")) usleep(300000);
    for (long i = 0; is("retry") && i < 300000; ++i) cuMemFree(0);
    for (long i = 0; is("hoard") && i < 600000; ++i) cuMemAlloc(&buffer, 1);
    for (long i = 0; is("flood") && i < 200000; ++i) std::puts("a line of the flood");
    if (is("environment"))
        for (const char* name : {"CUDA_LAUNCH_BLOCKING", "LANG", "CUDA_DEVICE_MAX_CONNECTIONS"})
            std::printf("%s=%s\n", name, std::getenv(name) ? std::getenv(name) : "");
    // Raises the record's count of used words, as a writer does before it writes an entry.
    if (is("half-entry") && chdir(std::getenv("CUDAFAULT_CHANNEL")) == 0)
        std::exit(std::system("printf '\\377\\037' | dd of=0.record bs=1 seek=8 conv=notrunc; "
                              "kill -KILL $PPID"));
    // A path names a file to create, which tells the test that the program is running.
    if (action[0] == '/') std::fclose(std::fopen(action, "w"));
}

int main(int count, char** actions) {
    CUcontext context = nullptr;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    for (int i = 1; i < count; ++i) act(actions[i]);
    return 0;
}
