//! `--remote` and the server. The tests in `sshd` and `slurm` go through a real `sshd`.

mod class;
mod requests;
mod slurm;
mod sshd;
