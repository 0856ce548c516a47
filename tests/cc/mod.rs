//! ferry as a stand-in for `cc`.

mod build_systems;
mod checking;
mod debugging;
mod deferred;
mod hand_over;
mod hardening;
mod intrinsics;
mod libraries;
mod linking;
mod mixing;
mod options;
mod preprocessing;
mod printing;
mod reporting;
mod stored;
mod unified;
mod visibility;
mod warnings;
