//! Runs decoded code: a grid of teams on all cores, a team a warp at a time, a warp a block at a time.

pub mod access;
pub mod atomic;
mod barrier;
mod collective;
pub mod company;
mod context;
mod crew;
mod float_environment;
mod frames;
mod grid;
pub mod heap;
pub mod hook;
pub mod journal;
pub mod lanes;
pub mod library;
pub mod meter;
pub mod non_coherent;
mod printf;
pub mod profile;
mod sectors;
pub mod stack;
mod taint;
mod team;
mod warp;

pub use context::{Context, Executed, Launch, Stop};
pub use grid::run_grid;
pub use lanes::Handler;
