//! ferry as a stand-in for `cc`.

mod build_systems;
mod checking;
mod debugging;
mod deferred;
mod hardening;
mod libraries;
mod linking;
mod options;
mod preprocessing;
mod printing;
mod stored;
mod unified;
mod visibility;
