//! Outside judges: the PTX of nvcc, and of LLVM for the two math libraries, must give the right answers.

use crate::buffers::Buffers;
use crate::harness::Rig;
use crate::twins::{cuda_home, run, twins_ptx};
use ferry_simulator::{Config, Counts};
use std::path::Path;
use std::process::Command;

#[test]
fn the_twins_give_the_right_results() {
    let ptx = twins_ptx();
    let sizes = [
        ("triad", 1000),
        ("dot", 5001),
        ("jacobi", 40),
        ("softmax", 3),
        ("spmv", 101),
        ("matmul", 48),
        ("histogram", 40_001),
        ("callee", 9),
        ("scratch", 2),
        ("nbody", 150),
        ("stencil", 37),
        ("transpose", 70),
        ("lookup", 300),
        ("launch", 3),
    ];
    let counts = [None, Some(5)].map(|schedule_seed| {
        let Rig { device, module, .. } =
            Rig::with(Config { multiprocessors: 1, schedule_seed, ..Config::default() }, &ptx);
        sizes.map(|(name, size)| run(&device, &module, name, size).0)
    });
    let [triad, dot, ..] = counts[0];
    assert_eq!(triad.global_sectors, 3 * 1000 * 8 / 32);
    assert!(matches!(dot, Counts { barriers: 64, atomics: 8, .. }), "{dot:?}");
}

/// Compiles some functions of a library, with all that they use.
fn compile(library: &Path, functions: &[String], level: &str) -> String {
    let part = Path::new(env!("CARGO_TARGET_TMPDIR")).join(library.file_name().unwrap());
    let succeed = |command: &mut Command| {
        let output = command.output().expect("LLVM 22 is missing: run `make test`");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let exported = format!("-internalize-public-api-list={}", functions.join(","));
    succeed(
        Command::new("opt-22")
            .args(["-passes=internalize,globaldce", &exported])
            .arg(library)
            .arg("-o")
            .arg(&part),
    );
    let ptx = succeed(
        Command::new("llc-22")
            .args([level, "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_90", "-o", "-"])
            .arg(part),
    );
    String::from_utf8(ptx).unwrap()
}

/// A kernel that replaces each thread's value by a function of it.
fn applying(function: &str, bits: u32) -> String {
    format!(
        ".entry apply{function}(.param .u64 values) {{
            .reg .b32 %thread; .reg .b64 %at; .reg .b{bits} %value; .param .b{bits} x, y;
            mov.u32 %thread, %tid.x; ld.param.u64 %at, [values]; mad.wide.u32 %at, %thread, {}, %at;
            ld.b{bits} %value, [%at]; st.param.b{bits} [x], %value;
            call (y), {function}, (x);
            ld.param.b{bits} %value, [y]; st.b{bits} [%at], %value; ret;
        }}",
        bits / 8
    )
}

type Function = (&'static str, fn(f64) -> f64);

const FUNCTIONS: [Function; 16] = [
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("atan", f64::atan),
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("expm1", f64::exp_m1),
    ("log", f64::ln),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("cbrt", f64::cbrt),
    ("round", f64::round),
    ("rsqrt", |x| x.sqrt().recip()),
];

#[test]
fn libdevice_agrees_with_the_hosts_library() {
    check_math(&cuda_home().join("nvvm/libdevice/libdevice.10.bc"), f32::NAN, |name| {
        [format!("__nv_{name}f"), format!("__nv_{name}")]
    });
}

#[test]
fn libclc_agrees_with_the_hosts_library() {
    // No NaN: libclc's cosh turns one into a table index, far out of bounds.
    check_math(Path::new("/usr/lib/clc/nvptx64--.bc"), 0.7, |name| {
        ["f", "d"].map(|ty| format!("_Z{}{name}{ty}", name.len()))
    });
}

/// `symbols` names a function's single and double forms.
fn check_math(library: &Path, extra_input: f32, symbols: fn(&str) -> [String; 2]) {
    let magnitudes = [
        0.0,
        1e-30,
        1e-5,
        0.3,
        0.5,
        0.999,
        1.0,
        2.5,
        3.0,
        10.7,
        80.0,
        12345.678,
        1e10,
        1e30,
        f32::INFINITY,
        extra_input,
    ];
    let singles: Vec<f32> = magnitudes.into_iter().flat_map(|value| [value, -value]).collect();
    let doubles: Vec<f64> = singles.iter().map(|&value| value.into()).collect();
    for level in ["-O0", "-O3"] {
        let names = FUNCTIONS.map(|(name, _)| symbols(name));
        let kernels = names.each_ref().map(|[single, double]| applying(single, 32) + &applying(double, 64));
        let rig = Rig::new(&(compile(library, names.as_flattened(), level) + &kernels.concat()));
        for (name, function) in FUNCTIONS {
            let (narrow, wide) = (rig.device.upload(&singles), rig.device.upload(&doubles));
            for (symbol, values) in symbols(name).into_iter().zip([narrow, wide]) {
                rig.launch(&format!("apply{symbol}"), 1, singles.len(), &[values]).unwrap();
            }
            let narrow = rig.device.download::<f32>(narrow, singles.len());
            let wide = rig.device.download::<f64>(wide, doubles.len());
            // CUDA promises four units in the last place for these, and OpenCL five.
            for ((&x, single), double) in doubles.iter().zip(narrow).zip(wide) {
                let want = function(x);
                // libclc's own sin(-0.0) is +0.0, on any machine. Adding zero drops the sign.
                let (single, double, want) = (single + 0.0, double + 0.0, want + 0.0);
                let units = [
                    u64::from(single.to_bits().abs_diff((want as f32 + 0.0).to_bits())),
                    double.to_bits().abs_diff(want.to_bits()),
                ];
                let right = if want.is_nan() {
                    single.is_nan() && double.is_nan()
                } else {
                    units[0].max(units[1]) <= 5
                };
                assert!(right, "{name}({x}) at {level} gave {single} and {double}, not {want}");
            }
        }
    }
}
