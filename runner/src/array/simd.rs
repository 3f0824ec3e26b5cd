//! Chooses vector instructions at run time, so that one binary is fast on every CPU.

/// Runs `work` compiled for this CPU's vector instructions.
///
/// Only code that is inlined into this call gains them, so mark the closure `#[inline(always)]`
/// and write plain loops in it.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Whether code inside [`vectorised`] has an instruction for `mul_add`, the fused multiply-add.
pub fn has_fma() -> bool {
    !matches!(pulp::Arch::new(), pulp::Arch::Scalar)
}
