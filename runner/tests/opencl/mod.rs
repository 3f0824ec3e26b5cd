//! Tasks that require OpenCL. Those on a real GPU are in `gpu/opencl.rs`.

mod any_device;
mod oclgrind;
mod without_tools;

pub use any_device::{OPENCL, OnDevice, opencl_course};
