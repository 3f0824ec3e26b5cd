//! Inputs whose values come from a file: a NumPy array, a picture, or raw bytes.

mod data_file;
mod npy;
mod picture;

pub use data_file::DataFile;
