//! Times the simulator on the CUDA twins: `cargo bench -p ferry-simulator [-- NAME...]`.

#[path = "../tests/simulator/buffers.rs"]
mod buffers;
#[path = "../tests/simulator/twins.rs"]
mod twins;

use buffers::Buffers;
use ferry_simulator::{Config, Device};
use std::time::Instant;

const SIZES: [(&str, usize); 14] = [
    ("triad", 4_000_000),
    ("dot", 4_000_000),
    ("jacobi", 2048),
    ("softmax", 4096),
    ("spmv", 40_000),
    ("matmul", 256),
    ("histogram", 16_777_216),
    ("callee", 8192),
    ("scratch", 256),
    ("nbody", 4096),
    ("stencil", 160),
    ("transpose", 2048),
    ("lookup", 100_000),
    ("launch", 2000),
];
const REPETITIONS: usize = 3;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let ptx = twins::twins_ptx();
    let fresh = || {
        let device = Device::new(Config::default(), |_| {});
        let module = device.load(&ptx).unwrap();
        (device, module)
    };
    println!("{:<12}{:>10}{:>19}{:>9}{:>9}", "twin", "size", "warp instructions", "ms", "ns each");
    let report = |name: &str, size: usize, instructions: u64, seconds: f64| {
        println!(
            "{name:<12}{size:>10}{instructions:>19}{:>9.1}{:>9.1}",
            seconds * 1e3,
            seconds * 1e9 / instructions as f64
        );
    };
    for (name, size) in
        SIZES.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        let runs =
            std::iter::repeat_with(fresh).map(|(device, module)| twins::run(&device, &module, name, size));
        let (counts, time) = runs.take(REPETITIONS).min_by_key(|&(_, time)| time).unwrap();
        report(name, size, counts.warp_instructions, time.as_secs_f64());
    }

    let (teams, (device, module)) = (100_000, fresh());
    let kernel = module.kernel("triad").unwrap();
    let [a, b, c] = [(); 3].map(|()| device.upload(&vec![1.0f64; teams]));
    let (params, start) = (buffers::params(kernel, &[teams as u64, a, b, c, 0]), Instant::now());
    let counts = device.launch(kernel, [teams as u32, 1, 1], [1; 3], &params).unwrap();
    report("tiny teams", teams, counts.warp_instructions, start.elapsed().as_secs_f64());
}
