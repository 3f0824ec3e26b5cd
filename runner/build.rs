//! Tells Cargo to compile the runner again when a built-in task or implementation changes.

fn main() {
    // `include_dir!` cannot tell Cargo that a file was added.
    println!("cargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=kernels");
}
