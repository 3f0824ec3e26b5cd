// Calls the `main` of a program that belongs to no task. src/worker/child/main_call.rs is the other
// side.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <unistd.h>

// `main` keeps its name, and so still returns 0 where it has no `return`. The call also suits one
// that takes fewer parameters.
extern "C" int runner_programs_main(int count, char** arguments, char** variables) asm("main");

// Is told, as the program exits, whether it has left a CUDA error unread.
using ExitListener = void (*)(bool has_unread_error);

static ExitListener exit_listener;

// Replaces `exit`. A handler from `atexit` would be too late, since CUDA may have shut down by then.
extern "C" void runner_exit(int status) asm("exit");
extern "C" void runner_exit(int status) {
    // A global's constructor may exit before `main` is called.
    if (exit_listener) {
        exit_listener(cudaPeekAtLastError() != cudaSuccess);
    }
    reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
}

// Runs the program, and never returns.
extern "C" void runner_run_main(int count, char** arguments, ExitListener listener) {
    // The stack seems to end here, as it does in a program of its own. So an exception that nothing
    // catches is named by the C++ library, and aborts at the line of its `throw`.
#if defined(__x86_64__)
    asm volatile(".cfi_undefined rip");
#elif defined(__aarch64__)
    asm volatile(".cfi_undefined x30");
#endif
    exit_listener = listener;
    runner_exit(runner_programs_main(count, arguments, environ));
}
