// Lets an adapter run a student's whole program. Adapters include this as "runner_main.h".
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

// The program's `main` keeps its name, and so still returns 0 where it has no `return`. The call
// also suits one that takes no parameters.
extern "C" int runner_programs_main(int count, char** arguments) asm("main");

// This is in call.cpp.
extern "C" void runner_until_exit(void (*work)(void*), void* context);

// Runs the program with these arguments after its own name. It returns when the program ends with
// status 0, by `return` or by `exit`. Any other status fails the run.
inline void runner_main(std::vector<std::string> arguments = {}) {
    arguments.insert(arguments.begin(), "program");
    std::vector<char*> pointers;
    for (std::string& argument : arguments) {
        pointers.push_back(&argument[0]);
    }
    pointers.push_back(nullptr);

    const auto run = [](void* context) {
        auto& all = *static_cast<std::vector<char*>*>(context);
        std::exit(runner_programs_main(static_cast<int>(all.size()) - 1, all.data()));
    };
    runner_until_exit(run, &pointers);
}
