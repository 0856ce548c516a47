//! What compiled programs and ferry's runtime agree on.
//!
//! Host code describes *what* a construct maps and asks for ([`call`]). *How* a kernel wants to be
//! launched is decided at link time, and travels beside the PTX in a [`manifest::Manifest`].

pub mod call;
pub mod check;
pub mod formula;
pub mod interop;
pub mod manifest;
pub mod needs;
pub mod nest;
pub mod printing;
pub mod record;
pub mod reporting;
pub mod stream;
pub mod task_reduction;
pub mod walk;
