// AsRust<T> is the type T of interface.h as Rust sees it, which has u64 for a pointer to void.
#include <cstddef>
#include <string_view>
#include <type_traits>

template <class T>
struct RustView {
    using Type = T;
};

template <class T>
using AsRust = typename RustView<T>::Type;

template <>
struct RustView<void*> {
    using Type = uint64_t;
};

template <>
struct RustView<const void*> {
    using Type = uint64_t;
};

template <class T>
struct RustView<T*> {
    using Type = AsRust<T>*;
};

template <class... Parameters>
struct RustView<int (*)(Parameters...)> {
    using Type = int (*)(AsRust<Parameters>...);
};
