//! What a device program that prints tells the runtime, since CUDA itself reports nothing that goes wrong there.

/// The device variable that holds a [`Tally`].
pub const TALLY: &str = "__ferry_print_tally";

/// The device variable that points to a [`Mailbox`].
pub const MAILBOX: &str = "__ferry_mailbox";

/// Carries what kernels write to `stderr`, and the status that they give `exit`. The device library declares it too.
///
/// A ring of [`Mailbox::RING_BYTES`] follows it. A message there starts with its size, as a `u64` that is a multiple of 8
/// and is written last. Then come its format and its arguments: each string with its terminator, and each number in 8
/// bytes. The host leaves zeros where it has read.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Mailbox {
    /// The bytes of all messages so far.
    pub posted: u64,
    /// Those that the host has read.
    pub delivered: u64,
    /// The messages that found the ring full.
    pub lost: u64,
    /// Zero, or one more than the status.
    pub exit: u64,
    /// The host's two `FILE` pointers, which a region gets if it names them.
    pub stdout: u64,
    pub stderr: u64,
}

impl Mailbox {
    pub const RING_BYTES: u64 = 1 << 20;
}

/// Its counts only grow, so that launches which overlap need not agree on when to reset them.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Tally {
    /// Of the driver's buffer.
    pub bytes: u64,
    /// The calls whose format had a conversion that CUDA prints as it is written.
    pub misprints: u64,
}
