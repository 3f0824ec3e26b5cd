// Khronos no longer ships <CL/cl.hpp>, which older courses and books use. Where the machine lacks
// it, this takes its place, and sets the present bindings to behave as the old ones did.
#pragma once

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif
#define CL_HPP_ENABLE_PROGRAM_CONSTRUCTION_FROM_ARRAY_COMPATIBILITY
#define CL_HPP_ENABLE_SIZE_T_COMPATIBILITY
#define CL_HPP_CL_1_2_DEFAULT_BUILD

#include <CL/opencl.hpp>

namespace cl {
template <class... Arguments>
using make_kernel = compatibility::make_kernel<Arguments...>;
}
