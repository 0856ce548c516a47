//! Threads make progress on their own, and still come back together.

use crate::harness::{FRAME_INSTRUCTIONS, Rig, each_thread, kernel, results};
use ferry_simulator::Config;

fn instructions(declarations: &str, body: &str) -> u64 {
    Rig::new(&kernel(declarations, body)).results(1, 32).unwrap().1.warp_instructions - FRAME_INSTRUCTIONS
}

const ODD: &str = "and.b32 %r1, %thread, 1; setp.ne.u32 %p1, %r1, 0;";

#[test]
fn lanes_reunite_whatever_the_order_of_the_text() {
    let body = format!("{ODD} @%p1 bra odd; bra join; join: activemask.b32 %result; bra end; odd: bra join;");
    assert_eq!(results("", &body, 32), [u32::MAX; 32]);
    assert_eq!(instructions("", &body), 7);
}

#[test]
fn lanes_that_continue_wait_for_the_rest_of_the_loop() {
    let body = format!(
        "{ODD} mov.b32 %result, -1; mov.b32 %r2, 0;
        top: activemask.b32 %r3; and.b32 %result, %result, %r3;
            add.u32 %r2, %r2, 1; setp.gt.u32 %p2, %r2, 5; @%p2 bra end;
            @%p1 bra top;
            not.pred %p3, %p1; bra top;"
    );
    assert_eq!(results("", &body, 32), [u32::MAX; 32]);
}

#[test]
fn lanes_reunite_after_loops_of_different_lengths_and_after_calls() {
    let function = ".func wander() { .reg .pred %p; .reg .b32 %r; mov.u32 %r, %laneid;
        again: sub.s32 %r, %r, 1; setp.lt.s32 %p, %r, 0; @%p ret; bra again; }";
    let body = format!("{ODD} @%p1 call wander; activemask.b32 %result;");
    assert_eq!(results(function, &body, 32), [u32::MAX; 32]);
}

#[test]
fn a_loop_with_two_entries_runs() {
    let body = format!(
        "{ODD} @%p1 bra second;
        first: add.u32 %result, %result, 1;
        second: add.u32 %result, %result, 10; setp.lt.u32 %p2, %result, 30; @%p2 bra first;"
    );
    assert_eq!(results("", &body, 32), each_thread(32, |thread| 33 - thread % 2));
}

#[test]
fn an_indirect_branch_parts_lanes() {
    let body = "rem.u32 %r1, %thread, 3; table: .branchtargets a, b, end; brx.idx %r1, table;
        a: add.u32 %result, %result, 1; b: add.u32 %result, %result, 1;";
    assert_eq!(results("", body, 40), each_thread(40, |thread| 2 - thread % 3));
}

const LOCKED_INCREMENT: &str = "
    spin: atom.acquire.gpu.cas.b32 %r1, [%data], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra spin;
    ld.u32 %result, [%data+4]; add.u32 %r2, %result, 1; st.u32 [%data+4], %r2;
    st.release.gpu.b32 [%data], 0;";

#[test]
fn a_spin_lock_works_within_a_warp_and_across_teams() {
    for schedule_seed in [None, Some(1), Some(2)] {
        let rig = Rig::with(Config { schedule_seed, ..Config::default() }, &kernel("", LOCKED_INCREMENT));
        let (mut tickets, _) = rig.results(9, 70).unwrap();
        tickets.sort_unstable();
        assert_eq!(tickets, each_thread(9 * 70, |ticket| ticket));
    }
}

#[test]
fn lanes_reunite_after_a_lock() {
    assert_eq!(results("", &format!("{LOCKED_INCREMENT} activemask.b32 %result;"), 32), [u32::MAX; 32]);
}

#[test]
fn a_spin_on_a_plain_load_lets_the_writer_run() {
    let body = "setp.eq.u32 %p1, %thread, 31; @%p1 bra skip;
        spin: ld.u32 %r1, [%data]; setp.eq.u32 %p2, %r1, 0; @%p2 bra spin;
        skip: st.u32 [%data], 7; ld.u32 %result, [%data];";
    assert_eq!(results("", body, 32), [7; 32]);
}

#[test]
fn teams_can_wait_for_more_teams_than_there_are_cores() {
    // The second loop counts its turns, so its state never recurs.
    for extra in ["", "add.u32 %r2, %r2, 1;"] {
        let body = format!(
            "atom.add.u32 %r1, [%data], 1;
            spin: {extra} ld.acquire.gpu.u32 %result, [%data]; setp.lt.u32 %p1, %result, 20; @%p1 bra spin;"
        );
        assert_eq!(Rig::new(&kernel("", &body)).results(20, 1).unwrap().0, [20; 20]);
    }
}

#[test]
fn a_barrier_orders_teams_of_any_size() {
    let body = ".shared .u32 slots[1024]; mov.u32 %r1, slots; mov.u32 %r2, %ntid.x;
        mad.lo.u32 %r3, %thread, 4, %r1; st.shared.u32 [%r3], %thread;
        bar.sync 0;
        sub.u32 %r2, %r2, %thread; mad.lo.u32 %r3, %r2, 4, %r1; ld.shared.u32 %result, [%r3+-4];";
    for threads in [1, 2, 31, 33, 100, 1024] {
        assert_eq!(results("", body, threads as usize), each_thread(threads, |thread| threads - 1 - thread));
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_end() {
    let body = "setp.ge.u32 %p1, %thread, 40; @%p1 bra end; bar.red.popc.u32 %result, 0, !%p1;";
    assert_eq!(results("", body, 100), each_thread(100, |thread| if thread < 40 { 40 } else { 0 }));
}

#[test]
fn a_producer_arrives_without_waiting() {
    let body = "setp.lt.u32 %p1, %thread, 32; @%p1 bra consume;
        st.u32 [%data], 5; bar.arrive 3, 64; bra end;
        consume: bar.sync 3, 64; ld.u32 %result, [%data];";
    assert_eq!(results("", body, 64), each_thread(64, |thread| if thread < 32 { 5 } else { 0 }));
}

/// The shape of a state-machine kernel: the main thread meets the workers from other code and another depth.
#[test]
fn threads_meet_at_different_instructions_and_call_depths() {
    let region =
        "barrier.sync 1; mov.u32 %r2, %tid.x; setp.eq.u32 %p2, %r2, 0; barrier.red.or.pred %p3, 1, %p2;
        ld.global.u32 %r3, [message]; add.u32 %r3, %r3, %r2; shfl.sync.bfly.b32 %r3, %r3, 1, 31, -1;
        selp.b32 %r3, %r3, 0, %p3;";
    let declarations = format!(
        ".global .u32 message;
        .func (.param .b32 value) main_part() {{
            .reg .pred %p<4>; .reg .b32 %r<4>;
            st.global.u32 [message], 100; {region} st.param.b32 [value], %r3; ret;
        }}"
    );
    let body = format!(
        "setp.ne.u32 %p1, %thread, 0; @%p1 bra worker;
        {{ .param .b32 got; call (got), main_part, (); ld.param.b32 %result, [got]; }} bra end;
        worker: {region} mov.b32 %result, %r3;"
    );
    for threads in [2, 32, 70] {
        assert_eq!(
            results(&declarations, &body, threads as usize),
            each_thread(threads, |thread| 100 + (thread ^ 1))
        );
    }
}

#[test]
fn a_value_from_an_absent_lane_can_be_discarded() {
    let fetch = "shfl.sync.down.b32 %r1, %thread, 2, 31, -1; setp.lt.u32 %p1, %thread, 3;";
    let discards = [
        "add.u32 %r2, %r1, 0; selp.b32 %result, %r2, 0, %p1;",
        "@%p1 mov.b32 %result, %r1;",
        "setp.gt.u32 %p2, %r1, 0; and.pred %p2, %p2, %p1; @!%p2 bra end; mov.b32 %result, %r1;",
        ".local .u32 spill; st.local.u32 [spill], %r1; @%p1 ld.local.u32 %result, [spill];",
    ];
    for discard in discards {
        assert_eq!(results("", &format!("{fetch} {discard}"), 5), [2, 3, 4, 0, 0], "{discard}");
    }
}

#[test]
fn a_seed_changes_the_order_of_warps_repeatably() {
    let order = |seed| {
        let config = Config { schedule_seed: Some(seed), ..Config::default() };
        Rig::with(config, &kernel("", "atom.add.u32 %result, [%data], 1;")).results(1, 256).unwrap().0
    };
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn every_team_of_a_large_grid_runs_once() {
    for schedule_seed in [None, Some(3)] {
        let ptx = kernel("", "red.add.u32 [%data], 1; mov.b32 %result, %team;");
        let (teams, counts) =
            Rig::with(Config { schedule_seed, ..Config::default() }, &ptx).results(20_001, 1).unwrap();
        assert_eq!((teams, counts.atomics), (each_thread(20_001, |team| team), 20_001));
    }
}
