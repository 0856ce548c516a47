//! IR to LLVM IR, and host objects.
