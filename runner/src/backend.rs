//! Where a submission runs: the CPU, a GPU or the emulator.
