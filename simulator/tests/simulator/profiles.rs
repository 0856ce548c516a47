//! Counts by line, and timelines.

use crate::harness::{Rig, kernel};
use ferry_simulator::{Config, Counts, Profile, Profiler};
use std::sync::Arc;

fn profiled(
    body: &str,
    teams: usize,
    threads: usize,
) -> (Profile, Option<Counts>, impl Fn(&str) -> u32 + use<>) {
    let (profiler, ptx) = (Arc::<Profiler>::default(), kernel("", body));
    let rig = Rig::with(Config { profiler: Some(profiler.clone()), ..Config::default() }, &ptx);
    let counts = rig.results(teams, threads).ok().map(|(_, counts)| counts);
    let line_of = move |text: &str| ptx.lines().position(|line| line.contains(text)).unwrap() as u32 + 1;
    (profiler.profiles().remove(0), counts, line_of)
}

/// Thread zero takes `turns` turns of a loop, while the others wait for it.
fn leader_loops(turns: u32) -> String {
    format!(
        ".loc 1 1 0
        setp.ne.u32 %p0, %thread, 0; mov.u32 %r0, 0; @%p0 bra wait;
        again:
        .loc 1 2 0
        red.global.add.u32 [%data], 1;
        .loc 1 3 0
        add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, {turns}; @%p1 bra again;
        wait:
        .loc 1 4 0
        barrier.sync 0;"
    )
}

#[test]
fn the_lines_add_up_to_the_launch() {
    let (profile, counts, line_of) = profiled(&leader_loops(10), 5, 64);
    let mut sum = Counts::default();
    profile.lines.values().for_each(|line| sum += line.counts);
    assert_eq!(Some(sum), counts);

    let atomic = profile.lines[&line_of("red.global")];
    assert_eq!(atomic.counts, Counts { warp_instructions: 50, global_sectors: 50, barriers: 0, atomics: 50 });
    assert_eq!(atomic.thread_instructions, 50);
    assert_eq!(profile.lines[&line_of("barrier.sync")].counts.barriers, 10);
}

#[test]
fn a_warp_waits_for_as_long_as_the_other_works() {
    for (turns, is_folded) in [(10, false), (50_000, true)] {
        let (Profile { timeline, .. }, _, line_of) = profiled(&leader_loops(turns), 3, 64);
        let waits = |warp: usize| -> Vec<_> {
            timeline.warps[warp]
                .iter()
                .filter(|it| it.lanes == 0)
                .map(|it| (it.ptx_line, it.length))
                .collect()
        };
        let barrier = line_of("barrier.sync");
        assert_eq!([waits(0), waits(1)], [[(barrier, 0)], [(barrier, 4 * u64::from(turns))]]);
        let alone = timeline.warps[0].iter().filter(|stretch| stretch.lanes == 1);
        assert_eq!(alone.map(|stretch| stretch.length).sum::<u64>(), 4 * u64::from(turns));
        assert_eq!((timeline.is_folded, timeline.is_cut), (is_folded, false));
        assert!(timeline.warps[0].len() < 300);
    }
}

#[test]
fn a_timeline_of_many_barriers_is_cut_and_the_counts_are_not() {
    let body = "mov.u32 %r0, 0;
        again: barrier.sync 0;
        add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 20000; @%p1 bra again;";
    let (profile, _, line_of) = profiled(body, 1, 64);
    assert!(profile.timeline.is_cut);
    assert_eq!(profile.lines[&line_of("barrier.sync")].counts.barriers, 40_000);
}

#[test]
fn a_launch_that_faults_has_a_profile() {
    let (profile, counts, line_of) = profiled("mov.u64 %rd0, 8;\nst.global.u32 [%rd0], 1;", 1, 32);
    assert_eq!(counts, None);
    assert_eq!(profile.lines[&line_of("mov.u64")].thread_instructions, 32);
    assert_eq!(profile.timeline.warps.len(), 1);
}
