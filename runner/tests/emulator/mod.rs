//! CUDA on the emulator.

mod courses;
mod faults;
mod recorded;
