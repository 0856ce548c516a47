//! Plays the runtime's part, for one mapped array.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Fact, PROBE, Probe, Site};
use ferry_simulator::{Config, Kernel};
use tempfile::TempDir;

use crate::{CheckedDevice, Checker, Clause, DirectiveSite, log};

const PTX: &str = ".version 7.3 .target sm_70 .address_size 64
    .extern .func __ferry_probe(.param .b32 tag, .param .b64 address, .param .b64 bytes, .param .b64 other);
    .entry probe(.param .u64 tag, .param .u64 address, .param .u64 bytes) {
        .reg .b32 %r; .reg .b64 %rd<2>;
        ld.param.u32 %r, [tag]; ld.param.u64 %rd0, [address]; ld.param.u64 %rd1, [bytes];
        {
            .param .b32 a; .param .b64 b; .param .b64 c; .param .b64 d;
            st.param.b32 [a], %r; st.param.b64 [b], %rd0; st.param.b64 [c], %rd1; st.param.b64 [d], 0;
            call.uni __ferry_probe, (a, b, c, d);
        }
        ret;
    }";

struct Bench {
    folder: TempDir,
    checker: &'static Checker,
    device: &'static CheckedDevice,
    kernel: Kernel,
    host: Vec<u8>,
    address: u64,
}

impl Bench {
    /// The array is present, and both sides hold zeroes.
    fn new(bytes: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let checker: &_ = Box::leak(Box::new(Checker::new(folder.path().join("findings"))));
        let config = Config { hook: Some(PROBE), ..Config::default() };
        let simulator: &_ = Box::leak(Box::new(ferry_simulator::Device::new(config, |_| {})));
        let kernel = simulator.load(PTX).unwrap().kernel("probe").unwrap().clone();
        let (host, address) = (vec![0; bytes], simulator.allocate(bytes as u64).unwrap());
        let device = Box::leak(Box::new(CheckedDevice::new(checker, simulator)));
        let mut bench = Self { folder, checker, device, kernel, host, address };
        bench.device.created(&bench.begin(&(0..bytes)), address);
        bench.send(0..bytes);
        bench
    }

    fn begin(&self, part: &Range<usize>) -> Clause {
        let (place, base) = (
            DirectiveSite { file: Path::new("a.c"), line: 1, id: Default::default() },
            self.host.as_ptr() as u64,
        );
        let range = base + part.start as u64..base + part.end as u64;
        let clause = Clause { place, name: "v", flags: MapFlags::TO, base, range };
        self.checker.meet_construct();
        self.device.begin(place, true, vec![clause.clone()]);
        clause
    }

    fn send(&mut self, part: Range<usize>) {
        let clause = self.begin(&part);
        self.device.sending(&clause, &clause.range);
        self.device.simulator.write(self.address + part.start as u64, &self.host[part]).unwrap();
        self.device.settle();
    }

    fn fetch(&mut self, part: Range<usize>) {
        let clause = self.begin(&part);
        self.device.fetching(&clause, &clause.range);
        self.device.simulator.read(self.address + part.start as u64, &mut self.host[part]).unwrap();
        self.device.settle();
    }

    fn on_host(&mut self, site: u32, part: Range<usize>, written: Option<u8>) {
        let probe = if written.is_some() { Probe::Write } else { Probe::Read };
        let address = self.host[part.clone()].as_ptr() as u64;
        // SAFETY: the bytes are the array's.
        unsafe { self.checker.probe(probe.tag(Site(site)), address, part.len() as u64, 0, || 0) };
        written.into_iter().for_each(|value| self.host[part.clone()].fill(value));
    }

    fn on_device(&mut self, site: u32, part: Range<usize>, written: Option<u8>) {
        let probe = if written.is_some() { Probe::Write } else { Probe::Read };
        let address = self.address + part.start as u64;
        let params = [probe.tag(Site(site)).into(), address, part.len() as u64].map(u64::to_le_bytes);
        self.begin(&part);
        let (simulator, params) = (self.device.simulator, params.as_flattened());
        let launched = self
            .device
            .launch(1, 1, |watcher| simulator.launch_watched(&self.kernel, [1; 3], [1; 3], params, watcher));
        launched.unwrap();
        written
            .into_iter()
            .for_each(|it| self.device.simulator.fill(address, it, part.len() as u64).unwrap());
        self.device.settle();
    }

    fn facts(&self) -> Vec<Fact> {
        self.checker.finish().unwrap();
        log::tests::read(&self.folder.path().join("findings")).into_iter().map(|it| it.fact).collect()
    }

    fn stale_reads(&self) -> BTreeSet<u32> {
        let site = |fact| match fact {
            Fact::StaleOnHost { read, .. } | Fact::StaleOnDevice { read, .. } => Some(read.site.0),
            Fact::RoundTrip { .. } | Fact::UnchangedCopy { .. } => None,
            other => panic!("{other:?}"),
        };
        self.facts().into_iter().filter_map(site).collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Byte {
    host: u8,
    device: u8,
    device_is_newer: bool,
    /// The host's value replaced a newer one, and no kernel has run since.
    was_replaced: bool,
}

#[test]
fn a_read_is_stale_when_the_other_side_wrote_last_and_differs() {
    // The larger array is watched by the line, and has several pages.
    for (bytes, longest) in [(70, 9), (9000, 700)] {
        let (mut bench, mut random) = (Bench::new(bytes), fastrand::Rng::with_seed(7));
        let (mut model, mut expected) = (vec![Byte::default(); bytes], BTreeSet::new());
        for site in 0..2000 {
            let start = random.usize(..bytes);
            let (part, value) = (start..bytes.min(start + random.usize(1..longest)), random.u8(..3));
            let step = random.u8(..6);
            if step >= 4 {
                model.iter_mut().for_each(|it| it.was_replaced = false);
            }
            match step {
                0 => bench.send(part.clone()),
                // One update of both sides' changes would be an oversight, which the model does not know.
                1 => {
                    let mut start = part.start;
                    for run in model[part.clone()].chunk_by(|a, b| a.device_is_newer == b.device_is_newer) {
                        bench.fetch(start..start + run.len());
                        start += run.len();
                    }
                }
                2 | 3 => bench.on_host(site, part.clone(), (step == 2).then_some(value)),
                _ => bench.on_device(site, part.clone(), (step == 4).then_some(value)),
            }
            for it in &mut model[part] {
                let (differs, was_newer) = (it.host != it.device, it.device_is_newer);
                match step {
                    0 => (it.device, it.was_replaced) = (it.host, it.was_replaced || was_newer && differs),
                    1 => it.host = it.device,
                    2 => (it.host, it.was_replaced) = (value, false),
                    3 => expected.extend((it.was_replaced || differs && was_newer).then_some(site)),
                    4 => it.device = value,
                    _ => expected.extend((differs && !was_newer).then_some(site)),
                }
                it.device_is_newer = step == 4 || step >= 3 && was_newer;
            }
        }
        assert!(expected.len() > 100);
        assert_eq!(bench.stale_reads(), expected, "{bytes} bytes");
    }
}

#[test]
fn a_page_that_many_sites_have_written_still_takes_marks() {
    let mut bench = Bench::new(64);
    (0..500).for_each(|site| bench.on_device(site, 0..4, Some(1)));
    bench.on_host(1000, 0..4, None);
    assert!(matches!(bench.facts()[..], [Fact::StaleOnHost { write: Some(Site(499)), .. }]));
}

#[test]
fn a_write_that_no_probe_saw_voids_a_mark_and_outdates_the_device() {
    let mut bench = Bench::new(64);
    bench.on_device(1, 0..8, Some(1));
    bench.host[7] = 2;
    bench.host[40] = 2;
    bench.on_host(2, 0..4, None);
    bench.on_device(3, 40..44, None);
    assert_eq!(bench.stale_reads(), [3].into());
}

#[test]
fn a_round_trip_is_one_only_if_the_host_does_not_look() {
    let advice = |between: fn(&mut Bench)| {
        let mut bench = Bench::new(8192);
        for step in 1..5 {
            bench.on_device(1, 0..8192, Some(step));
            bench.fetch(0..8192);
            between(&mut bench);
            bench.send(0..8192);
        }
        bench.facts()
    };
    assert!(matches!(advice(|_| {})[..], [Fact::RoundTrip { bytes: 32768, .. }]));
    let after_reads = advice(|bench| bench.on_host(2, 5000..5001, None));
    assert!(matches!(after_reads[..], [Fact::UnchangedCopy { to_device: true, .. }]));
    assert_eq!(advice(|bench| bench.on_host(2, 5000..5001, Some(0))), []);
    assert_eq!(advice(|bench| bench.host[5000] = 0), []);
}
