// Compiled with the glue; or, for a template, after the source that defines it.
template <class RunnerType>
static void* runner_address() {
    return reinterpret_cast<void*>(static_cast<RunnerFunction<RunnerType>*>(RUNNER_ENTRY));
}

template <class... RunnerTypes>
static void* runner_instance(size_t variant) {
    void* const instances[] = {runner_address<RunnerTypes>()...};
    return instances[variant];
}

extern "C" void* runner_entry(size_t variant) { return runner_instance<RUNNER_TYPES>(variant); }
