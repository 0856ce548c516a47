//! The simulator, through its public interface.

mod buffers;
mod calls;
mod compilers;
mod faults;
mod harness;
mod hook;
mod instructions;
mod loading;
mod profiles;
mod scheduling;
mod twins;
