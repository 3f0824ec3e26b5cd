//! Tells Cargo to compile the runner again when a built-in task, an implementation or Python's glue
//! changes.

fn main() {
    // `include_dir!` cannot tell Cargo that a file was added.
    println!("cargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed=runner/glue/python");
}
