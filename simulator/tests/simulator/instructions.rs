//! Each rule at its edges. A case leaves its result in register 0 of some size.

use crate::harness::{Rig, each_thread, kernel, results};

fn check(cases: &[(&str, u64)]) {
    for &(code, want) in cases {
        let widen = match () {
            _ if code.contains("%rd0") => "",
            _ if code.contains("%r0") => "cvt.u64.u32 %rd0, %r0;",
            _ if code.contains("%h0") => "cvt.u64.u16 %rd0, %h0;",
            _ => "selp.b64 %rd0, 1, 0, %p0;",
        };
        let body = format!(
            "{code}; {widen} mov.b64 {{%r6, %r7}}, %rd0; setp.eq.u32 %p7, %thread, 0; selp.b32 %result, %r6, %r7, %p7;"
        );
        let halves = results("", &body, 2);
        let got = u64::from(halves[1]) << 32 | u64::from(halves[0]);
        assert_eq!(got, want, "`{code}` gave {got:#x}, not {want:#x}");
    }
}

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn integer_arithmetic() {
    check(&[
        ("add.s32 %r0, 2147483647, 1", 0x8000_0000),
        ("add.sat.s32 %r0, 2147483647, 1", 0x7fff_ffff),
        ("sub.sat.s32 %r0, -2147483648, 1", 0x8000_0000),
        ("add.u16 %h1, 65535, 2; min.u16 %h0, %h1, 5", 1),
        ("add.s16x2 %r0, 0x0001ffff, 0x00020001", 0x0003_0000),
        ("max.s16x2 %r0, 0x8000ffff, 0x00020001", 0x0002_0001),
        ("min.relu.s32 %r0, -3, 4", 0),
        ("mul.hi.s32 %r0, -2, 3", 0xffff_ffff),
        ("mul.hi.u32 %r0, -2, 3", 2),
        ("mul.hi.s16 %h0, -2, 3", 0xffff),
        ("mul.hi.u64 %rd0, -1, -1", u64::MAX - 1),
        ("mul.hi.s64 %rd0, -1, -1", 0),
        ("mul.wide.s32 %rd0, -2, 3", -6i64 as u64),
        ("mul.wide.u32 %rd0, -1, 2", 0x1_ffff_fffe),
        ("mul.wide.u16 %r0, 65535, 65535", 0xfffe_0001),
        ("mad.wide.s32 %rd0, -2, 3, 10", 4),
        ("mad.hi.u32 %r0, -1, -1, 3", 1),
        ("mul24.lo.s32 %r0, 0x01ffffff, 5", -5i32 as u32 as u64),
        ("mad24.hi.u32 %r0, 0x800000, 0x800000, 1", 0x4000_0001),
        ("sad.s32 %r0, -5, 5, 1", 11),
        ("div.s32 %r0, -7, 2", -3i32 as u32 as u64),
        ("rem.s32 %r0, -7, 2", 0xffff_ffff),
        ("div.s32 %r0, -2147483648, -1", 0x8000_0000),
        ("rem.s64 %rd0, 0x8000000000000000, -1", 0),
        ("div.u32 %r0, 7, 0", 0xffff_ffff),
        ("div.u64 %rd0, -1, 2", u64::MAX / 2),
        ("abs.s32 %r0, -2147483648", 0x8000_0000),
        ("abs.s16 %h0, -3", 3),
        ("min.s64 %rd0, -1, 1", u64::MAX),
        ("min.u64 %rd0, -1, 1", 1),
    ]);
}

#[test]
fn carry_chains() {
    check(&[
        ("add.cc.u32 %r1, -1, 1; addc.cc.u32 %r1, -1, 0; addc.u32 %r0, 5, 0", 6),
        ("add.cc.u32 %r1, -1, 1; add.cc.u32 %r1, 1, 1; addc.u32 %r0, 5, 0", 5),
        ("sub.cc.u64 %rd1, 0, 1; subc.cc.u64 %rd1, 0, 0; subc.u64 %rd0, 5, 0", 4),
        ("mov.u32 %r1, -1; mad.lo.cc.u32 %r1, %r1, 1, 1; madc.hi.u32 %r0, -1, 2, %r1", 2),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shl.b32 %r0, 1, 32", 0),
        ("shl.b64 %rd0, 1, 63", 1 << 63),
        ("shl.b16 %h1, 0xff01, 8; shr.u16 %h0, %h1, 4", 0x10),
        ("shr.s32 %r0, -8, 99", 0xffff_ffff),
        ("shr.s16 %h0, 0x8000, 15", 0xffff),
        ("shr.u64 %rd0, -1, 64", 0),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3),
        ("shf.l.clamp.b32 %r0, 7, 1, 33", 7),
        ("shf.r.wrap.b32 %r0, 7, 1, 32", 7),
        ("shf.r.clamp.b32 %r0, 2, 1, 1", 0x8000_0001),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a),
        ("cnot.b32 %r0, 0", 1),
        ("popc.b64 %r1, -1; mov.b32 %r0, %r1", 64),
        ("clz.b32 %r0, 0", 32),
        ("clz.b64 %r0, 1", 63),
        ("brev.b32 %r0, 1", 0x8000_0000),
        ("bfind.u32 %r0, 0", 0xffff_ffff),
        ("bfind.s32 %r0, -5", 2),
        ("bfind.shiftamt.u32 %r0, 1", 31),
        ("bfe.u32 %r0, 0xabcd1234, 12, 8", 0xd1),
        ("bfe.s32 %r0, 0xabcd1234, 12, 8", 0xffff_ffd1),
        ("bfe.s32 %r0, 0x80000000, 40, 8", 0xffff_ffff),
        ("bfe.s32 %r0, -1, 4, 0", 0),
        ("bfe.u64 %rd0, -1, 60, 8", 0xf),
        ("bfi.b32 %r0, 0xff, 0, 28, 8", 0xf000_0000),
        ("bfi.b64 %rd0, 0, -1, 4, 200", 0xf),
        ("szext.wrap.s32 %r0, 0x80, 40", 0xffff_ff80),
        ("bmsk.clamp.b32 %r0, 28, 40", 0xf000_0000),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740", 0xff77_4480),
        ("prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x4433_2211),
        ("mov.b64 %rd0, {1, 2}", 0x2_0000_0001),
        (
            "mov.b64 {%h1, %h2, _, %h3}, 0x0004000300020001; mov.b64 %rd0, {%h3, %h2, %h1, %h1}",
            0x0001_0001_0002_0004,
        ),
    ]);
}

#[test]
fn float_arithmetic() {
    check(&[
        ("add.rn.f32 %r0, 1.0, 0f33800000", single(1.0)),
        ("add.rp.f32 %r0, 1.0, 0f33800000", single(1.0) + 1),
        ("sub.rm.f32 %r0, 1.0, 1.0", single(-0.0)),
        ("sub.rz.f64 %rd0, 1.0, 1e-300", 1f64.to_bits() - 1),
        ("mul.rz.f32 %r0, 1e30, 1e30", single(f32::MAX)),
        ("mul.f32 %r0, 0f00800000, 0.5", 0x0040_0000),
        ("mul.ftz.f32 %r0, 0f80800000, 0.5", single(-0.0)),
        ("add.sat.f32 %r0, 0f7fc00000, 1.0", 0),
        ("fma.rn.f64 %rd0, 0.1, 10.0, -1.0", 0.1f64.mul_add(10.0, -1.0).to_bits()),
        ("fma.rm.f32 %r0, 1e-30, -1e-30, 1.0", single(1.0) - 1),
        ("div.rn.f32 %r0, 1.0, 3.0", 0x3eaa_aaab),
        ("div.rz.f32 %r0, 1.0, 3.0", 0x3eaa_aaaa),
        ("div.approx.f32 %r0, 1e38, 2e38", 0),
        ("div.full.f32 %r0, 1e38, 2e38", single(0.5)),
        ("rcp.rp.f64 %rd0, 3.0", (1f64 / 3.0).to_bits() + 1),
        ("rcp.approx.ftz.f64 %rd0, 3.0", 0x3fd5_5555_0000_0000),
        ("sqrt.rp.f32 %r0, 2.0", 0x3fb5_04f4),
        ("sqrt.rz.f64 %rd0, 2.0", 2f64.sqrt().to_bits() - 1),
        ("sqrt.rp.f64 %rd0, 4.0", 2f64.to_bits()),
        ("rsqrt.approx.f32 %r0, 0.0", single(f32::INFINITY)),
        ("ex2.approx.ftz.f32 %r0, -130.0", 0),
        ("lg2.approx.f32 %r0, 8.0", single(3.0)),
        ("min.f32 %r0, 0f7fc00000, 2.0", single(2.0)),
        ("min.f32 %r0, 0.0, -0.0", single(-0.0)),
        ("max.f64 %rd0, -0.0, 0.0", 0),
        ("max.NaN.f32 %r1, 0f7fc00000, 2.0; testp.notanumber.f32 %p0, %r1", 1),
        ("copysign.f32 %r0, -1.0, 2.0", single(-2.0)),
        ("add.rn.f16 %h0, 0x3c00, 0x1000", 0x3c00),
        ("fma.rn.f16x2 %r0, 0x40003c00, 0x40004000, 0x3c003c00", 0x4500_4200),
        ("neg.bf16 %h0, 0x3f80", 0xbf80),
    ]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hosts_rounding_mode_is_ignored_and_kept() {
    const FE_TONEAREST: i32 = 0;
    const FE_UPWARD: i32 = 0x800;
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
        safe fn fegetround() -> i32;
    }
    let rig = Rig::new(&kernel("", "add.f32 %result, 1.0, 1e-10;"));
    fesetround(FE_UPWARD);
    let (outcome, mode) = (rig.results(1, 1), fegetround());
    fesetround(FE_TONEAREST);
    assert_eq!((outcome.unwrap().0, mode), (vec![1f32.to_bits()], FE_UPWARD));
}

#[test]
fn comparisons() {
    check(&[
        ("setp.lt.s32 %p0, -1, 0", 1),
        ("setp.lt.u32 %p0, -1, 0", 0),
        ("setp.hs.u64 %p0, -1, 0", 1),
        ("add.u16 %h1, 65535, 1; setp.eq.b16 %p0, %h1, 0", 1),
        ("setp.ne.f32 %p0, 0f7fc00000, 1.0", 0),
        ("setp.neu.f32 %p0, 0f7fc00000, 1.0", 1),
        ("setp.ge.f64 %p0, 0d7ff8000000000000, 1.0", 0),
        ("setp.gtu.f64 %p0, 0.0, 1.0", 0),
        ("setp.eq.ftz.f32 %p0, 0f00000001, 0.0", 1),
        ("setp.gt.f16x2 %p1|%p0, 0x40003c00, 0x3c004000", 1),
        ("mov.pred %p1, -1; setp.eq.and.s32 %p1|%p0, 1, 2, %p1", 1),
        ("mov.pred %p1, 1; setp.eq.or.s32 %p0, 1, 2, !%p1", 0),
        ("set.lt.f32.s32 %r0, 1, 2", single(1.0)),
        ("testp.subnormal.f32 %p0, 0f00000001", 1),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.s64.s32 %rd0, -1", u64::MAX),
        ("cvt.u64.u32 %rd0, -1", 0xffff_ffff),
        ("mov.b64 %rd1, 0x180; cvt.s64.s8 %rd0, %rd1", -128i64 as u64),
        ("cvt.s8.u32 %r0, 0x180", 0xffff_ff80),
        ("cvt.u16.s8 %r0, 0x80", 0xff80),
        ("cvt.sat.u8.s32 %h0, 300", 255),
        ("cvt.sat.s16.s64 %h0, -99999", 0x8000),
        ("cvt.rn.f32.s32 %r0, 16777217", single(16777216.0)),
        ("cvt.rp.f32.s32 %r0, 16777217", single(16777218.0)),
        ("cvt.rm.f32.s32 %r0, -16777217", single(-16777218.0)),
        ("cvt.rz.f64.u64 %rd0, -1", (u64::MAX as f64).to_bits() - 1),
        ("cvt.rn.f32.u64 %r0, -1", single(u64::MAX as f32)),
        ("cvt.rn.f64.s16 %rd0, -2", (-2f64).to_bits()),
        ("cvt.rni.s32.f32 %r0, 2.5", 2),
        ("cvt.rmi.s64.f64 %rd0, -0.5", u64::MAX),
        ("cvt.rzi.s32.f32 %r0, 1e20", 0x7fff_ffff),
        ("cvt.rzi.u32.f64 %r0, -5.0", 0),
        ("cvt.rzi.u16.f32 %h0, 1e9", 0xffff),
        ("cvt.rzi.s32.f32 %r0, 0f7fc00000", 0),
        ("cvt.rzi.s64.f32 %rd0, 0f7fc00000", 1 << 63),
        ("cvt.rpi.f32.f32 %r0, -0.5", single(-0.0)),
        ("cvt.rpi.ftz.s32.f32 %r0, 0f00000001", 0),
        ("cvt.sat.f32.f32 %r0, 1.5", single(1.0)),
        ("cvt.rn.f32.f64 %r0, 0.1", single(0.1)),
        ("cvt.rz.f32.f64 %r0, 0.1", single(0.1) - 1),
        ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
        ("cvt.f32.f16 %r0, 0x0001", single(2f32.powi(-24))),
        ("cvt.rn.bf16x2.f32 %r0, 1.0, 2.0", 0x3f80_4000),
    ]);
}

#[test]
fn loads_extend_and_stores_truncate() {
    for (space, declaration) in
        [("local", ".local .align 16 .b8 x[16];"), ("shared", ".shared .align 16 .b8 x[16];")]
    {
        let filled = format!("{declaration} st.{space}.v2.b64 [x], {{0x8877665544332211, -2}};");
        let cases = [
            (format!("{filled} ld.{space}.s8 %rd0, [x+7]"), 0x88u8 as i8 as u64),
            (format!("{filled} ld.{space}.u16 %r0, [x+6]"), 0x8877),
            (format!("{filled} ld.{space}.s32 %rd0, [x+8]"), -2i64 as u64),
            (format!("{filled} ld.{space}.v4.u8 {{_, %h1, %h0, _}}, [x+4]"), 0x77),
            (
                format!("{filled} mov.b64 %rd1, 0x1ff; st.{space}.u8 [x+1], %rd1; ld.{space}.b32 %r0, [x]"),
                0x4433_ff11,
            ),
            (format!("{filled} cvta.{space}.u64 %rd1, x; ld.volatile.u32 %r0, [%rd1+4]"), 0x8877_6655),
            (format!("{declaration} cvta.{space}.u64 %rd1, x; isspacep.{space} %p0, %rd1"), 1),
            (format!("{declaration} ld.{space}.b64 %rd0, [x]"), u64::MAX),
        ];
        check(&cases.each_ref().map(|(code, want)| (code.as_str(), *want)));
    }
}

#[test]
fn atomics() {
    // The initial word, the operation for four threads, and the final word.
    let cases = [
        ("5", "add.u32 %r0, [%data], %thread", 11),
        ("5", "acq_rel.gpu.global.min.s32 %r0, [%data], -1", u32::MAX),
        ("5", "min.u32 %r0, [%data], -1", 5),
        ("5", "xor.b32 %r0, [%data], %thread", 5),
        ("5", "exch.b32 %r0, [%data], %thread", 3),
        ("2", "cas.b32 %r0, [%data], %thread, 9", 9),
        ("0x10002", "cas.b16 %h0, [%data+2], 1, 7", 0x70002),
        ("1", "inc.u32 %r0, [%data], 2", 2),
        ("1", "dec.u32 %r0, [%data], 2", 0),
        ("0f3f800000", "add.f32 %r0, [%data], 0.5", 3f32.to_bits()),
        ("0", "add.f32 %r0, [%data], 0f00000001", 0),
    ];
    for (initial, operation, want) in cases {
        let body = format!("st.b32 [%data], {initial}; atom.{operation}; ld.b32 %result, [%data];");
        assert_eq!(results("", &body, 4), [want; 4], "{operation}");
    }
    assert_eq!(results("", "atom.add.u32 %result, [%data], 1;", 70), each_thread(70, |thread| thread));
}

#[test]
fn warp_collectives() {
    let odd = "and.b32 %r1, %thread, 1; setp.ne.u32 %p1, %r1, 0;";
    type Want = fn(u32) -> u32;
    let cases: [(&str, Want); _] = [
        ("shfl.sync.down.b32 %result, %thread, 3, 31, -1;", |t| if t < 29 { t + 3 } else { t }),
        ("shfl.sync.up.b32 %result, %thread, 3, 0x1800, -1;", |t| if t % 8 >= 3 { t - 3 } else { t }),
        ("shfl.sync.bfly.b32 %result, %thread, 5, 31, -1;", |t| t ^ 5),
        ("shfl.sync.idx.b32 %result, %thread, 10, 0x181f, -1;", |t| t / 8 * 8 + 2),
        ("shfl.sync.down.b32 %r0|%p0, %thread, 3, 31, -1; selp.b32 %result, 1, 0, %p0;", |t| (t < 29).into()),
        ("vote.sync.ballot.b32 %result, !%p1, -1;", |_| 0x5555_5555),
        ("vote.sync.any.pred %p0, %p1, -1; selp.b32 %result, 1, 0, %p0;", |_| 1),
        ("@%p1 vote.sync.all.pred %p1, %p1, 0xaaaaaaaa; selp.b32 %result, 1, 0, %p1;", |t| t % 2),
        ("match.any.sync.b32 %result, %r1, -1;", |t| 0x5555_5555 << (t % 2)),
        ("shl.b32 %r2, 0x55555555, %r1; redux.sync.add.u32 %result, %thread, %r2;", |t| 240 + t % 2 * 16),
        ("@%p1 activemask.b32 %result;", |t| t % 2 * 0xaaaa_aaaa),
        ("mov.u32 %result, %lanemask_lt;", |t| (1 << t) - 1),
    ];
    for (code, want) in cases {
        assert_eq!(results("", &format!("{odd} {code}"), 32), each_thread(32, want), "{code}");
    }
}

#[test]
fn counts_the_sectors_of_each_access() {
    // The stride and offset in bytes, and the sectors that 32 lanes touch.
    for (stride, offset, sectors) in
        [(0, 0, 1), (4, 0, 4), (4, 4, 5), (8, 0, 8), (-4, 124, 4), (128, 0, 32), (-128, 4000, 32)]
    {
        for load in ["ld.global", "ld.volatile"] {
            let body =
                format!("mad.wide.s32 %rd1, %thread, {stride}, %data; {load}.u32 %result, [%rd1+{offset}];");
            let (_, counts) = Rig::new(&kernel("", &body)).results(1, 32).unwrap();
            assert_eq!(counts.global_sectors - 4, sectors, "{body}");
        }
    }
}
