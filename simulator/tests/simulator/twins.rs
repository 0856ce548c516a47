//! An outside judge: nvcc's PTX for the workloads' CUDA twins must give the right answers.

use crate::harness::Rig;
use ferry_simulator::Counts;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn cuda_home() -> PathBuf {
    std::env::var_os("CUDA_HOME").map_or_else(|| repository().join(".tools/nvidia/cu13"), PathBuf::from)
}

static PTX: LazyLock<String> = LazyLock::new(|| {
    let ptx = Path::new(env!("CARGO_TARGET_TMPDIR")).join("twins.ptx");
    let status = Command::new(cuda_home().join("bin/nvcc"))
        .args(["-arch=sm_90", "-ptx", "-lineinfo", "-o"])
        .args([&ptx, &repository().join("benches/workloads/twins.cu")])
        .status()
        .expect("nvcc is missing: run `make test`, or set CUDA_HOME");
    assert!(status.success());
    std::fs::read_to_string(ptx).unwrap()
});

/// Repeatable values in [0, 1).
fn noise(count: usize, seed: u32) -> Vec<f64> {
    let value = |index: u32| {
        (index + seed).wrapping_mul(2_246_822_519).rotate_left(13).wrapping_mul(374_761_393) >> 20
    };
    (0..count as u32).map(|index| f64::from(value(index)) / 4096.0).collect()
}

fn singles(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn assert_close<T: Into<f64>>(got: Vec<T>, want: impl IntoIterator<Item = f64>, tolerance: f64) {
    let want = Vec::from_iter(want);
    assert_eq!(got.len(), want.len());
    for (index, (got, want)) in got.into_iter().map(Into::into).zip(want).enumerate() {
        assert!((got - want).abs() <= tolerance * (1.0 + want.abs()), "element {index} is {got}, not {want}");
    }
}

#[test]
fn triad() {
    let (rig, n) = (Rig::new(&PTX), 1000);
    let (a, b, c) = (rig.room::<f64>(n), noise(n, 1), noise(n, 7777));
    let counts =
        rig.launch("triad", 4, 256, &[n as u64, a, rig.upload(&b), rig.upload(&c), 3f64.to_bits()]).unwrap();
    assert_close(rig.download::<f64>(a, n), (0..n).map(|i| b[i] + 3.0 * c[i]), 0.0);
    assert_eq!(counts.global_sectors, 3 * 250);
}

#[test]
fn dot() {
    let (rig, n) = (Rig::new(&PTX), 5001);
    let (a, b, sum) = (noise(n, 1), noise(n, 7777), rig.upload(&[0.0f64]));
    let counts = rig.launch("dot", 3, 256, &[n as u64, rig.upload(&a), rig.upload(&b), sum]).unwrap();
    assert_close(rig.download::<f64>(sum, 1), [(0..n).map(|i| a[i] * b[i]).sum()], 1e-12);
    assert!(matches!(counts, Counts { barriers: 24, atomics: 3, .. }), "{counts:?}");
}

#[test]
fn jacobi() {
    let (rig, n) = (Rig::new(&PTX), 70);
    let grid = noise(n * n, 1);
    let (next, change) = (rig.upload(&grid), rig.upload(&[0.0f64]));
    rig.launch("jacobi", 5, 256, &[n as u64, next, rig.upload(&grid), change]).unwrap();
    let relax = |at: usize| match [at / n, at % n].iter().all(|part| (1..n - 1).contains(part)) {
        true => 0.25 * (grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n]),
        false => grid[at],
    };
    assert_close(rig.download::<f64>(next, n * n), (0..n * n).map(relax), 0.0);
    let largest = (0..n * n).map(|at| (relax(at) - grid[at]).abs()).fold(0.0, f64::max);
    assert_eq!(rig.download::<f64>(change, 1), [largest]);
}

#[test]
fn softmax() {
    let (rig, input) = (Rig::new(&PTX), Vec::from_iter(noise(3000, 1).iter().map(|x| 16.0 * x)));
    let out = rig.room::<f32>(3000);
    rig.launch("softmax", 3, 128, &[out, rig.upload(&singles(&input))]).unwrap();
    let want = input.chunks(1000).flat_map(|row| {
        let total: f64 = row.iter().map(|x| x.exp()).sum();
        row.iter().map(move |x| x.exp() / total)
    });
    let ratios =
        rig.download::<f32>(out, 3000).into_iter().zip(want).map(|(got, want)| f64::from(got) / want);
    assert_close(ratios.collect(), [1.0; 3000], 1e-6);
}

#[test]
fn spmv() {
    let (rig, n) = (Rig::new(&PTX), 101);
    let start: Vec<u32> = (0..=n as u32).map(|row| row * row / 2).collect();
    let value = noise(start[n] as usize, 1);
    let column: Vec<u32> = noise(value.len(), 7777).iter().map(|x| (x * n as f64) as u32).collect();
    let (x, y) = (noise(n, 99), rig.room::<f64>(n));
    let arguments =
        [n as u64, rig.upload(&start), rig.upload(&column), rig.upload(&value), rig.upload(&x), y];
    rig.launch("spmv", n.div_ceil(4), 128, &arguments).unwrap();
    let row =
        |ends: &[u32]| (ends[0] as usize..ends[1] as usize).map(|k| value[k] * x[column[k] as usize]).sum();
    assert_close(rig.download::<f64>(y, n), start.windows(2).map(row), 1e-12);
}

#[test]
fn matmul() {
    let (rig, n) = (Rig::new(&PTX), 48);
    let (a, b, c) = (noise(n * n, 1), noise(n * n, 7777), rig.room::<f32>(n * n));
    let arguments = [n as u64, c, rig.upload(&singles(&a)), rig.upload(&singles(&b))];
    rig.launch_2d("matmul", [3, 3], [16, 16], &arguments).unwrap();
    let element = |at: usize| (0..n).map(|k| a[at / n * n + k] * b[k * n + at % n]).sum();
    assert_close(rig.download::<f32>(c, n * n), (0..n * n).map(element), 1e-5);
}

#[test]
fn histogram() {
    let (rig, n) = (Rig::new(&PTX), 40_001);
    let data: Vec<u8> = noise(n, 1).iter().map(|x| (x * x * 256.0) as u8).collect();
    let bins = rig.upload(&[0u32; 256]);
    rig.launch("histogram", 3, 256, &[n as u64, rig.upload(&data), bins]).unwrap();
    let mut want = [0; 256];
    data.iter().for_each(|&byte| want[usize::from(byte)] += 1);
    assert_eq!(rig.download::<u32>(bins, 256), want);
}

#[test]
fn callee() {
    let (rig, input) = (Rig::new(&PTX), noise(8 * 512, 1));
    let out = rig.room::<f32>(input.len());
    rig.launch("callee", 8, 128, &[out, rig.upload(&singles(&input))]).unwrap();
    let polynomial =
        |w: &[f64], x: f64| w[0] + x * if w[0] < 0.5 { w[1] + x * (w[2] + x * w[3]) } else { w[1] };
    let want = input.chunks(512).flat_map(|row| row.iter().map(|&x| polynomial(row, x)));
    assert_close(rig.download::<f32>(out, input.len()), want, 1e-6);
}

#[test]
fn scratch() {
    let (rig, input) = (Rig::new(&PTX), noise(3 * 32768, 1));
    let (out, pool) = (rig.room::<f64>(input.len()), rig.room::<f64>(2 * 32768));
    rig.launch("scratch", 2, 256, &[3, out, rig.upload(&input), pool]).unwrap();
    let want =
        input.chunks(32768).flat_map(|row| row.iter().zip(row.iter().rev()).map(|(a, b)| a * a + b * b));
    assert_close(rig.download::<f64>(out, input.len()), want, 0.0);
}

#[test]
fn nbody() {
    let (rig, n) = (Rig::new(&PTX), 150);
    let (bodies, out) = (noise(4 * n, 1), rig.room::<f32>(3 * n));
    rig.launch("nbody", 2, 128, &[n as u64, out, rig.upload(&singles(&bodies))]).unwrap();
    let pull = |at: usize| {
        let (this, axis) = (&bodies[at / 3 * 4..], at % 3);
        let from = |other: &[f64]| {
            let squared: f64 = (0..3).map(|k| (other[k] - this[k]).powi(2)).sum();
            (other[axis] - this[axis]) * other[3] * (squared + 0.01).powf(-1.5)
        };
        bodies.chunks(4).map(from).sum()
    };
    assert_close(rig.download::<f32>(out, 3 * n), (0..3 * n).map(pull), 1e-4);
}

#[test]
fn launch() {
    let rig = Rig::new(&PTX);
    let counter = rig.upload(&[40u32]);
    rig.launch("launch", 1, 1, &[counter]).unwrap();
    rig.launch("launch", 1, 1, &[counter]).unwrap();
    assert_eq!(rig.download::<u32>(counter, 1), [42]);
}
