//! The simulator, through its public interface.

mod calls;
mod faults;
mod harness;
mod instructions;
mod loading;
mod scheduling;
mod twins;
