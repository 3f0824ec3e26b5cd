// Passes the runner's slots to a generator, a reference or a checker in C++, and takes its result.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace runner_glue {

// `Slot` in worker/child/program_host.rs.
struct Slot {
    void* data;
    size_t count;
};

template <class Element>
Element* pointer(Slot slot) {
    return static_cast<Element*>(slot.data);
}

template <class Element>
Element number(Slot slot) {
    return *pointer<Element>(slot);
}

template <class Element>
std::vector<Element> vector(Slot slot) {
    return std::vector<Element>(pointer<Element>(slot), pointer<Element>(slot) + slot.count);
}

template <class Element>
void give_number(Slot slot, Element value) {
    *pointer<Element>(slot) = value;
}

// A vector that is too short leaves poison behind it, which the runner reports if it counts.
template <class Element, class Returned>
void give_vector(Slot slot, const std::vector<Returned>& values) {
    static_assert(sizeof(Element) == sizeof(Returned) && std::is_integral_v<Element> == std::is_integral_v<Returned>,
                  "the function returns a vector of another type than its signature in the spec");
    if (values.size() > slot.count) {
        std::fprintf(stderr, "it returned %zu elements, and the shape has %zu\n", values.size(), slot.count);
        std::exit(EXIT_FAILURE);
    }
    std::copy(values.begin(), values.end(), pointer<Element>(slot));
}

inline void give_complaint(Slot slot, const std::string& complaint) {
    complaint.copy(pointer<char>(slot), slot.count);
}

inline void give_complaint(Slot slot, const char* complaint) {
    if (complaint) give_complaint(slot, std::string(complaint));
}

inline void give_complaint(Slot slot, const std::optional<std::string>& complaint) {
    if (complaint) give_complaint(slot, *complaint);
}

}  // namespace runner_glue
