// Says which launches seem to succeed and do nothing. src/worker/withholding.rs sets the variables.
#pragma once

#include <cstdlib>
#include <sstream>
#include <string>

namespace withholding {

inline std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

// These are read before the submission is loaded.
static const std::string launches = variable("RUNNER_WITHHELD_LAUNCHES");
static const std::string libraries = variable("RUNNER_WITHHELD_LIBRARIES");

inline bool is_on() { return !launches.empty(); }

// Whether the file with this name is one of the libraries.
inline bool is_library(const std::string& file_name) {
    std::istringstream prefixes(libraries);
    for (std::string prefix; prefixes >> prefix;) {
        if (file_name.rfind(prefix, 0) == 0) {
            return true;
        }
    }
    return false;
}

inline bool applies_to(bool is_of_library, bool has_shared_memory) {
    if (is_of_library) {
        return launches == "libraries";
    }
    return launches == "own" || (launches == "shared" && has_shared_memory);
}

}  // namespace withholding
