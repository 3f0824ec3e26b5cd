#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "trial_opencl.h"

std::vector<float> Twice(const std::vector<float>& input) {
    const char* source = "__kernel void twice(__global float* x) { x[get_global_id(0)] *= 2; }";
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    cl_kernel kernel = clCreateKernel(program, "twice", nullptr);

    std::vector<float> output = input;
    const size_t count = output.size();
    const size_t bytes = count * sizeof(float);
    cl_mem values = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, output.data(), nullptr);
    clSetKernelArg(kernel, 0, sizeof values, &values);
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, values, CL_TRUE, 0, bytes, output.data(), 0, nullptr, nullptr);

    clReleaseMemObject(values);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return output;
}
